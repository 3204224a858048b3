// The head of the Faces tab: the library's file, and what the engine has to say.

import { call } from "./api.js";
import { getFaces, setFaces } from "./face-view.js";
import { counted, Problem, Prose, sentence } from "./parts.js";
import { html, useState } from "./vendor/preact.js";

const OPEN_NOTES = 3;
const PHASES = {
  finding: ["Finding faces", "file"],
  grouping: ["Grouping", "face"],
  matching: ["Recognising", "face"],
};

export function LibraryBar({ library, changes, children }) {
  const [typed, setTyped] = useState(/** @type {string | null} */ (null));
  function onChange(event) {
    setFaces({ library: event.target.value.trim() || library, shown: null, chosen: null });
    setTyped(null);
  }
  function turner(title, keys, entry, isUndone) {
    const isLost = Boolean(entry?.change) && changes.isOvertaken;
    const hint = entry ? `${entry.text} (${keys})` : keys;
    return html`
      <button class="quiet" aria-disabled=${!entry || isLost} title=${isLost ? "Another tab or program has changed the library since" : hint}
        onClick=${() => isLost || changes.turn(isUndone)}>${title}</button>`;
  }
  return html`
    <div class="bar library-bar">
      ${children}
      <label for="library-file">Library</label>
      <input id="library-file" type="text" spellcheck=${false} value=${typed ?? library}
        onInput=${(event) => setTyped(event.target.value)} onChange=${onChange} />
      <span class="gap" />
      ${turner("Undo", "Ctrl+Z", changes.past.at(-1), true)}
      ${turner("Redo", "Ctrl+Shift+Z", changes.future.at(-1), false)}
    </div>`;
}

/** A note in one line. The many files that it is about are behind a fold. */
export function Note({ text }) {
  const [, what, names, more] = text.match(/^(.*?) \((.*?)(?: and (\d+) more)?\)$/) ?? [];
  const count = names ? names.split("; ").length + Number(more ?? 0) : 0;
  if (count < 2) return html`<p class="note"><${Prose} text=${sentence(text)} /></p>`;
  return html`
    <details class="note">
      <summary><${Prose} text=${sentence(what)} /> (${counted(count, "file")})</summary>
      ${names}${more && ` and ${more} more`}
    </details>`;
}

function Notes({ notes = [] }) {
  const draw = (text) => html`<${Note} text=${text} />`;
  const rest = notes.slice(OPEN_NOTES);
  return html`
    ${notes.slice(0, OPEN_NOTES).map(draw)}
    ${rest.length > 0 && html`<details class="note"><summary>${counted(rest.length, "more note")}</summary>${rest.map(draw)}</details>`}`;
}

function Working({ phase, status: { done, total }, onCancel }) {
  const [title, noun] = PHASES[phase];
  return html`
    <div class="progress">
      <span>${title}${total ? `: ${done.toLocaleString("en")} of ${counted(total, noun)}` : ""}</span>
      ${done < total ? html`<progress aria-label=${title} value=${done} max=${total} />` : html`<progress aria-label=${title} />`}
      ${onCancel && html`<button onClick=${onCancel}>Cancel</button>`}
    </div>`;
}

/** What became of the last change to this library. */
function getOutcome(library) {
  const { outcome } = getFaces();
  return outcome?.library === library ? outcome : {};
}

/** The engine's notes and failures. They lie below the lists, which then never move under the pointer. */
export function Remarks({ view, library }) {
  const sources = [getOutcome(library), view, view?.search, view?.matching];
  const failures = sources.flatMap((each) => each?.failures ?? []);
  const notes = [...new Set(sources.flatMap((each) => each?.notes ?? []))];
  if (!failures.length && !notes.length) return null;
  return html`
    <div class="face-remarks" role="log" aria-label="Notes">
      <${Notes} notes=${notes} />
      ${
        failures.length > 0 &&
        html`
        <details class="problem">
          <summary class="problem">${counted(failures.length, "failure")}</summary>
          ${failures.map((text) => html`<p>${text}</p>`)}
        </details>`
      }
    </div>`;
}

function describeLibrary(view, library) {
  if (!view || view.problem) return "";
  if (!view.version) return `${library} does not exist yet. Naming a face starts it.`;
  const { people } = view.lists;
  const pictures = people.reduce((sum, { stored }) => sum + stored.length, 0);
  return `${library} holds ${counted(pictures, "picture")} of ${counted(people.length, "person", "people")}.`;
}

function describePartial({ isPartial = false, isUngrouped = false, done = 0, total = 0 }) {
  if (!isPartial) return isUngrouped && "grouping was cancelled";
  return total
    ? `the search stopped after ${done.toLocaleString("en")} of ${counted(total, "file")}`
    : "the search stopped before its first file";
}

export function Status({ view, library, search, changes, refusal }) {
  const outcome = getOutcome(library);
  const cancel = () => call("cancel_face_search", { search }).catch(() => {});
  const open = (name) => html`
    <button class="link" onClick=${() => setFaces({ library: name, shown: null })}>${name}</button>`;
  const partial = describePartial(view?.search ?? {});
  const problems = [
    outcome.problem,
    refusal,
    view?.problem,
    view?.search?.error,
    view?.matching?.error,
  ];
  return html`
    <div class="face-status">
      <div class="row">
        <p class="gap" role="status">
          ${changes.isBusy ? "Changing the library…" : outcome.text} <span class="note">${describeLibrary(view, library)}</span>
        </p>
        ${view?.search?.isRunning && html`<${Working} phase=${view.search.phase} status=${view.search} onCancel=${cancel} />`}
        ${view?.matching?.isRunning && html`<${Working} phase="matching" status=${view.matching} onCancel=${null} />`}
      </div>
      ${view?.others?.length > 0 && html`<p class="row note">Or open ${view.others.map(open)}</p>`}
      ${problems.map((text) => html`<${Problem} text=${text} />`)}
      ${
        view?.isUntrained &&
        html`
        <p class="partial">
          ${"This library is not trained yet, so it recognises nobody. Naming a face trains it. "}
          <button class="link" onClick=${() => changes.retrain()}>Train it now</button>
        </p>`
      }
      ${partial && html`<p class="partial" role="status">Partial: ${partial}. “Find faces” starts it again.</p>`}
      ${
        view?.missing &&
        html`
        <p class="partial" title=${view.missing}>
          ${"The face networks are missing, so faces are not grouped, and fewer are found and recognised. "}
          Run <code>impro face-models</code> in a terminal, and then press “Find faces”.
        </p>`
      }
    </div>`;
}
