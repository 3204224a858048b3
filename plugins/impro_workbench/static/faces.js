// Putting names to faces.

import { address, call, useJob } from "./api.js";
import { counted, Outcome, Problem, Progress, Thumbnail } from "./parts.js";
import { set, state } from "./store.js";
import { html, useState } from "./vendor/preact.js";

const AT_FIRST = 36; // faces of a person, and people

/** A search on the server, with what starts it and what tells of it. */
function useSearch(kind) {
  const [status, look] = useJob("found_faces", { kind });
  const [refusal, setRefusal] = useState("");
  function start() {
    setRefusal("");
    return call("find_faces", { kind, cards: state.cards, library: state.library }).then(
      look,
      (error) => setRefusal(error.message),
    );
  }
  const cancel = () => call("cancel", { kind }).then(look);
  const { faces = [], people = [], isRunning } = status ?? {};
  const told = html`
    <${Problem} text=${refusal} />
    ${status && html`<${isRunning ? Progress : Outcome} status=${status} onCancel=${cancel} />`}`;
  return { faces, people, isRunning, start, look, told };
}

/** The most faces first, and strangers last. Each of `people` is there, even with no face. */
function byPerson(faces, people = []) {
  /** @type {Map<string, any>} */
  const groups = new Map(people.map((person) => [person, []]));
  for (const face of faces) {
    if (!groups.has(face.person)) groups.set(face.person, []);
    groups.get(face.person).push(face);
  }
  const rank = ([person, theirs]) => (person === "unknown" ? -1 : theirs.length);
  return [...groups].sort((a, b) => rank(b) - rank(a));
}

/** The ids of the faces that have not been clicked away. */
const kept = (faces) => faces.map(({ id }) => id).filter((id) => !state.removed.includes(id));

/** The name that has been typed for a group. */
function nameOf(faces) {
  const names = kept(faces).map((id) => state.names[id]);
  return names.find(Boolean) ?? "";
}

/** Each typed name, with the ids of its faces. */
function named(faces) {
  const people = new Map();
  for (const [person, theirs] of byPerson(faces)) {
    const name = nameOf(theirs).trim();
    if (name && person !== "unknown")
      people.set(name, [...(people.get(name) ?? []), ...kept(theirs)]);
  }
  return [...people];
}

function Some({ items, draw }) {
  const [count, setCount] = useState(AT_FIRST);
  return html`
    ${items.slice(0, count).map(draw)}
    ${items.length > count && html`<button onClick=${() => setCount(count * 4)}>${items.length - count} more</button>`}`;
}

function Strip({ kind, faces, onToggle }) {
  const draw = ({ id, file }) => {
    const picture = html`<${Thumbnail} source=${address("face", { kind, id })} alt=${file} />`;
    return onToggle
      ? html`<button key=${id} class="face" aria-pressed=${state.removed.includes(id)} title=${`${file}: click to take it out`} onClick=${() => onToggle(id)}>${picture}</button>`
      : html`<span key=${id} class="face" title=${file}>${picture}</span>`;
  };
  return html`<div class="strip"><${Some} items=${faces} draw=${draw} /></div>`;
}

function Groups({ search }) {
  const { names, removed } = state;
  const toggle = (id) =>
    set({
      removed: removed.includes(id) ? removed.filter((each) => each !== id) : [...removed, id],
    });
  function setName(faces, name) {
    const given = Object.fromEntries(faces.map(({ id }) => [id, name]));
    set({ names: { ...names, ...given } });
  }

  const group = ([person, faces]) => html`
    <div class="person" key=${faces[0].id}>
      <div class="row">
        ${
          person === "unknown"
            ? html`<b>Like no other</b>`
            : html`<input type="text" aria-label=${`Name of ${person}`} placeholder="Who is this?" value=${nameOf(faces)}
              onInput=${(event) => setName(faces, event.target.value)} />`
        }
        <span class="note">${counted(kept(faces).length, "face")}</span>
      </div>
      <${Strip} kind="groups" faces=${faces} onToggle=${person !== "unknown" && toggle} />
    </div>`;
  const hasFaces = search.faces.length > 0;
  return html`
    <section class="people" aria-label="Groups">
      <div class="bar">
        <h2 class="gap">Groups</h2>
        <button class=${hasFaces ? "" : "primary"} disabled=${search.isRunning} onClick=${search.start}>Find faces</button>
      </div>
      <div class="scroll">
        <p class=${hasFaces ? "note" : "empty"}>
          ${hasFaces ? "Name the groups that you know. Click a face that does not belong." : "Find the faces in these files, and they are sorted by person."}
        </p>
        ${search.told}
        <${Some} items=${byPerson(search.faces)} draw=${group} />
      </div>
    </section>`;
}

/** A person with their faces. One who is among the library's `people` can be renamed. */
function Person({ person, faces, people, onRename }) {
  const [typed, setTyped] = useState(/** @type {string | null} */ (null));
  const [problem, setProblem] = useState("");
  const name = typed?.trim().normalize();
  function stop() {
    setTyped(null);
    setProblem("");
  }
  function onSubmit(event) {
    event.preventDefault();
    onRename(person, name).then(stop, (error) => setProblem(error.message));
  }
  function begin({ currentTarget }) {
    const block = currentTarget.closest(".person");
    setTyped(person);
    requestAnimationFrame(() => block.querySelector("input")?.focus());
  }

  const merges = name !== person && people.includes(name);
  const title = html`
    <div class="row">
      <b>${person}</b><span class="note">${counted(faces.length, "face")}</span>
      ${people.includes(person) && html`<button class="quiet" aria-label=${`Rename ${person}`} onClick=${begin}>Rename</button>`}
    </div>`;
  const form = html`
    <form class="row" onSubmit=${onSubmit}>
      <input type="text" aria-label=${`New name of ${person}`} value=${typed} onInput=${(event) => setTyped(event.target.value)} />
      <button class="primary" disabled=${!name || name === person}>${merges ? "Merge the two for good" : "Save"}</button>
      <button type="button" class="quiet" onClick=${stop}>Cancel</button>
    </form>`;
  return html`
    <div class="person">
      ${typed === null ? title : form}
      <${Problem} text=${problem} />
      <${Strip} kind="recognized" faces=${faces} />
    </div>`;
}

function Library({ newcomers, onChange }) {
  const recognized = useSearch("recognized");
  const eigenfaces = useSearch("eigenfaces");
  const [outcome, setOutcome] = useState({ text: "", problem: "", isBusy: false });
  const { library } = state;
  const recognize = () => Promise.all([eigenfaces.start(), recognized.start()]);

  async function enrol() {
    setOutcome({ text: "Enrolling…", problem: "", isBusy: true });
    try {
      const { pictures, people } = await call("enrol", { people: newcomers, library });
      const held = `${counted(pictures, "picture")} of ${counted(people, "person", "people")}`;
      setOutcome({ text: `${library} holds ${held}.`, problem: "", isBusy: false });
      onChange();
      await recognize();
    } catch (error) {
      setOutcome({ text: "", problem: /** @type {Error} */ (error).message, isBusy: false });
    }
  }

  async function rename(old, name) {
    await call("rename", { old, new: name });
    // The groups follow, or enrolling them again would bring the old name back.
    const names = Object.entries(state.names).map(([id, each]) => [
      id,
      each.trim().normalize() === old ? name : each,
    ]);
    set({ names: Object.fromEntries(names) });
    setOutcome({ text: `${old} is now ${name}.`, problem: "", isBusy: false });
    onChange();
    await recognized.look();
  }

  const person = ([name, faces]) => html`
    <${Person} key=${name} person=${name} faces=${faces} people=${recognized.people} onRename=${rename} />`;
  const people = recognized.isRunning ? [] : byPerson(recognized.faces, recognized.people);
  return html`
    <section class="people" aria-label="Library">
      <div class="bar">
        <h2>Library</h2>
        <input type="text" class="gap" aria-label="Library file" value=${library} onInput=${(event) => set({ library: event.target.value })} />
        <button class=${newcomers.length ? "primary" : ""} disabled=${!newcomers.length || outcome.isBusy} onClick=${enrol}>Enrol</button>
        <button disabled=${recognized.isRunning} onClick=${recognize}>Recognise</button>
      </div>
      <div class="scroll">
        <${Problem} text=${outcome.problem} />
        ${outcome.text && html`<p class="note" role="status">${outcome.text}</p>`}
        ${!outcome.text && !people.length && html`<p class="empty">Enrol the named groups, or give a library that you have, to see who is in these files.</p>`}
        ${
          eigenfaces.faces.length > 0 &&
          html`
          <div class="person"><b>The mean face and the eigenfaces</b><${Strip} kind="eigenfaces" faces=${eigenfaces.faces} /></div>`
        }
        ${recognized.told}
        <${Some} items=${people} draw=${person} />
      </div>
    </section>`;
}

export function Faces({ onChange }) {
  const groups = useSearch("groups");
  return html`
    <${Groups} search=${groups} />
    <${Library} newcomers=${named(groups.faces)} onChange=${onChange} />`;
}
