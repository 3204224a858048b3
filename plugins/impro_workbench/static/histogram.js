// The samples' spread, and the two that are shown as black and as white.

import { short } from "./parts.js";
import { html } from "./vendor/preact.js";
import { channelOf, ownSpans, setSpans } from "./view.js";

const COLORS = ["red", "green", "blue"];
const MOST_SIDE_BY_SIDE = 4;

/** Bands each have their own histogram and knobs. The colours of a photo share theirs. */
export function Contrast({ picture }) {
  const { histograms, channels, isColor, isLabels } = picture;
  const [channel, all] = [channelOf(picture), [...histograms.keys()]];
  if (isLabels) return null;
  let groups = isColor || all.length > MOST_SIDE_BY_SIDE ? [all] : all.map((n) => [n]);
  if (channel !== null) groups = channel in histograms ? [[channel]] : [];
  const nameOf = (group) => (group.length === 1 && channels.length > 1 ? channels[group[0]] : "");
  return groups.map(
    (group) => html`<${Histogram} picture=${picture} group=${group} name=${nameOf(group)} />`,
  );
}

function Histogram({ picture, group, name }) {
  const own = ownSpans(picture);
  const histograms = group.map((n) => picture.histograms[n]);
  const spans = group.map((n) => own[n] ?? picture.histograms[n].span);
  const join = (pairs) => [Math.min(...pairs.flat()), Math.max(...pairs.flat())];
  const [low, high] = join(spans);
  const [least, most] = join([...histograms.map(({ range }) => range), ...spans]);
  const tallest = Math.max(...histograms.flatMap(({ counts }) => counts), 1);

  // By the square root, or a background would flatten the rest.
  function outline({ counts, range }) {
    const x = (n) =>
      (range[0] + (n / counts.length) * (range[1] - range[0]) - least) / (most - least);
    const bars = counts.map((count, n) => `V${1 - Math.sqrt(count / tallest)}H${x(n + 1)}`);
    return `M${x(0)},1${bars.join("")}V1`;
  }

  const step = (most - least) / 255;
  const others = Object.fromEntries(Object.entries(own).filter(([n]) => !group.includes(+n)));
  const choose = (span) =>
    setSpans(picture, { ...others, ...Object.fromEntries(group.map((n) => [n, span])) });
  const knob = (label, value, onInput) => html`
    <input type="range" aria-label=${name ? `${label} in ${name}` : label} title=${`${label}, for display only`}
      min=${least} max=${most} step=${step} value=${value} onInput=${(event) => onInput(+event.target.value)} />`;
  const title = name ? `Channel ${name}` : "Display contrast";
  return html`
    <div class="histogram">
      <svg viewBox="0 0 1 1" preserveAspectRatio="none" role="img" aria-label="Histogram">
        ${histograms.map((each, n) => html`<path class=${picture.isColor ? COLORS[group[n]] : ""} d=${outline(each)} />`)}
      </svg>
      <div class="ends">
        ${knob("Shown as black", low, (value) => choose([Math.min(value, high - step), high]))}
        ${knob("Shown as white", high, (value) => choose([low, Math.max(value, low + step)]))}
      </div>
      <div class="scale">
        <span>${short(+low.toPrecision(4))}</span>
        ${
          group.some((n) => own[n])
            ? html`<button class="link name" onClick=${() => setSpans(picture, others)}>Reset ${name || "contrast"}</button>`
            : html`<span class="name" title=${title}>${/^\d*$/.test(name) ? title : name}</span>`
        }
        <span>${short(+high.toPrecision(5))}</span>
      </div>
    </div>`;
}
