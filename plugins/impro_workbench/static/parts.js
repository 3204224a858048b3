// Small pieces that several panels use.

import { html, useEffect, useLayoutEffect, useRef, useState } from "./vendor/preact.js";

export const clamp = (value, least, most) => Math.max(Math.min(value, most), least);
export const counted = (count, noun, plural = `${noun}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;
export const short = (value) =>
  Number.isInteger(value) || Math.abs(value) >= 1e5
    ? String(Math.round(value))
    : String(+value.toPrecision(5));
export const sentence = (text) =>
  text.replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1));

/** How far a key moves in a list, if it does. @param {KeyboardEvent} event */
export const stepOf = (event) => ({ ArrowUp: -1, ArrowDown: 1 })[event.key] ?? 0;

// The first click of a double one may put something else under the pointer.
let isSpent = false;
for (const type of ["mousedown", "click"])
  globalThis.addEventListener?.(
    type,
    (event) => {
      if (/** @type {MouseEvent} */ (event).detail < 2) isSpent = false;
      if (!isSpent) return;
      event.preventDefault();
      event.stopPropagation();
    },
    true,
  );

/** A handler of clicks, after which the rest of a double click does nothing anywhere. */
export const once = (action) => () => {
  isSpent = true;
  action();
};

/** Text in which `this` is code. */
export const Prose = ({ text }) =>
  text.split("`").map((part, n) => (n % 2 ? html`<code>${part}</code>` : part));

export const Problem = ({ text, id }) =>
  text && html`<p class="problem" role="alert" id=${id}><${Prose} text=${text} /></p>`;

// Two at a time, so that previews always find a free connection.
const lanes = [Promise.resolve(), Promise.resolve()];
let next = 0;

export function Thumbnail({ source, alt = "" }) {
  const ref = useRef(/** @type {HTMLImageElement | null} */ (null));
  const [hasFailed, setFailed] = useState(false);
  useEffect(() => {
    const lane = next++ % lanes.length;
    lanes[lane] = lanes[lane].then(async () => {
      if (!ref.current?.isConnected) return;
      ref.current.src = source;
      await ref.current.decode().catch(() => setFailed(true));
    });
  }, [source]);
  return html`<span class="thumbnail">${hasFailed ? "Cannot be read" : html`<img ref=${ref} alt=${alt} />`}</span>`;
}

/** Which rows of a long list are near enough to be drawn, and how much room the others take. */
export function useWindow(count, height) {
  const ref = useRef(/** @type {HTMLElement | null} */ (null));
  const [top, setTop] = useState(0);
  useLayoutEffect(() => setTop(ref.current?.scrollTop ?? 0), [count]);
  const first = Math.max(Math.min(Math.floor(top / height), count) - 1, 0);
  const last = Math.min(first + Math.ceil(window.innerHeight / height) + 2, count);
  const room = (rows) => ({ height: `${rows * height}px` });
  const onScroll = (event) => setTop(event.currentTarget.scrollTop);
  return { ref, onScroll, first, last, above: room(first), below: room(count - last) };
}

export function Progress({ status, onCancel }) {
  const { done, total } = status;
  return html`
    <div class="progress" role="status">
      ${done < total ? html`<progress value=${done} max=${total} />` : html`<progress />`}
      <span>${total ? `${done.toLocaleString("en")} of ${counted(total, "file")}` : "Starting"}</span>
      <button onClick=${onCancel}>Cancel</button>
    </div>`;
}

/** The files that failed, by name, and the notes. */
export const Outcome = ({ status }) => html`
  <${Problem} text=${status.error} />
  ${
    status.failures?.length > 0 &&
    html`
    <h3>${counted(status.failures.length, "failure")}</h3>
    <ul class="lines failures">${status.failures.map((text) => html`<li>${text}</li>`)}</ul>`
  }
  ${status.notes?.map((text) => html`<p class="note"><${Prose} text=${sentence(text)} /></p>`)}`;
