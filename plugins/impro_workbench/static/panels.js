// A panel at a side of the page, which can be resized and folded.

import { clamp } from "./parts.js";
import { set, state } from "./store.js";
import { html, useRef } from "./vendor/preact.js";

const KEY_STEP = 24; // pixels
// For each side: the keys that widen and narrow a panel there, and its signs for fold and unfold.
const SIDES = {
  left: { keys: { ArrowRight: 1, ArrowLeft: -1 }, signs: "«»" },
  right: { keys: { ArrowLeft: 1, ArrowRight: -1 }, signs: "»«" },
  bottom: { keys: { ArrowUp: 1, ArrowDown: -1 }, signs: "▾▴" },
};

/** @param {string} name @param {{size?: number, isFolded?: boolean}} changes */
export const setPanel = (name, changes) =>
  set({ panels: { ...state.panels, [name]: { ...state.panels[name], ...changes } } });

/**
 * A child of a flex box, which takes its room from the others down to their least size.
 * `name` is its class and its key in `state.panels`; `side` is left, right or bottom; `size` and
 * `least` are in pixels; `count` follows the title, and `tools` stand beside it.
 */
export function Panel({ name, title, side, size, least, count, tools, isBusy, children }) {
  const ref = useRef(/** @type {any} */ (null));
  const { size: chosen = size, isFolded = false } = state.panels[name] ?? {};
  const { keys, signs } = SIDES[side];
  const isFlat = side === "bottom";
  const measure = (element) => (isFlat ? element.offsetHeight : element.offsetWidth);
  const fold = () => setPanel(name, { isFolded: !isFolded });

  /** The largest size that the neighbours which stretch leave room for. */
  function findMost() {
    const spare = [...ref.current.parentElement.children].map((other) => {
      const { flexGrow, minHeight, minWidth } = getComputedStyle(other);
      return +flexGrow && measure(other) - (Number.parseFloat(isFlat ? minHeight : minWidth) || 0);
    });
    return spare.reduce((sum, each) => sum + each, measure(ref.current));
  }
  const resize = (wanted, most = findMost()) =>
    setPanel(name, { size: Math.round(clamp(wanted, least, most)) });

  function onPointerDown(event) {
    if (event.button) return;
    const grip = event.currentTarget;
    const along = ({ clientX, clientY }) => ({ left: clientX, right: -clientX })[side] ?? -clientY;
    const [offset, most] = [measure(ref.current) - along(event), findMost()];
    event.preventDefault();
    grip.setPointerCapture(event.pointerId);
    grip.onpointermove = (moved) => resize(offset + along(moved), most);
    grip.onlostpointercapture = () => Object.assign(grip, { onpointermove: null });
  }

  function onKeyDown(event) {
    const by = { ...keys, Home: -Infinity, End: Infinity }[event.key];
    if (!by) return;
    event.preventDefault();
    resize(measure(ref.current) + by * KEY_STEP);
  }

  const style = isFolded ? "" : `flex-basis: ${chosen}px; --least: ${least}px`;
  const action = `${isFolded ? "Unfold" : "Fold"} ${title}`;
  return html`
    <aside ref=${ref} class=${`panel ${side} ${name} ${isFolded ? "folded" : ""}`} style=${style} aria-label=${title} aria-busy=${isBusy}>
      <div class="panel-head">
        <h2>${title} <small>${count}</small></h2>
        ${!isFolded && tools}
        <button key="fold" class="icon" aria-label=${action} title=${action} aria-expanded=${!isFolded} onClick=${fold}>${signs[+isFolded]}</button>
      </div>
      <div class="panel-body" hidden=${isFolded}>${children}</div>
      <div class="grip" role="separator" tabindex="0" hidden=${isFolded} aria-label=${`Resize ${title}`} aria-orientation=${isFlat ? "horizontal" : "vertical"}
        aria-valuemin=${least} aria-valuenow=${chosen} aria-valuemax=${isFlat ? innerHeight : innerWidth}
        onPointerDown=${onPointerDown} onKeyDown=${onKeyDown} onDblClick=${() => resize(size)} />
    </aside>`;
}
