// Changing the library, and undoing that.

import { call } from "./api.js";
import { makeDenial } from "./face-sorting.js";
import { getFaces, setFaces } from "./face-view.js";
import { counted } from "./parts.js";
import { useLayoutEffect, useRef, useState } from "./vendor/preact.js";

const UNDONE_STEPS = 100;

let queue = Promise.resolve(""); // one change at a time, in the order in which they were asked for

const getHistory = (library) => getFaces().histories[library] ?? { past: [], future: [] };

/** Only the steps that changed the page, which can be undone whatever became of the library. */
const withoutChanges = ({ past, future }) => ({
  past: past.filter(({ change }) => !change),
  future: future.filter(({ change }) => !change),
});

/** Do or undo a step that changes only the page. */
function mark({ face, denial }, isDone) {
  const { apart, denied } = getFaces();
  if (face) setFaces({ apart: isDone ? [...apart, face] : apart.filter((each) => each !== face) });
  else if (isDone) setFaces({ denied: [...denied, denial] });
  else {
    const isOther = (each) => each.face !== denial.face || each.person !== denial.person;
    setFaces({ denied: denied.filter(isOther) });
  }
}

/** The changes to one library. Each promises the reason why it was refused, or nothing. */
export function useChanges(library, view, onChanged) {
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
        return "";
      } catch (error) {
        const { message } = /** @type {Error} */ (error);
        setFaces({ outcome: { library, problem: `Nothing was changed: ${message}` } });
        return message;
      } finally {
        await latest.current.onChanged();
        setWaiting((count) => count - 1);
      }
    });
    return queue;
  }

  function add(entry, history = getHistory(library), notes = []) {
    const past = [...history.past, entry].slice(-UNDONE_STEPS);
    record({ ...history, past, future: [] }, `${entry.text}.`, notes);
  }

  /** `describe` gets the name as the library spells it. */
  const change = (describe, endpoint, body) =>
    enqueue(async () => {
      const { change, name, before, version, notes } = await call(endpoint, { library, ...body });
      const history = getHistory(library);
      const valid = history.version === before ? history : withoutChanges(history);
      add({ text: describe(name), change }, { ...valid, version }, notes);
    });

  function addMark(entry) {
    mark(entry, true);
    add(entry);
  }

  function turn(isUndone) {
    return enqueue(async () => {
      let { past, future, version } = getHistory(library);
      const entry = (isUndone ? past : future).at(-1);
      if (!entry) return;
      if (entry.change)
        version = await call("turn_change", { library, change: entry.change, is_undone: isUndone });
      else mark(entry, !isUndone);
      const history = isUndone
        ? { past: past.slice(0, -1), future: [...future, entry] }
        : { past: [...past, entry], future: future.slice(0, -1) };
      record({ ...history, version }, `${isUndone ? "Undone" : "Redone"}: ${entry.text}.`);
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
    isOvertaken: !waiting && Boolean(view) && view.version !== getHistory(library).version,
    turn,
    /** Faces of a search or a photo, and stored pictures. */
    name: (name, items, search) =>
      change((spelt) => `Named ${counted(items.length, "face")} ${spelt}`, "name_faces", {
        search,
        name,
        faces: items.filter(({ picture }) => !picture).map(({ face }) => face),
        stored: items
          .filter(({ picture }) => picture)
          .map(({ person, picture }) => ({ person, picture })),
      }),
    rename: (old, name, merges) =>
      change(
        (spelt) => (merges ? `Merged ${old} into ${spelt}` : `Renamed ${old} to ${spelt}`),
        "rename_person",
        {
          old,
          new: name,
        },
      ),
    forget: (person) => change(() => `Forgot ${person}`, "forget_person", { person }),
    remove: ({ person, picture }) =>
      change(() => `Removed a picture of ${person}`, "forget_person", {
        person,
        pictures: [picture],
      }),
    retrain: () => change(() => "Computed the eigenfaces anew", "retrain_library", {}),
    takeOut: ({ face }) => addMark({ text: "Took a face out of its group", face }),
    deny: (item) =>
      addMark({
        text: `Said that a face is not ${item.person}`,
        denial: makeDenial(item, view.lists),
      }),
  };
}
