// The middle of the page: the picture, how it is shown, and the rows.

import { useAnswer } from "./api.js";
import { Choices } from "./choices.js";
import { Contrast } from "./histogram.js";
import { useMarking } from "./marking.js";
import { Pane } from "./pane.js";
import { Problem, Prose, sentence } from "./parts.js";
import { fill, forms, set, state } from "./store.js";
import { Strip } from "./strip.js";
import { Table } from "./table.js";
import { html, useEffect, useRef, useState } from "./vendor/preact.js";
import { channelOf, groundOf, isOutlined, look, view } from "./view.js";

const MODES = { before: "Before", after: "After", both: "Both" };

/** Why the picture is not the selected step's result, if it is not. */
function explain({ cards, selected, wrong, failed, before, after }) {
  const stop = cards[failed?.card ?? wrong]?.name;
  if (stop) return `Input of ${stop}, which ${failed ? "fails here" : "needs mending"}`;
  if (!cards[selected]?.on && before && after) return `${cards[selected].name} is off`;
  return "";
}

/** The samples under the pointer. */
function Sample({ point }) {
  const pictures = point && [...new Set([groundOf(point.picture), point.picture])];
  const asked = point && { ids: pictures.map(({ id }) => id), x: point.x, y: point.y };
  const { value, isBusy } = useAnswer("sample", asked);
  const spell = ([own, object]) =>
    own.join(" ") + (object ? `, ${point.picture.isLabels ? "label" : "mask"} ${object}` : "");
  const values = !isBusy && value ? spell(value) : "";
  return html`<output aria-label="Sample">${point && `${point.x}, ${point.y}: ${values}`}</output>`;
}

function whyEmpty({ frames = 1, before = null, name = "" }) {
  if (frames > 1) return "These steps pass on no picture for this frame. Try another.";
  if (before || name) return "These steps pass on no picture for this file.";
  return "Choose a folder with pictures, or start with a step that draws one.";
}

function crop([left, top, width, height]) {
  const { fields } = forms.get(state.cards[state.selected].name);
  const named = (role) => fields.find((field) => field.role === role).name;
  fill(state.selected, {
    [named("size")]: [`${width}x${height}`],
    [named("corner")]: [`${left},${top}`],
  });
}

export function Stage({ preview, file, files, isListing, isCropping, onCropped }) {
  const viewers = useRef(new Set()).current;
  const [zoom, setZoom] = useState(0);
  const [point, setPoint] = useState(/** @type {any} */ (null));
  const marking = useMarking(preview);
  const { value: answer, isBusy } = preview;
  const { before, after, ground, table, failed, notes = [] } = answer ?? {};
  const isMarked = marking.chosen >= 0 && !!ground;
  const mode = isCropping ? "before" : state.mode;
  let picture = (mode === "before" && before) || after;
  if (isMarked && !isCropping && mode !== "before") picture = ground;
  preview.seen.current = (source) =>
    [...viewers].find((viewer) => viewer.hasSizeOf(source))?.window ?? null;
  const lost = useRef("");
  useEffect(() => setPoint(null), [!picture]);

  /** Boxes and clicks count on the ground, and on the picture that lies under its objects. */
  const isGround = ({ id }) => !!ground && [ground.id, ground.under?.id].includes(id);
  function pane(key, shown, label, more = {}) {
    if (!shown) return null;
    const onLost = () => {
      if (lost.current !== shown.id) preview.refresh();
      lost.current = shown.id;
    };
    return html`
      <${Pane} key=${key} picture=${shown} label=${label} isStale=${isBusy} viewers=${viewers} isMain=${key === "main"}
        mark=${isGround(shown) && !isCropping && marking.mark} onPick=${isGround(shown) && !isCropping ? marking.pick : null}
        onPoint=${setPoint} onZoom=${setZoom} onLost=${onLost} ...${more} />`;
  }

  function labelOf() {
    if (isCropping && before) return "Drag a box";
    if (mode === "before" && before) return "Before";
    if (picture && picture.id !== after?.id) return "Where the row was found";
    return (answer && explain(answer)) || (mode === "both" && before ? "After" : "");
  }

  function onBox(box) {
    crop(box);
    onCropped();
  }

  const each = (action) => () => viewers.forEach(action);
  const toggle = (title, isOn, changes) =>
    html`<button class="quiet" aria-pressed=${!!isOn} onClick=${() => look(changes)}>${title}</button>`;
  const isAlone = answer?.isAlone && files.length > 1;
  const isOfAllFrames = answer?.frames > 1 && answer.isWholeFile;
  const messages = [
    isAlone && "shown for this file alone. A run takes all the files together.",
    answer?.rows === 0 && picture && "these steps give no rows here.",
    ...(failed ? [] : notes.map((note) => (isOfAllFrames ? `In some frames: ${note}` : note))),
  ].filter(Boolean);
  const problem = preview.error || failed?.message;
  const waits = isBusy || isListing;
  const rough = picture?.id === after?.id && mode !== "before" && preview.rough;
  const hint = [
    answer?.frames > 1 && (isOfAllFrames ? "Of all frames." : "Of this frame."),
    answer?.hasPlaces && "Click a row or an object to find the other.",
  ];
  const channel = picture && channelOf(groundOf(picture));
  const alone = Number.isInteger(channel) && `Channel ${groundOf(picture).channels[channel]}`;
  const outlined = picture && isOutlined(picture) ? `, on ${picture.under.kind}` : "";
  return html`
    <section class="stage" aria-label="Preview" aria-busy=${isBusy}>
      <div class="bar">
        <div class="segments">${Object.entries(MODES).map(
          ([name, title]) => html`
          <button aria-pressed=${mode === name} onClick=${() => set({ mode: name })}>${title}</button>`,
        )}
        </div>
        ${picture?.under && toggle("Outlines", isOutlined(picture), { outlines: !isOutlined(picture) })}
        ${files.length > 1 && toggle("Other files", view().strip, { strip: !view().strip })}
        <span class="gap" />
        <div class="zoom">
          <button class="icon" aria-label="Zoom out" onClick=${each((viewer) => viewer.map.zoomOut())}>−</button>
          <output aria-label="Zoom">${+(100 * 2 ** zoom).toFixed(zoom < -3 ? 1 : 0)}%</output>
          <button class="icon" aria-label="Zoom in" onClick=${each((viewer) => viewer.map.zoomIn())}>+</button>
          <button class="quiet" onClick=${each((viewer) => viewer.fit())}>Fit</button>
          <button class="quiet" onClick=${each((viewer) => viewer.map.setZoom(0))}>1:1</button>
        </div>
      </div>
      <div class=${isBusy && !rough ? "panes stale" : "panes"}>
        ${mode === "both" && pane("other", before, "Before")}
        ${pane("main", picture, [labelOf(), alone].filter(Boolean).join(", "), { rough, onBox: isCropping && before && onBox })}
        ${!picture && html`<div class="pane middle">${!waits && (problem ? html`<${Problem} text=${problem} />` : html`<p class="empty">${whyEmpty(answer ?? {})}</p>`)}</div>`}
        <div class="messages">${messages.map((text) => html`<p><${Prose} text=${sentence(text)} /></p>`)}</div>
      </div>
      <div class="facts">
        <span class="name file" title=${answer?.name}>${answer?.name}</span>
        <span class="name caption">${picture?.caption}</span>
        <span class="gap name">${picture && !rough && `${picture.width} × ${picture.height}, ${picture.kind}${outlined}`}</span>
        <${Sample} point=${point} />
      </div>
      <div class="display">
        ${picture && html`<${Contrast} picture=${groundOf(picture)} />`}
        <${Choices} answer=${answer} picture=${picture && groundOf(picture)} onChange=${marking.clear} />
      </div>
      ${view().strip && files.length > 1 && html`<${Strip} files=${files} file=${file} asked=${preview.asked} isWaiting=${waits} />`}
      ${table && html`<${Table} table=${table} source="preview" isStale=${isBusy} hint=${hint.filter(Boolean).join(" ")} chosen=${marking.chosen} onChoose=${marking.choose} />`}
    </section>`;
}
