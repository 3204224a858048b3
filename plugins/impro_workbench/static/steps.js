// The list of steps.

import { Field } from "./fields.js";
import { Problem, Prose, stepOf } from "./parts.js";
import { Search } from "./search.js";
import { adopt, edit, fill, forms, move, set, state } from "./store.js";
import { html, useEffect, useRef } from "./vendor/preact.js";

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
          <div class="examples">${examples.map(
            ({ title, line }) => html`
            <button onClick=${() => adopt(line)}>${title}</button>`,
          )}
          </div>`
        }
      </div>
    </aside>`;
}

/** What is filled in, for a card's title. */
function summary(card, form) {
  const told = form.fields.flatMap(({ name, label, isOption, flag }) => {
    const words = (card.values[name] ?? []).filter(Boolean);
    if (flag) return words.map((word) => word.slice(2));
    return isOption ? words.map((word) => `${label} ${word}`) : words;
  });
  return told.join(", ");
}

function Card({ card, index, problems, acts, picture, isCropping, setCropping }) {
  const { cards, selected } = state;
  const form = forms.get(card.name);
  const ref = useRef(/** @type {HTMLElement | null} */ (null));
  const isOpen = index === selected;
  useEffect(() => {
    if (isOpen) ref.current?.scrollIntoView({ block: "nearest" });
  }, [isOpen, card.name]);
  const remove = () => edit(cards.toSpliced(index, 1), index <= selected ? selected - 1 : selected);

  function onKeyDown(event) {
    const step = stepOf(event);
    if (event.key === "Delete") remove();
    else if (!step || !cards[index + step]) return;
    else if (event.altKey) move(index, index + step);
    else set({ selected: index + step });
    event.preventDefault();
    const title = document.querySelectorAll(".steps .title")[state.selected];
    /** @type {HTMLElement} */ (title)?.focus();
  }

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
          <b>${card.name}</b> <span>${summary(card, form)}</span>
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
