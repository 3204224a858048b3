// The search that adds a step.

import { call, useAnswer } from "./api.js";
import { getFindings } from "./findings.js";
import { clamp, Prose, stepOf } from "./parts.js";
import { add, forms } from "./store.js";
import { html, useEffect, useRef, useState } from "./vendor/preact.js";

const getFailure = (card, index) => getFindings(card, index).failure;

export function Search() {
  const [query, setQuery] = useState(/** @type {string | null} */ (null));
  const [active, setActive] = useState(0);
  const adding = useRef(Promise.resolve()); // steps are added in the order they were asked for
  const field = useRef(/** @type {HTMLInputElement | null} */ (null));
  const answer = useAnswer("find_steps", query === null ? null : { query });
  const found = query === null ? [] : (answer.value ?? []);
  useEffect(() => {
    document.getElementById(`found-${active}`)?.scrollIntoView({ block: "nearest" });
  }, [active]);
  function look(text) {
    setQuery(text);
    setActive(0);
  }
  function choose(name) {
    look(null);
    add(name, getFailure);
  }
  /** The list may still be that of fewer letters, so the step is then asked for afresh. */
  function chooseFor(text) {
    if (text === query && !answer.isBusy) return found[active] && choose(found[active]);
    const asked = call("find_steps", { query: text }).catch(() => []);
    look(null);
    if (field.current) field.current.value = "";
    adding.current = adding.current.then(async () => {
      const names = await asked;
      if (names.length) add(names[Math.min(active, names.length - 1)], getFailure);
      else if (!field.current?.value) look(text);
    });
  }
  function onKeyDown(event) {
    const step = stepOf(event);
    const text = event.target.value;
    if (event.isComposing) return;
    if (event.key === "Enter" && (text || query !== null)) chooseFor(text);
    else if (event.key === "Escape") look(null);
    else if (step && query === null) look("");
    else if (step) setActive(clamp(active + step, 0, found.length - 1));
    else return;
    event.preventDefault();
  }
  return html`
    <div class="search">
      <input id="search" ref=${field} type="search" role="combobox" aria-label="Add a step" placeholder="Add a step   /" autocomplete="off"
        aria-expanded=${query !== null} aria-controls="found" aria-activedescendant=${`found-${active}`} value=${query ?? ""}
        onClick=${() => look(query ?? "")} onInput=${(event) => look(event.target.value)} onBlur=${() => look(null)} onKeyDown=${onKeyDown} />
      ${
        query !== null &&
        html`
        <div id="found" role="listbox" aria-label="Steps to add" aria-busy=${answer.isBusy} onMouseDown=${(event) => event.preventDefault()}>
          ${found.map(
            (name, n) => html`
            <div id=${`found-${n}`} role="option" aria-selected=${n === active} onClick=${() => choose(name)}>
              <b>${name}</b> <small>${forms.get(name).plugin}</small>
              <p class="note"><${Prose} text=${forms.get(name).summary} /></p>
            </div>`,
          )}
          ${!found.length && !answer.isBusy && html`<p class="empty">${answer.error || "No step matches that."}</p>`}
        </div>`
      }
    </div>`;
}
