// The list of steps, and the search that adds to it.

import { Field } from "./fields.js";
import { Problem, Prose } from "./parts.js";
import { add, adopt, edit, fill, forms, move, set, state } from "./store.js";
import { html, useEffect, useRef, useState } from "./vendor/preact.js";

const MANY_FIELDS = 6;

export function Steps({ checked, examples, ...shared }) {
  return html`
    <aside class="steps" aria-label="Steps">
      <h2>Steps</h2>
      <${Search} />
      <div class="scroll">
        <ol>
          ${state.cards.map(
            (card, index) => html`
            <${Card} card=${card} index=${index} problems=${checked?.problems[index] ?? {}}
              acts=${checked?.acting.includes(index)} ...${shared} />`,
          )}
        </ol>
        ${state.cards.length < 2 && html`<p class="empty">Add a step above, or paste a line below.</p>`}
        ${
          Object.keys(examples).length > 0 &&
          html`
          <h2>Examples</h2>
          <div class="examples">${Object.entries(examples).map(
            ([title, line]) => html`
            <button onClick=${() => adopt(line)}>${title}</button>`,
          )}
          </div>`
        }
      </div>
    </aside>`;
}

function Card({ card, index, problems, acts, picture, isCropping, setCropping }) {
  const { cards, selected } = state;
  const form = forms.get(card.name);
  const ref = useRef(/** @type {HTMLElement | null} */ (null));
  const isOpen = index === selected;
  useEffect(
    () => void (isOpen && ref.current?.scrollIntoView({ block: "nearest" })),
    [isOpen, card.name],
  );
  const remove = () => edit(cards.toSpliced(index, 1), selected - +(index <= selected));

  function onKeyDown(event) {
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (event.key === "Delete") remove();
    else if (!step || !cards[index + step]) return;
    else if (event.altKey) move(index, index + step);
    else set({ selected: index + step });
    event.preventDefault();
    /** @type {HTMLElement} */ (
      document.querySelectorAll(".steps .title")[state.selected]
    )?.focus();
  }

  const words = form.fields.flatMap(({ name, label, isOption, flag }) =>
    (card.values[name] ?? [])
      .filter(Boolean)
      .map((word) => (flag ? word.slice(2) : isOption ? `${label} ${word}` : word)),
  );
  const field = (each) => html`
    <${Field} key=${`${card.name} ${each.name}`} field=${each} words=${card.values[each.name] ?? []} start=${form.start[each.name]?.[0]}
      problem=${problems[each.name]} onInput=${(words) => fill(index, { [each.name]: words })} />`;
  const isFolded = (each, n) => form.fields.length > MANY_FIELDS && each.isOption && n > 2;
  const folded = form.fields.filter(isFolded);
  const hasBox = ["size", "corner"].every((role) => form.fields.some((each) => each.role === role));
  const isWrong = Object.keys(problems).length > 0;
  return html`
    <li ref=${ref} class=${`card ${isOpen ? "open" : ""} ${card.on ? "" : "off"} ${isWrong ? "wrong" : ""}`}
      onDragOver=${(event) => event.dataTransfer.types.includes("impro/step") && event.preventDefault()}
      onDrop=${(event) => move(+event.dataTransfer.getData("impro/step"), index)}>
      <div class="head" draggable="true" onDragStart=${(event) => event.dataTransfer.setData("impro/step", `${index}`)}>
        <input type="checkbox" checked=${card.on} aria-label=${`Use ${card.name}`}
          onChange=${() => edit(cards.with(index, { ...card, on: !card.on }))} />
        <button class="title" aria-expanded=${isOpen} onClick=${() => set({ selected: index })} onKeyDown=${onKeyDown}>
          <b>${card.name}</b> <span>${words.join(", ")}</span>
        </button>
        <button class="icon" aria-label=${`Move ${card.name} up`} disabled=${!index} onClick=${() => move(index, index - 1)}>↑</button>
        <button class="icon" aria-label=${`Move ${card.name} down`} disabled=${index === cards.length - 1} onClick=${() => move(index, index + 1)}>↓</button>
        <button class="icon" aria-label=${`Remove ${card.name}`} onClick=${remove}>×</button>
      </div>
      ${
        isOpen &&
        html`
        <div class="form">
          <p class="note" title=${form.description}><${Prose} text=${form.summary} /> ${acts && html`<b>It acts only in a run.</b>`}</p>
          ${hasBox && picture && html`<button aria-pressed=${isCropping} onClick=${() => setCropping(!isCropping)}>Drag on the picture</button>`}
          ${form.fields.filter((each, n) => !isFolded(each, n)).map(field)}
          ${
            folded.length > 0 &&
            html`
            <details open=${folded.some(({ name }) => problems[name]) || undefined}><summary>More options</summary>${folded.map(field)}</details>`
          }
          <${Problem} text=${problems[""]} />
        </div>`
      }
    </li>`;
}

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

function Search() {
  const [query, setQuery] = useState(/** @type {string | null} */ (null));
  const [active, setActive] = useState(0);
  const found = query === null ? [] : matching(query);
  useEffect(
    () => document.getElementById(`found-${active}`)?.scrollIntoView({ block: "nearest" }),
    [active],
  );
  function look(text) {
    setQuery(text);
    setActive(0);
  }
  function choose(form) {
    add(form.name);
    look(null);
    requestAnimationFrame(() =>
      /** @type {HTMLElement | null} */ (
        document.querySelector(".open .form :is([type=text], select)")
      )?.focus(),
    );
  }
  function onKeyDown(event) {
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (event.key === "Enter" && found[active]) choose(found[active]);
    else if (event.key === "Escape") look(null);
    else if (step && query === null) look("");
    else if (step) setActive(Math.max(Math.min(active + step, found.length - 1), 0));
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
