// A histogram of one of the table's columns, or a scatter plot of two.

import { short } from "./parts.js";
import { html, useMemo } from "./vendor/preact.js";

const MOST_BINS = 30;
const MARGIN = 0.03; // of the plot's side

export const listNumeric = ({ columns, rows }) =>
  columns.filter((_, at) => rows.some((row) => Number.isFinite(row[at])));

/** @returns {[number, number]} */
function findRange(values) {
  const least = values.reduce((a, b) => Math.min(a, b));
  const most = values.reduce((a, b) => Math.max(a, b));
  return least < most ? [least, most] : [least - 0.5, most + 0.5];
}

const share = (value, [least, most]) => (value - least) / (most - least);
const inset = (value, range) => MARGIN + share(value, range) * (1 - 2 * MARGIN);

/** Bars of one width. For whole numbers it is whole too, or some bars would take in more of them. */
function makeHistogram(points) {
  const values = points.map(({ x }) => x);
  let range = findRange(values);
  let count = Math.min(Math.ceil(Math.sqrt(values.length)) + 2, MOST_BINS);
  if (values.every(Number.isInteger) && Number.isInteger(range[0])) {
    const width = Math.ceil((range[1] - range[0] + 1) / count);
    count = Math.ceil((range[1] - range[0] + 1) / width);
    range = [range[0], range[0] + count * width];
  }
  const binOf = (value) => Math.min(Math.floor(share(value, range) * count + 1e-9), count - 1);
  const counts = Array(count).fill(0);
  for (const value of values) counts[binOf(value)] += 1;
  const edge = (n) => short(range[0] + (n * (range[1] - range[0])) / count);
  const tallest = Math.max(...counts);
  const draw = (chosen) =>
    counts.map(
      (rows, n) => html`
      <rect class=${chosen && binOf(chosen.x) === n ? "chosen" : ""} x=${(n + 0.04) / count} width=${0.92 / count}
        y=${1 - rows / tallest} height=${rows / tallest}><title>${`${edge(n)} to ${edge(n + 1)}: ${rows}`}</title></rect>`,
    );
  return { across: range, up: [0, tallest], draw, placeOf: null };
}

function makeScatter(points) {
  const [across, up] = [findRange(points.map(({ x }) => x)), findRange(points.map(({ y }) => y))];
  const placeOf = ({ x, y }) => [inset(x, across), 1 - inset(y, up)];
  const dot = (point) => `M${placeOf(point)}h0`;
  const dots = points.map(dot).join("");
  const draw = (chosen) =>
    html`<path d=${dots} />${chosen && html`<path class="chosen" d=${dot(chosen)} />`}`;
  return { across, up, draw, placeOf };
}

/** `axes` names the columns. Without one for `y`, the rows are counted. */
export function Plot({ table, axes, onAxes, chosen, onChoose }) {
  const numeric = useMemo(() => listNumeric(table), [table]);
  const usual = numeric.find((name) => !["frame", "label", "t", "z", "level"].includes(name));
  const x = numeric.includes(axes.x) ? axes.x : (usual ?? numeric[0]);
  const y = numeric.includes(axes.y) ? axes.y : "";
  const { points, plot } = useMemo(() => {
    const [i, j] = [x, y || x].map((name) => table.columns.indexOf(name));
    const all = table.rows.map((row, number) => ({ x: row[i], y: row[j], number }));
    const points = all.filter((point) => Number.isFinite(point.x) && Number.isFinite(point.y));
    return { points, plot: points.length ? (y ? makeScatter : makeHistogram)(points) : null };
  }, [table, x, y]);

  function chooseNearest({ currentTarget, clientX, clientY }) {
    const placeOf = plot?.placeOf;
    if (!placeOf || !onChoose) return;
    const { left, top, width, height } = currentTarget.getBoundingClientRect();
    const distance = (point) => {
      const [u, v] = placeOf(point);
      return Math.hypot(left + u * width - clientX, top + v * height - clientY);
    };
    onChoose(points.reduce((a, b) => (distance(b) < distance(a) ? b : a)).number);
  }

  const select = (label, value, names, onChange) => html`
    <select aria-label=${label} value=${value} onChange=${(event) => onChange(event.target.value)}>
      ${names.map((name) => html`<option value=${name}>${name || "Count"}</option>`)}
    </select>`;
  const ends = (kind, range) =>
    html`<div class=${`axis ${kind}`}>${range.map((end) => html`<span>${short(+end.toPrecision(5))}</span>`)}</div>`;
  return html`
    <figure class="plot">
      <figcaption>
        ${select("Up", y, ["", ...numeric], (y) => onAxes({ x, y }))} by
        ${select("Across", x, numeric, (x) => onAxes({ x, y }))}
      </figcaption>
      ${
        plot &&
        html`
        ${ends("up", plot.up)}
        <svg viewBox="0 0 1 1" preserveAspectRatio="none" role="img" aria-label=${`${y || "Count"} by ${x}`} onClick=${chooseNearest}>
          ${plot.draw(points.find(({ number }) => number === chosen))}
        </svg>
        ${ends("across", plot.across)}`
      }
    </figure>`;
}
