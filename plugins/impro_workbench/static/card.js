// One step in the list: its title, and its form while it is selected.

import { Field } from "./fields.js";
import { findInput, getFindings } from "./findings.js";
import { once, Problem, Prose, sentence, stepOf } from "./parts.js";
import { findStart } from "./starts.js";
import { fill, forms, move, newest, remove, set, settle, state, toggle } from "./store.js";
import { html, useEffect, useLayoutEffect, useRef } from "./vendor/preact.js";

const MANY_FIELDS = 6;
const FIRST_CONTROL = ".form :is([type=text], select)";

/** What is filled in, for a card's title. */
function summary(card, form) {
  const told = form.fields.flatMap(({ name, label, isOption, flag }) => {
    const words = (card.values[name] ?? []).filter(Boolean);
    if (flag) return words.map((word) => word.slice(2));
    return isOption ? words.map((word) => `${label} ${word}`) : words;
  });
  return told.join(", ");
}

export function Card({ card, index, isCropping, setCropping }) {
  const { cards, selected } = state;
  const form = forms.get(card.name);
  const ref = useRef(/** @type {any} */ (null));
  const isOpen = index === selected;
  const { problems, acts, input, failure } = getFindings(card, index);
  useEffect(() => {
    if (isOpen && cards.length > 1) ref.current?.scrollIntoView({ block: "nearest" });
  }, [isOpen, index, !!failure]);
  useFirstWords(card, index, ref);

  function onKeyDown(event) {
    const step = stepOf(event);
    if (event.key === "Delete" && !event.repeat) remove(index);
    else if (!step || !cards[index + step]) return;
    else if (event.altKey) move(index, index + step);
    else {
      set({ selected: index + step });
      ref.current.parentElement.children[index + step].querySelector(".title").focus();
    }
    event.preventDefault();
  }

  const start = findStart(form, input);
  const wordOf = (name) =>
    card.values[name]?.[0] || (form.fields.find((each) => each.name === name)?.default ?? "");
  const field = (each) => html`
    <${Field} key=${each.name} field=${each} words=${card.values[each.name] ?? []} wordOf=${wordOf} start=${start[each.name]?.[0]}
      input=${input} problem=${problems[each.name]} onInput=${(words) => fill(index, { [each.name]: words })} />`;
  const isFolded = (each, n) =>
    each.isOption && (card.name === "read" || (form.fields.length > MANY_FIELDS && n > 2));
  const folded = form.fields.filter(isFolded);
  const hasBox = ["size", "corner"].every((role) => form.fields.some((each) => each.role === role));
  const isWrong = Object.keys(problems).length > 0 || !!failure;
  const mover = (by, name, sign) => html`
    <button class="icon" aria-label=${`Move ${card.name} ${name}`} aria-disabled=${!cards[index + by]} onClick=${once(() => move(index, index + by))}>${sign}</button>`;
  return html`
    <li ref=${ref} class=${`card ${isOpen ? "open" : ""} ${card.on ? "" : "off"} ${isWrong ? "wrong" : ""}`}
      onDragOver=${(event) => event.dataTransfer.types.includes("impro/step") && event.preventDefault()}
      onDrop=${(event) => event.dataTransfer.types.includes("impro/step") && move(+event.dataTransfer.getData("impro/step"), index)}>
      <div class="head" draggable="true" onDragStart=${(event) => event.dataTransfer.setData("impro/step", `${index}`)}>
        <input type="checkbox" checked=${card.on} aria-label=${`Use ${card.name}`} onChange=${() => toggle(index)} />
        <button class="title" aria-expanded=${isOpen} onClick=${once(() => set({ selected: index }))} onKeyDown=${onKeyDown}>
          <b>${card.name}</b> <span>${summary(card, form)}</span>
        </button>
        ${mover(-1, "up", "↑")}${mover(1, "down", "↓")}
        <button class="icon" aria-label=${`Remove ${card.name}`} onClick=${once(() => remove(index))}>×</button>
      </div>
      ${
        isOpen &&
        html`
        <div class="form">
          <p class="note" title=${form.description}><${Prose} text=${form.summary} /> ${acts && html`<b>It acts only in a run.</b>`}</p>
          ${hasBox && input.picture && html`<button aria-pressed=${isCropping} onClick=${() => setCropping(!isCropping)}>Drag on the picture</button>`}
          ${form.fields.filter((each, n) => !isFolded(each, n)).map(field)}
          ${
            folded.length > 0 &&
            html`
            <details open=${folded.some(({ name }) => problems[name]) || undefined}><summary>More options</summary>${folded.map(field)}</details>`
          }
          <${Problem} text=${problems[""]} />
        </div>`
      }
      <${Problem} text=${sentence(failure.replace(`${card.name}: `, ""))} />
    </li>`;
}

/** A new card is fitted to its input once that is known, and its first word is ready to type over. */
function useFirstWords(card, index, ref) {
  const isNew = card === newest.card;
  const input = isNew && !newest.isSettled && findInput(index);
  useLayoutEffect(() => {
    if (input) settle(index, findStart(forms.get(card.name), input));
  }, [!!input]);
  useLayoutEffect(() => {
    const first = isNew && ref.current.querySelector(FIRST_CONTROL);
    if (!first || (newest.wasFocused && document.activeElement !== first)) return;
    newest.wasFocused = true;
    if (document.activeElement?.matches("#search:not(:placeholder-shown)")) return; // the next is sought
    first.focus();
    first.select?.();
  }, [card]);
}
