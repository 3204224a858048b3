// One parameter of a step, drawn from its type alone.

import { Problem, Prose } from "./parts.js";
import { Slider } from "./slider.js";
import { listNames } from "./starts.js";
import { html } from "./vendor/preact.js";

const MOST_CHIPS = 64;
const NOTHING_KEPT = "Name a file, or put the step `keep` earlier and name what it keeps.";

/** `input` is what goes into the step. `Slider` says what `wordOf` and `start` are. */
export function Field({ field, words, wordOf, start, input, problem, onInput }) {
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
      <${Slider} field=${field} wordOf=${wordOf} start=${start} picture=${input.picture} onInput=${onInput} />
      ${text(word, 0)}`;
  }

  const chosen = field.repeats ? words.filter(Boolean) : [value];
  function choose(name) {
    const others = chosen.filter((each) => each !== name);
    if (field.repeats) onInput(chosen.includes(name) ? others : [...others, name]);
    else onInput(name === word && !field.isRequired ? [] : [name]);
  }
  const chip = (name) =>
    html`<button key=${name} aria-pressed=${chosen.includes(name)} onClick=${() => choose(name)}>${name}</button>`;
  const names = listNames(field, input);
  const fixed = field.isClosed || (field.wants === "channel" && names.length) ? [] : field.choices;
  const offered = [...new Set([...fixed, ...names])].slice(0, MOST_CHIPS);
  const lacksKept = field.wants === "kept" && field.isRequired && !word && !offered.length;
  return html`
    <div class="field">
      <div class=${field.role || field.wants ? "row wordy" : "row"}><label for=${id}>${field.label}</label>${controls()}</div>
      ${offered.length > 0 && html`<div class="chips" role="group" aria-label="Offers">${offered.map(chip)}</div>`}
      ${lacksKept && html`<small><${Prose} text=${NOTHING_KEPT} /></small>`}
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
