// The samples' spread, and the two that are shown as black and as white.

import { short } from "./parts.js";
import { html } from "./vendor/preact.js";

const COLORS = ["red", "green", "blue"];

export function Histogram({ picture, channel, span, onSpan }) {
  const { counts, range, isColor } = picture;
  const [low, high] = span ?? picture.span;
  const tallest = Math.max(...counts.flat(), 1);
  // By the square root, or a background would flatten the rest.
  const outline = (bins) =>
    `M0,1${bins.map((count, n) => `V${1 - Math.sqrt(count / tallest)}H${(n + 1) / bins.length}`).join("")}V1`;
  const step = (range[1] - range[0]) / 255;
  const setLow = (value) => onSpan([Math.min(value, high - step), high]);
  const setHigh = (value) => onSpan([low, Math.max(value, low + step)]);
  const knob = (label, value, onInput) => html`
    <input type="range" aria-label=${label} title=${`${label}, for display only`} min=${range[0]} max=${range[1]} step=${step} value=${value}
      onInput=${(event) => onInput(+event.target.value)} />`;
  return html`
    <div class="histogram">
      <svg viewBox="0 0 1 1" preserveAspectRatio="none" role="img" aria-label="Histogram">
        ${counts.map((bins, n) => (!channel || channel === n + 1) && html`<path class=${isColor ? COLORS[n] : ""} d=${outline(bins)} />`)}
      </svg>
      <div class="ends">${knob("Shown as black", low, setLow)}${knob("Shown as white", high, setHigh)}</div>
      <div class="scale">
        <span>${short(+low.toPrecision(4))}</span>
        ${span ? html`<button class="link" onClick=${() => onSpan(null)}>Reset contrast</button>` : html`<span>Display contrast</span>`}
        <span>${short(high)}</span>
      </div>
    </div>`;
}
