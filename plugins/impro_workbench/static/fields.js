// One parameter of a step, drawn from its type alone.

import { Problem, Prose } from "./parts.js";
import { html, useRef } from "./vendor/preact.js";

const NUMBER = /^-?\d*\.?\d+$/;
const STOPS = 100; // a slider has at least so many

export function Field({ field, words, start, problem, onInput }) {
  const id = `field-${field.name}`;
  const shared = { id, "aria-invalid": !!problem, "aria-describedby": `${id}-problem` };
  const help = field.help && html`<p class="note"><${Prose} text=${field.help} /></p>`;
  if (field.flag) {
    // The help of a flag that is on by default says what turning it off does.
    const label = field.flag.at(-2);
    return html`
      <div class="field">
        <label class="flag">
          <input type="checkbox" checked=${words[0] === label} onChange=${(event) => onInput(event.target.checked ? [label] : [])} />
          ${label.slice(2).replaceAll("-", " ")}
        </label>${help}
      </div>`;
  }
  const word = words[0] ?? "";
  const text = (value, n) => html`
    <input type="text" ...${n ? { "aria-label": `another ${field.label}` } : shared} value=${value} spellcheck=${false} autocomplete="off"
      placeholder=${n ? "another" : field.default} onInput=${(event) => onInput(Object.assign([...words], { [n]: event.target.value }))} />`;
  const options = [...new Set([field.default, ...field.choices])];
  const controls = field.repeats
    ? html`<div class="several">${(words.at(-1) === "" ? words : [...words, ""]).map(text)}</div>`
    : field.isClosed && (!word || options.includes(word))
      ? html`
        <select ...${shared} value=${word || field.default} onChange=${(event) => onInput([event.target.value])}>
          ${options.map((each) => html`<option value=${each}>${each || "default"}</option>`)}
        </select>`
      : html`${(field.number || field.percent) && html`<${Slider} field=${field} word=${word || field.default} start=${start} onInput=${onInput} />`}${text(word, 0)}`;
  return html`
    <div class="field">
      <div class="row"><label for=${id}>${field.label}</label>${controls}</div>
      ${
        !field.isClosed &&
        field.choices.length > 0 &&
        html`
        <div class="chips">${field.choices.map(
          (each) => html`
          <button aria-pressed=${each === (word || field.default)} onClick=${() => onInput([each])}>${each}</button>`,
        )}
        </div>`
      }
      <${Problem} text=${problem} id=${`${id}-problem`} />${help}
    </div>`;
}

/** It spans the declared range where that is narrow, and otherwise the values near the usual one. */
function Slider({ field, word, start, onInput }) {
  const inPercent = field.percent && !NUMBER.test(word);
  const digits = inPercent ? word.replace(/%$/, "") : word;
  const value = NUMBER.test(digits) ? +digits : null;
  const usual = [field.default, start].find((each) => NUMBER.test(each ?? "") && +each);
  const widest = useRef({
    true: 100,
    false: usual ? Math.max(Math.abs(+usual) * 5, 1) : 100,
  }).current;
  const most = Math.max(widest[`${inPercent}`], Math.abs(value ?? 0), 2 * (field.min ?? 0));
  widest[`${inPercent}`] = most;
  const max = field.max !== null && field.max <= 4 * most ? field.max : most;
  const least = Math.max(field.min ?? (inPercent || field.percent ? 0 : -max), -max);
  const isWhole = field.number === "whole" || (field.percent && !inPercent && max > 5);
  const step = isWhole ? 1 : 10 ** Math.floor(Math.log10((max - least) / STOPS));
  const min = least + (field.isAbove ? step : 0);
  return html`
    <input type="range" aria-label=${`${field.label} slider`} class=${value === null ? "unset" : ""} min=${min} max=${max} step=${step}
      value=${value ?? min} onInput=${(event) => onInput([`${event.target.value}${inPercent ? "%" : ""}`])} />`;
}
