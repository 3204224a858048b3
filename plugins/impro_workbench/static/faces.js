// Putting names to faces.

import { address, call, useJob } from "./api.js";
import { Thumbnail } from "./gallery.js";
import { counted, Outcome, Problem, Progress } from "./parts.js";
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
  const told = html`
    <${Problem} text=${refusal} />
    ${status?.isRunning ? html`<${Progress} status=${status} onCancel=${() => call("cancel", { kind }).then(look)} />` : status && html`<${Outcome} status=${status} />`}`;
  return { faces: status?.faces ?? [], isRunning: status?.isRunning, start, told };
}

/** Strangers come last. */
function byPerson(faces) {
  const groups = new Map();
  for (const face of faces)
    (groups.get(face.person) ?? groups.set(face.person, []).get(face.person)).push(face);
  return [...groups].sort(
    ([a, x], [b, y]) => +(a === "unknown") - +(b === "unknown") || y.length - x.length,
  );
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

export function Faces({ onChange }) {
  const [groups, recognized, eigenfaces] = ["groups", "recognized", "eigenfaces"].map(useSearch);
  const [outcome, setOutcome] = useState({ text: "", problem: "", isBusy: false });
  const { names, removed, library } = state;
  const toggle = (id) =>
    set({
      removed: removed.includes(id) ? removed.filter((each) => each !== id) : [...removed, id],
    });
  const look = () => Promise.all([eigenfaces.start(), recognized.start()]);

  const people = new Map();
  const kept = (faces) => faces.map(({ id }) => id).filter((id) => !removed.includes(id));
  const nameOf = (faces) =>
    kept(faces)
      .map((id) => names[id])
      .find(Boolean) ?? "";
  const setName = (faces, name) =>
    set({ names: { ...names, ...Object.fromEntries(faces.map(({ id }) => [id, name])) } });
  for (const [person, faces] of byPerson(groups.faces)) {
    const name = person !== "unknown" && nameOf(faces).trim();
    if (name) people.set(name, [...(people.get(name) ?? []), ...kept(faces)]);
  }

  async function enrol() {
    setOutcome({ text: "Enrolling…", problem: "", isBusy: true });
    try {
      const summary = await call("enrol", { people: [...people], library });
      const held = `${counted(summary.pictures, "picture")} of ${summary.people} ${summary.people === 1 ? "person" : "people"}`;
      setOutcome({ text: `${library} holds ${held}.`, problem: "", isBusy: false });
      onChange();
      await look();
    } catch (error) {
      setOutcome({ text: "", problem: /** @type {Error} */ (error).message, isBusy: false });
    }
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
  const known = ([person, faces]) => html`
    <div class="person" key=${faces[0].id}>
      <div class="row"><b>${person}</b><span class="note">${counted(faces.length, "face")}</span></div>
      <${Strip} kind="recognized" faces=${faces} />
    </div>`;
  return html`
    <section class="people" aria-label="Groups">
      <div class="bar">
        <h2 class="gap">Groups</h2>
        <button class=${groups.faces.length ? "" : "primary"} disabled=${groups.isRunning} onClick=${groups.start}>Find faces</button>
      </div>
      <div class="scroll">
        <p class=${groups.faces.length ? "note" : "empty"}>
          ${groups.faces.length ? "Name the groups that you know. Click a face that does not belong." : "Find the faces in these files, and they are sorted by person."}
        </p>
        ${groups.told}
        <${Some} items=${byPerson(groups.faces)} draw=${group} />
      </div>
    </section>
    <section class="people" aria-label="Library">
      <div class="bar">
        <h2>Library</h2>
        <input type="text" class="gap" aria-label="Library file" value=${library} onInput=${(event) => set({ library: event.target.value })} />
        <button class=${people.size ? "primary" : ""} disabled=${!people.size || outcome.isBusy} onClick=${enrol}>Enrol</button>
        <button disabled=${recognized.isRunning} onClick=${look}>Recognise</button>
      </div>
      <div class="scroll">
        <${Problem} text=${outcome.problem} />
        ${outcome.text && html`<p class="note" role="status">${outcome.text}</p>`}
        ${!outcome.text && !recognized.faces.length && html`<p class="empty">Enrol the named groups, or give a library that you have, to see who is in these files.</p>`}
        ${
          eigenfaces.faces.length > 0 &&
          html`
          <div class="person"><b>The mean face and the eigenfaces</b><${Strip} kind="eigenfaces" faces=${eigenfaces.faces} /></div>`
        }
        ${recognized.told}
        <${Some} items=${byPerson(recognized.faces)} draw=${known} />
      </div>
    </section>`;
}
