// The middle of the page: the picture, how it is shown, and the rows.

import { useAnswer } from "./api.js";
import { Histogram } from "./histogram.js";
import { Problem, Prose, sentence } from "./parts.js";
import { fill, forms, set, state } from "./store.js";
import { Table } from "./table.js";
import { html, useEffect, useLayoutEffect, useRef, useState } from "./vendor/preact.js";
import { Viewer } from "./viewer.js";

const MODES = { before: "Before", after: "After", both: "Both" };
const BADGES = { before: "Before", after: "", both: "After" }; // on the main pane

function Pane({ picture, display, label, viewers, box, onBox, onPoint, onZoom }) {
  const element = useRef(/** @type {any} */ (null));
  const own = useRef(/** @type {any} */ (null));
  useLayoutEffect(() => {
    const viewer = new Viewer(element.current);
    own.current = viewer;
    viewers.add(viewer);
    viewer.map.on("zoomend", () => onZoom(viewer.map.getZoom()));
    viewer.map.on("move", () => {
      if (element.current?.matches(":hover, :focus"))
        for (const other of viewers) if (other !== viewer) other.follow(viewer);
    });
    viewer.map.on("mousemove", ({ latlng }) => {
      const pixel = viewer.pixelAt(latlng);
      onPoint(pixel && { id: element.current.dataset.shown, ...pixel });
    });
    viewer.map.on("mouseout", () => onPoint(null));
    return () => {
      viewers.delete(viewer);
      viewer.close();
    };
  }, []);
  useLayoutEffect(() => own.current.show(picture, display), [picture.id, JSON.stringify(display)]);
  useEffect(() => own.current.mark(box), [box]);
  useEffect(() => (onBox ? own.current.drawBox(onBox) : undefined), [!!onBox, picture.id]);
  return html`
    <div class=${onBox ? "pane drawing" : "pane"}>
      <div class="map" ref=${element} role="img" aria-label=${label || "Picture"} />
      ${label && html`<span class="badge">${label}</span>`}
    </div>`;
}

const Choice = ({ label, value, count, name = `${value + 1} of ${count}`, onInput }) =>
  count > 1 &&
  html`
    <label class="choice">${label}
      <input type="range" aria-label=${label} min="0" max=${count - 1} value=${value} onInput=${(event) => onInput(+event.target.value)} />
      <output>${name}</output>
    </label>`;

export function Stage({ preview, file, isListing, files, isCropping, onCropped }) {
  const [hasOthers, wrong] = [files.length > 1, ""];
  const viewers = useRef(new Set()).current;
  const [zoom, setZoom] = useState(0);
  const [point, setPoint] = useState(/** @type {any} */ (null));
  const [row, setRow] = useState(-1);
  const [channel, setChannel] = useState(0); // 0 is all of them
  const [span, setSpan] = useState(/** @type {number[] | null} */ (null));
  const { before, after, ground, boxes, table } = preview.value ?? {};
  const { notes = [], frames = 1, isAlone } = preview.value ?? {};
  const frame = Math.min(state.frame, frames - 1);
  const box = boxes?.[row];
  const card = state.cards[state.selected];
  let mode = state.mode;
  if (isCropping) mode = "before";
  else if (box) mode = "after";
  const pictureOfMode = mode === "before" ? before : after;
  const picture = box ? ground : pictureOfMode;
  const sample = useAnswer("sample", point?.id ? point : null).value;
  useEffect(() => setRow(-1), [after?.id, table?.count, state.selected]);
  useEffect(() => setSpan(null), [picture?.kind, state.selected]);

  function crop([left, top, width, height]) {
    const named = (role) => forms.get(card.name).fields.find((field) => field.role === role).name;
    fill(state.selected, {
      [named("size")]: [`${width}x${height}`],
      [named("corner")]: [`${left},${top}`],
    });
    onCropped();
  }

  const channels = picture?.channels ?? [];
  const shownChannel = channels.length > 1 && channel <= channels.length ? channel : 0;
  const display = {
    ...(shownChannel && { channel: shownChannel - 1 }),
    ...(span && { low: span[0], high: span[1] }),
  };
  const pane = (key, shown, label, more = {}) =>
    shown &&
    html`
    <${Pane} key=${key} picture=${shown} label=${label} display=${shown.kind === picture?.kind ? display : {}}
      viewers=${viewers} onPoint=${setPoint} onZoom=${key === "main" ? setZoom : () => {}} ...${more} />`;
  const each = (action) => () => viewers.forEach(action);
  const label = isCropping ? "Drag a box" : BADGES[mode];

  function whyEmpty() {
    if (preview.isBusy || isListing) return "";
    if (frames > 1) return "These steps pass on no picture for this frame. Try another.";
    if (before) return "This step passes on no picture for this file.";
    return "Choose a folder with pictures, or start with a step that draws one.";
  }

  const messages = [
    wrong && `shown up to \`${wrong}\`, which needs mending.`,
    isAlone && hasOthers && "shown for this file alone. A run takes all the files together.",
    ...notes,
  ].filter(Boolean);
  return html`
    <section class="stage" aria-label="Preview" aria-busy=${preview.isBusy}>
      <div class="bar">
        <div class="segments">${Object.entries(MODES).map(
          ([name, title]) => html`
          <button aria-pressed=${mode === name} onClick=${() => {
            setRow(-1);
            set({ mode: name });
          }}>${title}</button>`,
        )}
        </div>
        <span class="gap name">${file?.name}</span>
        <button class="icon" aria-label="Zoom out" onClick=${each((viewer) => viewer.map.zoomOut())}>−</button>
        <output aria-label="Zoom">${+(100 * 2 ** zoom).toFixed(zoom < -3 ? 1 : 0)}%</output>
        <button class="icon" aria-label="Zoom in" onClick=${each((viewer) => viewer.map.zoomIn())}>+</button>
        <button class="quiet" onClick=${each((viewer) => viewer.fit())}>Fit</button>
        <button class="quiet" onClick=${each((viewer) => viewer.map.setZoom(0))}>1:1</button>
      </div>
      <div class="panes">
        ${mode === "both" && pane("other", before, "Before")}
        ${pane("main", picture, label, { box, onBox: isCropping && crop })}
        ${!picture && html`<div class="pane middle">${preview.error && !isListing ? html`<${Problem} text=${preview.error} />` : html`<p class="empty">${whyEmpty()}</p>`}</div>`}
        <div class="messages">${messages.map((text) => html`<p><${Prose} text=${sentence(text)} /></p>`)}</div>
      </div>
      <div class="display">
        ${picture && html`<${Histogram} picture=${picture} channel=${shownChannel} span=${span} onSpan=${setSpan} />`}
        <div class="choices">
          <${Choice} label="Frame" value=${frame} count=${frames} name=${`${frame} of 0 to ${frames - 1}`} onInput=${(frame) => set({ frame })} />
          <${Choice} label="Result" value=${Math.min(state.item, after?.items - 1)} count=${after?.items} name=${after?.caption || undefined} onInput=${(item) => set({ item })} />
          <${Choice} label="Channel" value=${shownChannel} count=${channels.length > 1 ? channels.length + 1 : 0}
            name=${channels[shownChannel - 1] ?? "all"} onInput=${setChannel} />
        </div>
        <div class="facts">
          <p>${picture && `${picture.width} × ${picture.height}, ${picture.kind}`}</p>
          <output aria-label="Sample">${point && sample ? `${point.x}, ${point.y}: ${sample.join(" ")}` : ""}</output>
        </div>
      </div>
      ${table && html`<${Table} table=${table} source="preview" chosen=${row} onChoose=${boxes && ((n) => setRow(n === row ? -1 : n))} />`}
    </section>`;
}
