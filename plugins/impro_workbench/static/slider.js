// The slider of a field that takes a number.

import { clamp } from "./parts.js";
import { findLimits, findSpan, readNumber } from "./spans.js";
import { html, useRef } from "./vendor/preact.js";

/** `wordOf` gives the word in any field of the step, and `start` is a new step's word in this one. */
export function Slider({ field, wordOf, start, picture, onInput }) {
  const word = wordOf(field.name);
  // The span is chosen anew for a typed word or another picture, but never under the hand.
  const own = useRef({ span: /** @type {any} */ (null), word, facts: "", isHeld: false }).current;
  const facts = JSON.stringify([picture?.width, picture?.height, picture?.extent, picture?.white]);
  if (!own.isHeld && (word !== own.word || facts !== own.facts))
    Object.assign(own, { span: findSpan(field, word, start, picture), word, facts });
  const { span } = own;
  if (!span) return null;

  const { stops, isPercent } = span;
  const { min, max, step } = stops ? { min: 0, max: stops.length - 1, step: 1 } : span;
  const value = word.trim().endsWith("%") === isPercent ? readNumber(word) : null;
  function toPlace(number) {
    if (number === null) return field.name.startsWith("max") ? max : min;
    return stops ? stops.findLastIndex((stop) => stop <= number) : number;
  }
  function slide({ target }) {
    const [least, most] = findLimits(field.name, span, wordOf, picture);
    const number = clamp(stops ? stops[+target.value] : +target.value, least, most);
    target.value = toPlace(number);
    own.word = `${number}${isPercent ? "%" : ""}`;
    onInput([own.word]);
  }
  function hold() {
    own.isHeld = true;
    const release = () => Object.assign(own, { isHeld: false });
    for (const type of ["pointerup", "pointercancel"])
      window.addEventListener(type, release, { once: true });
  }
  return html`
    <input type="range" aria-label=${`${field.label} slider`} aria-valuetext=${word || "not set"} class=${value === null ? "unset" : ""}
      min=${min} max=${max} step=${step} value=${toPlace(value)} onInput=${slide} onPointerDown=${hold} />`;
}
