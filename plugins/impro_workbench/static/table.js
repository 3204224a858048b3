// Rows, which can be sorted, chosen, plotted and downloaded.

import { address } from "./api.js";
import { Panel } from "./panels.js";
import { counted, short, stepOf, useWindow } from "./parts.js";
import { listNumeric, Plot } from "./plot.js";
import { html, useEffect, useMemo } from "./vendor/preact.js";
import { look, view } from "./view.js";

const ROW = 24;
const collator = new Intl.Collator("en", { numeric: true });
const compare = (a, b) =>
  typeof a === "number" && typeof b === "number"
    ? a - b
    : collator.compare(`${a ?? ""}`, `${b ?? ""}`);
const cell = (value) =>
  typeof value === "number"
    ? html`<td class="number">${short(value)}</td>`
    : html`<td title=${value}>${`${value ?? ""}`}</td>`;

/** `source` is "preview" or "run". A table that `isStale` waits for a newer one. */
export function Table({ table, source, isStale = false, hint = "", chosen = -1, onChoose }) {
  const { columns, rows, count } = table;
  const own = view().tables?.[source] ?? {};
  const { by = "", sign = 1, axes = null } = own;
  const arrange = (changes) =>
    look({ tables: { ...view().tables, [source]: { ...own, ...changes } } });
  const order = useMemo(() => {
    const numbers = [...rows.keys()];
    const at = columns.indexOf(by);
    return at < 0 ? numbers : numbers.sort((a, b) => sign * compare(rows[a][at], rows[b][at]));
  }, [table.id, by, sign]);
  const canPlot = useMemo(() => rows.length > 1 && listNumeric(table).length > 0, [table.id]);
  const list = useWindow(rows.length, ROW);
  // In a preview every row has the same file, which the bar above names.
  const shown = [...columns.keys()].filter((n) => source !== "preview" || columns[n] !== "file");

  useEffect(() => {
    const [element, top] = [list.ref.current, order.indexOf(chosen) * ROW];
    if (!element || top < 0) return;
    const lowest = top + 2 * ROW + 1 - element.clientHeight;
    element.scrollTop = Math.min(Math.max(element.scrollTop, lowest), top);
  }, [chosen]);

  function onKeyDown(event) {
    const place = order.indexOf(chosen) + stepOf(event);
    if (!onChoose) return;
    if (event.key === "Escape") onChoose(-1);
    if (!stepOf(event) || !(place in order)) return;
    event.preventDefault();
    onChoose(order[place]);
  }

  function heading(n) {
    const isSorted = columns[n] === by;
    const direction = sign === 1 ? "ascending" : "descending";
    return html`
      <th class=${typeof rows[0][n] === "number" ? "number" : ""} aria-sort=${isSorted ? direction : "none"}>
        <button onClick=${() => arrange({ by: columns[n], sign: isSorted ? -sign : 1 })}>${columns[n]}</button>
      </th>`;
  }

  const cut = `The first ${rows.length.toLocaleString("en")} are shown and plotted.`;
  const tools = html`
    <span class="gap note name">${rows.length < count ? cut : hint}</span>
    ${canPlot && html`<button class="quiet" aria-pressed=${!!axes} onClick=${() => arrange({ axes: axes ? null : {} })}>Plot</button>`}
    <a class="button quiet" role="link" aria-disabled=${isStale} href=${isStale ? null : address("rows", { id: table.id })} download>Download CSV</a>`;
  const body = html`
    <div class="rows">
      <div class="scroll" tabindex="0" role="region" aria-label="Rows" ref=${list.ref} onScroll=${list.onScroll} onKeyDown=${onKeyDown}>
        <table>
          <thead><tr>${shown.map(heading)}</tr></thead>
          <tbody>
            <tr style=${list.above} />
            ${order.slice(list.first, list.last).map(
              (n) => html`
              <tr key=${n} aria-selected=${n === chosen} onClick=${() => onChoose?.(n === chosen ? -1 : n)}>${shown.map((at) => cell(rows[n][at]))}</tr>`,
            )}
            <tr style=${list.below} />
          </tbody>
        </table>
      </div>
      ${canPlot && axes && html`<${Plot} table=${table} axes=${axes} onAxes=${(axes) => arrange({ axes })} chosen=${chosen} onChoose=${onChoose} />`}
    </div>`;
  const title = counted(count, "row");
  if (source !== "preview")
    return html`<div class="table"><div class="bar"><h2>${title}</h2>${tools}</div>${body}</div>`;
  const size = Math.min(axes ? Infinity : (rows.length + 3) * ROW, 0.28 * innerHeight);
  return html`
    <${Panel} name="table" title=${title} side="bottom" size=${size} least=${3.5 * ROW} tools=${tools} isBusy=${isStale}>${body}<//>`;
}
