// The Faces tab: a library's people, the unnamed faces in the files, and one photo.

import { call } from "./api.js";
import { useChanges } from "./face-changes.js";
import { Eigenfaces, People, Unnamed } from "./face-lists.js";
import { Photo } from "./face-photo.js";
import { LibraryBar, Remarks, Status } from "./face-status.js";
import { getFaces, setFaces, useView } from "./face-view.js";
import { set, state } from "./store.js";
import { html, useMemo, useRef, useState } from "./vendor/preact.js";

/** The groups without the faces that were taken out of them, which join the single faces. */
function takeApart(lists, apart) {
  const out = new Set(apart);
  const singles = lists.groups.flatMap(({ faces }) => faces.filter(({ face }) => out.has(face)));
  const groups = lists.groups
    .map((group) => ({ ...group, faces: group.faces.filter(({ face }) => !out.has(face)) }))
    .filter(({ faces }) => faces.length);
  return { ...lists, groups, singles: [...singles, ...lists.singles] };
}

export function Faces({ file, files, onChange }) {
  const { library, searches, apart, shown, chosen } = getFaces();
  const read = state.cards.find((card) => card.name === "read" && card.on);
  const readKey = JSON.stringify(read?.values);
  const search = searches[readKey] ?? null;
  const [view, look] = useView(library, search);
  const changes = useChanges(library, () => look().then(onChange));
  const [refusal, setRefusal] = useState("");
  const lists = useMemo(() => view?.lists && takeApart(view.lists, apart), [view?.lists, apart]);

  async function find() {
    setRefusal("");
    try {
      if (view?.search?.isRunning) return;
      const id = await call("find_faces", { read });
      setFaces({ searches: { ...getFaces().searches, [readKey]: id }, shown: "unnamed" });
    } catch (error) {
      setRefusal(/** @type {Error} */ (error).message);
    }
  }

  // The lists are drawn anew only when they change, so what they call must stay the same.
  const latest = useRef({ files, changes });
  latest.current = { files, changes };
  const actions = useMemo(
    () => ({
      library,
      search,
      getChanges: () => latest.current.changes,
      choose({ face = null, picture = null, file: name = null, frame = 0 }) {
        const photo = latest.current.files.find((each) => each.name === name);
        if (photo && photo.id !== state.file) set({ file: photo.id, frame: 0, item: 0 });
        const at = photo?.id ?? state.file;
        setFaces({ chosen: { face, picture, frame, at, hasPhoto: Boolean(photo) } });
      },
    }),
    [library, search],
  );
  const choice = chosen?.at === state.file ? chosen : null; // it ends when another file is chosen
  const marked = choice?.face ?? choice?.picture;
  const unnamed = lists?.groups.reduce(
    (sum, { faces }) => sum + faces.length,
    lists.singles.length,
  );
  const parts = {
    unnamed: ["Unnamed", lists?.hasFaces ? unnamed : null, Unnamed],
    people: ["People", lists?.people.length, People],
    eigenfaces: ["Eigenfaces", null, Eigenfaces],
  };
  const part = shown ?? (lists?.people.length ? "people" : "unnamed");
  const isSearching = Boolean(view?.search?.isRunning || view?.matching?.isRunning);
  const isWaiting = isSearching && !lists?.hasFaces;
  const list = useMemo(
    () =>
      lists &&
      html`<${parts[part][2]} key=${library} lists=${lists} version=${view.version} marked=${marked}
        isWaiting=${isWaiting} actions=${actions} />`,
    [lists, part, marked, isWaiting, actions],
  );
  const names = useMemo(
    () => lists?.people.map(({ name }) => html`<option value=${name} />`),
    [lists],
  );

  return html`
    <section class="faces-tab" aria-label="Faces" aria-busy=${!view || isSearching || changes.isBusy}>
      <${LibraryBar} library=${library} changes=${changes}>
        <button class=${view?.search ? "" : "primary"} disabled=${!read} aria-disabled=${Boolean(view?.search?.isRunning)}
          onClick=${find}>Find faces</button>
      <//>
      <${Status} view=${view} library=${library} search=${search} changes=${changes} refusal=${refusal} />
      <div class="face-lists">
        <div class="bar">
          <div class="segments" role="group" aria-label="List">
            ${Object.entries(parts).map(
              ([name, [title, count]]) => html`
              <button aria-pressed=${name === part} onClick=${() => setFaces({ shown: name })}>
                ${title} <small>${count?.toLocaleString("en")}</small>
              </button>`,
            )}
          </div>
        </div>
        <div class="scroll" tabindex="-1">${list}</div>
        <${Remarks} view=${view} library=${library} />
      </div>
      <${Photo} file=${file} read=${read} choice=${choice} lists=${lists} view=${view} actions=${actions} />
      <datalist id="people-names">${names}</datalist>
    </section>`;
}
