// The files that the pipeline reads, as thumbnails.

import { address } from "./api.js";
import { counted, Prose, sentence, useWindow } from "./parts.js";
import { fill, set } from "./store.js";
import { html, useEffect, useRef, useState } from "./vendor/preact.js";

const [COLUMNS, ROW] = [2, 104];
const KEYS = {
  ArrowLeft: -1,
  ArrowRight: 1,
  ArrowUp: -COLUMNS,
  ArrowDown: COLUMNS,
  Home: -Infinity,
  End: Infinity,
};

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

export function Gallery({ listing, file, read, epoch }) {
  const { files = [], folders = [], problem = listing.error } = listing.value ?? {};
  const view = useWindow(Math.ceil(files.length / COLUMNS), ROW);
  const choose = (chosen) => set({ file: chosen.id, frame: 0, item: 0 });
  const place = files.indexOf(file);
  useEffect(() => {
    const [list, top] = [view.ref.current, Math.floor(place / COLUMNS) * ROW];
    if (list)
      list.scrollTop = Math.min(Math.max(list.scrollTop, top + ROW + 8 - list.clientHeight), top);
  }, [place, file?.id]);

  function onKeyDown(event) {
    if (!(event.key in KEYS) || !file) return;
    event.preventDefault();
    choose(files[Math.max(Math.min(place + KEYS[event.key], files.length - 1), 0)]);
  }

  const leftOut = files.filter((each) => each.isLeftOut).length;
  const empty =
    read < 0
      ? "These steps read no files."
      : listing.isBusy
        ? "Looking for pictures…"
        : sentence(problem);
  return html`
    <aside class="gallery" aria-label="Files" aria-busy=${listing.isBusy}>
      <h2>Files <small>${files.length ? files.length.toLocaleString("en") : ""}</small></h2>
      ${
        folders.length > 0 &&
        html`
        <div class="folders">${folders.map(
          ([name, path]) => html`
          <button class="quiet" title=${path} onClick=${() => fill(read, { path: [path] })}>${name === ".." ? "↑ Up" : `${name}/`}</button>`,
        )}
        </div>`
      }
      ${!files.length && html`<p class="empty"><${Prose} text=${empty} /></p>`}
      <div class="files" role="listbox" aria-label="Files" tabindex="0" aria-activedescendant=${file?.id}
        ref=${view.ref} onScroll=${view.onScroll} onKeyDown=${onKeyDown}>
        <div style=${view.above} />
        <div class="grid">
          ${files.slice(view.first * COLUMNS, view.last * COLUMNS).map(
            (each) => html`
            <div key=${each.id} id=${each.id} role="option" aria-selected=${each === file} title=${each.name}
              class=${each.isLeftOut ? "left-out" : ""} onClick=${() => choose(each)}>
              <${Thumbnail} source=${address("thumbnail", { id: each.id })} key=${epoch} />
              <span class="name">${each.name.split("/").at(-1)}</span>
            </div>`,
          )}
        </div>
        <div style=${view.below} />
      </div>
      ${leftOut > 0 && html`<p class="note">A run leaves out the ${counted(leftOut, "file")} in italics. Name films, documents and raw twins in <code>read</code>.</p>`}
    </aside>`;
}
