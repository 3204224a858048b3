// Rows, which can be sorted, chosen and downloaded.

import { address } from "./api.js";
import { counted, short, stepOf, useWindow } from "./parts.js";
import { html, useMemo, useState } from "./vendor/preact.js";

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

export function Table({ table, source, chosen = -1, onChoose }) {
  const { columns, rows, count } = table;
  const [{ by, sign }, setOrder] = useState({ by: "", sign: 1 });
  const order = useMemo(() => {
    const numbers = [...rows.keys()];
    const at = columns.indexOf(by);
    return at < 0 ? numbers : numbers.sort((a, b) => sign * compare(rows[a][at], rows[b][at]));
  }, [table, by, sign]);
  const view = useWindow(rows.length, ROW);
  // In a preview every row has the same file, which the bar above names.
  const shown = [...columns.keys()].filter((n) => source !== "preview" || columns[n] !== "file");

  function onKeyDown(event) {
    const place = order.indexOf(chosen) + stepOf(event);
    if (!onChoose || !stepOf(event) || !(place in order)) return;
    event.preventDefault();
    onChoose(order[place]);
    event.currentTarget.scrollTop = (place - 2) * ROW;
  }

  function heading(n) {
    const isSorted = columns[n] === by;
    const direction = sign === 1 ? "ascending" : "descending";
    return html`
      <th class=${typeof rows[0][n] === "number" ? "number" : ""} aria-sort=${isSorted ? direction : "none"}>
        <button onClick=${() => setOrder({ by: columns[n], sign: isSorted ? -sign : 1 })}>${columns[n]}</button>
      </th>`;
  }

  return html`
    <div class="table">
      <div class="bar">
        <h2>${counted(count, "row")}</h2>
        <span class="gap note">${rows.length < count ? `The first ${rows.length.toLocaleString("en")} are shown.` : onChoose && "Click a row to see it on the picture."}</span>
        <a class="button quiet" href=${address("rows", { id: table.id })} download>Download CSV</a>
      </div>
      <div class="scroll" tabindex="0" ref=${view.ref} onScroll=${view.onScroll} onKeyDown=${onKeyDown}>
        <table>
          <thead><tr>${shown.map(heading)}</tr></thead>
          <tbody>
            <tr style=${view.above} />
            ${order.slice(view.first, view.last).map(
              (n) => html`
              <tr key=${n} aria-selected=${n === chosen} onClick=${() => onChoose?.(n)}>${shown.map((at) => cell(rows[n][at]))}</tr>`,
            )}
            <tr style=${view.below} />
          </tbody>
        </table>
      </div>
    </div>`;
}
