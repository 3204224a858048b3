// The samples' spread, and the two that are shown as black and as white.

import { short } from "./parts.js";
import { html } from "./vendor/preact.js";

const COLORS = ["red", "green", "blue"];

export function Histogram({ picture, channel, span, onSpan }) {
  const { counts, range, isColor } = picture;
  const ends = span ?? picture.span;
  const tallest = Math.max(...counts.flat(), 1);
  // By the square root, or a background would flatten the rest.
  const outline = (bins) =>
    `M0,1${bins.map((count, n) => `V${1 - Math.sqrt(count / tallest)}H${(n + 1) / bins.length}`).join("")}V1`;
  const step = (range[1] - range[0]) / 255;
  const end = (label, n) => html`
    <input type="range" aria-label=${label} title=${`${label}, for display only`} min=${range[0]} max=${range[1]} step=${step} value=${ends[n]}
      onInput=${(event) => onSpan(ends.with(n, (n ? Math.max : Math.min)(+event.target.value, ends[1 - n] + (n ? step : -step))))} />`;
  return html`
    <div class="histogram">
      <svg viewBox="0 0 1 1" preserveAspectRatio="none" role="img" aria-label="Histogram">
        ${counts.map((bins, n) => (!channel || channel === n + 1) && html`<path class=${isColor ? COLORS[n] : ""} d=${outline(bins)} />`)}
      </svg>
      <div class="ends">${end("Shown as black", 0)}${end("Shown as white", 1)}</div>
      <div class="scale">
        <span>${short(+ends[0].toPrecision(4))}</span>
        ${span ? html`<button class="link" onClick=${() => onSpan(null)}>Reset contrast</button>` : html`<span>Display contrast</span>`}
        <span>${short(ends[1])}</span>
      </div>
    </div>`;
}
