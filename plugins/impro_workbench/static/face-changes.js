// Changing the library, and undoing that.

import { call } from "./api.js";
import { getFaces, setFaces } from "./face-view.js";
import { counted } from "./parts.js";
import { useLayoutEffect, useRef, useState } from "./vendor/preact.js";

const UNDONE_STEPS = 100;

let queue = Promise.resolve(false); // one change at a time, in the order in which they were asked for

const getHistory = (library) => getFaces().histories[library] ?? { past: [], future: [] };

/** The changes to one library. Each gives a promise of whether it was made. */
export function useChanges(library, onChanged) {
  const [waiting, setWaiting] = useState(0);
  const latest = useRef({ onChanged, turn });
  latest.current = { onChanged, turn };

  const record = (history, text, notes = []) =>
    setFaces({
      histories: { ...getFaces().histories, [library]: history },
      outcome: { library, text, notes },
    });

  function enqueue(work) {
    setWaiting((count) => count + 1);
    queue = queue.then(async () => {
      try {
        await work();
        return true;
      } catch (error) {
        const problem = `Nothing was changed: ${/** @type {Error} */ (error).message}`;
        setFaces({ outcome: { library, problem } });
        return false;
      } finally {
        await latest.current.onChanged();
        setWaiting((count) => count - 1);
      }
    });
    return queue;
  }

  function add(entry, notes = []) {
    const past = [...getHistory(library).past, entry].slice(-UNDONE_STEPS);
    record({ past, future: [] }, `${entry.text}.`, notes);
  }

  const change = (text, endpoint, body) =>
    enqueue(async () => {
      const answer = await call(endpoint, { library, ...body });
      add({ text, change: answer.change }, answer.notes);
    });

  function setApart(face, isApart) {
    const others = getFaces().apart.filter((each) => each !== face);
    setFaces({ apart: isApart ? [...others, face] : others });
  }

  function turn(isUndone) {
    return enqueue(async () => {
      const { past, future } = getHistory(library);
      const entry = (isUndone ? past : future).at(-1);
      if (!entry) return;
      if (entry.face) setApart(entry.face, !isUndone);
      else await call("turn_change", { library, change: entry.change, is_undone: isUndone });
      const history = isUndone
        ? { past: past.slice(0, -1), future: [...future, entry] }
        : { past: [...past, entry], future: future.slice(0, -1) };
      record(history, `${isUndone ? "Undone" : "Redone"}: ${entry.text}.`);
    });
  }

  useLayoutEffect(() => {
    /** @param {KeyboardEvent} event */
    function onKey(event) {
      if (!(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== "z") return;
      const field = /** @type {HTMLInputElement} */ (event.target);
      const isTyping = field.matches("textarea") || (field.matches("input") && field.value !== "");
      if (isTyping || document.querySelector("dialog[open]")) return;
      event.preventDefault();
      event.stopPropagation();
      latest.current.turn(!event.shiftKey);
    }
    window.addEventListener("keydown", onKey, true);
    return () => window.removeEventListener("keydown", onKey, true);
  }, []);

  return {
    ...getHistory(library),
    isBusy: waiting > 0,
    turn,
    /** Faces of a search or a photo, and stored pictures. */
    name: (name, items, search) =>
      change(`Named ${counted(items.length, "face")} ${name}`, "name_faces", {
        search,
        name,
        faces: items.filter(({ picture }) => !picture).map(({ face }) => face),
        stored: items
          .filter(({ picture }) => picture)
          .map(({ person, picture }) => ({ person, picture })),
      }),
    rename: (old, name, merges) =>
      change(merges ? `Merged ${old} into ${name}` : `Renamed ${old} to ${name}`, "rename_person", {
        old,
        new: name,
      }),
    forget: (person) => change(`Forgot ${person}`, "forget_person", { person }),
    remove: ({ person, picture }) =>
      change(`Removed a picture of ${person}`, "forget_person", { person, pictures: [picture] }),
    retrain: () => change("Computed the eigenfaces anew", "retrain_library", {}),
    /** A group is not in the library, so this changes only the page. */
    takeOut({ face }) {
      setApart(face, true);
      add({ text: "Took a face out of its group", face });
    },
  };
}
