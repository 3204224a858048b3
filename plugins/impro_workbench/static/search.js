// The search that adds a step.

import { clamp, Prose, stepOf } from "./parts.js";
import { add, forms } from "./store.js";
import { html, useEffect, useState } from "./vendor/preact.js";

/** The steps that mention some words, those that are called so first. */
function matching(query) {
  const text = query.toLowerCase().trim();
  const rank = ({ name, keywords, searchable }) =>
    [
      name === text,
      name.startsWith(text),
      name.includes(text),
      keywords.some((word) => word.startsWith(text)),
      searchable.includes(text),
    ].indexOf(true);
  return [...forms.values()]
    .filter((form) => rank(form) >= 0 && form.name !== "recipe")
    .sort((a, b) => rank(a) - rank(b));
}

export function Search() {
  const [query, setQuery] = useState(/** @type {string | null} */ (null));
  const [active, setActive] = useState(0);
  const found = query === null ? [] : matching(query);
  useEffect(() => {
    document.getElementById(`found-${active}`)?.scrollIntoView({ block: "nearest" });
  }, [active]);
  function look(text) {
    setQuery(text);
    setActive(0);
  }
  function choose(form) {
    add(form.name);
    look(null);
    requestAnimationFrame(() => {
      const first = document.querySelector(".open .form :is([type=text], select)");
      /** @type {HTMLElement | null} */ (first)?.focus();
    });
  }
  function onKeyDown(event) {
    const step = stepOf(event);
    if (event.key === "Enter" && found[active]) choose(found[active]);
    else if (event.key === "Escape") look(null);
    else if (step && query === null) look("");
    else if (step) setActive(clamp(active + step, 0, found.length - 1));
    else return;
    event.preventDefault();
  }
  return html`
    <div class="search">
      <input id="search" type="search" role="combobox" aria-label="Add a step" placeholder="Add a step   /" autocomplete="off"
        aria-expanded=${query !== null} aria-controls="found" aria-activedescendant=${`found-${active}`} value=${query ?? ""}
        onClick=${() => look(query ?? "")} onInput=${(event) => look(event.target.value)} onBlur=${() => look(null)} onKeyDown=${onKeyDown} />
      ${
        query !== null &&
        html`
        <div id="found" role="listbox" aria-label="Steps to add" onMouseDown=${(event) => event.preventDefault()}>
          ${found.map(
            (form, n) => html`
            <div id=${`found-${n}`} role="option" aria-selected=${n === active} onClick=${() => choose(form)}>
              <b>${form.name}</b> <small>${form.plugin}</small>
              <p class="note"><${Prose} text=${form.summary} /></p>
            </div>`,
          )}
          ${!found.length && html`<p class="empty">No step mentions that.</p>`}
        </div>`
      }
    </div>`;
}
