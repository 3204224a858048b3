// One parameter of a step, drawn from its type alone.

import { Problem, Prose } from "./parts.js";
import { html, useRef } from "./vendor/preact.js";

const NUMBER = /^-?\d*\.?\d+$/;
const STOPS = 100; // a slider has at least so many

/** `start` is the word that a new step has here. */
export function Field({ field, words, start, problem, onInput }) {
  const help = field.help && html`<p class="note"><${Prose} text=${field.help} /></p>`;
  if (field.flag)
    return html`<div class="field"><${Flag} field=${field} words=${words} onInput=${onInput} />${help}</div>`;

  const id = `field-${field.name}`;
  const labelled = { id, "aria-invalid": !!problem, "aria-describedby": `${id}-problem` };
  const word = words[0] ?? "";
  const value = word || field.default;

  function text(each, n) {
    const naming = n ? { "aria-label": `another ${field.label}` } : labelled;
    const withTyped = (typed) => [...words.slice(0, n), typed, ...words.slice(n + 1)];
    return html`
      <input type="text" ...${naming} value=${each} spellcheck=${false} autocomplete="off"
        placeholder=${n ? "another" : field.default} onInput=${(event) => onInput(withTyped(event.target.value))} />`;
  }

  function controls() {
    if (field.repeats) {
      const withBlank = words.at(-1) === "" ? words : [...words, ""];
      return html`<div class="several">${withBlank.map(text)}</div>`;
    }
    const options = [...new Set([field.default, ...field.choices])];
    if (field.isClosed && options.includes(value))
      return html`
        <select ...${labelled} value=${value} onChange=${(event) => onInput([event.target.value])}>
          ${options.map((each) => html`<option value=${each}>${each || "default"}</option>`)}
        </select>`;
    return html`
      ${(field.number || field.percent) && html`<${Slider} field=${field} word=${value} start=${start} onInput=${onInput} />`}
      ${text(word, 0)}`;
  }

  const chip = (each) =>
    html`<button aria-pressed=${each === value} onClick=${() => onInput([each])}>${each}</button>`;
  const hasChips = !field.isClosed && field.choices.length > 0;
  return html`
    <div class="field">
      <div class="row"><label for=${id}>${field.label}</label>${controls()}</div>
      ${hasChips && html`<div class="chips">${field.choices.map(chip)}</div>`}
      <${Problem} text=${problem} id=${`${id}-problem`} />${help}
    </div>`;
}

function Flag({ field, words, onInput }) {
  // The help of a flag that is on by default says what turning it off does.
  const label = field.flag;
  return html`
    <label class="flag">
      <input type="checkbox" checked=${words[0] === label} onChange=${(event) => onInput(event.target.checked ? [label] : [])} />
      ${label.slice(2).replaceAll("-", " ")}
    </label>`;
}

/** It spans the declared range where that is narrow, and otherwise the values near the usual one. */
function Slider({ field, word, start, onInput }) {
  const inPercent = field.percent && !NUMBER.test(word);
  const digits = inPercent ? word.replace(/%$/, "") : word;
  const value = NUMBER.test(digits) ? +digits : null;
  const usual = [field.default, start].find((each) => NUMBER.test(each ?? "") && +each);
  // The span only ever grows, so that the knob does not jump under the hand.
  const widest = useRef({
    percent: 100,
    plain: usual ? Math.max(Math.abs(+usual) * 5, 1) : 100,
  }).current;
  const unit = inPercent ? "percent" : "plain";
  widest[unit] = Math.max(widest[unit], Math.abs(value ?? 0), 2 * (field.min ?? 0));
  const max = field.max !== null && field.max <= 4 * widest[unit] ? field.max : widest[unit];
  const least = Math.max(field.min ?? (field.percent ? 0 : -max), -max);
  const isWhole = field.number === "whole" || (field.percent && !inPercent && max > 5);
  const step = isWhole ? 1 : 10 ** Math.floor(Math.log10((max - least) / STOPS));
  const min = least + (field.isAbove ? step : 0);
  return html`
    <input type="range" aria-label=${`${field.label} slider`} class=${value === null ? "unset" : ""} min=${min} max=${max} step=${step}
      value=${value ?? min} onInput=${(event) => onInput([`${event.target.value}${inPercent ? "%" : ""}`])} />`;
}
