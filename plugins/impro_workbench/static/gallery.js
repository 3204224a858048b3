// The files that the pipeline reads, as thumbnails.

import { address } from "./api.js";
import { Panel } from "./panels.js";
import { clamp, counted, once, Prose, sentence, Thumbnail, useWindow } from "./parts.js";
import { openFolder, set } from "./store.js";
import { html, useEffect, useLayoutEffect, useState } from "./vendor/preact.js";

const [COLUMN, ROW] = [96, 104]; // the least width of a file's cell, and its height
const FOLDER_TITLES = new Map([
  ["..", "↑ Up"],
  [".", "Working folder"],
]);

export function Gallery({ listing, file, read }) {
  const { files = [], folders = [], problem = listing.error } = listing.value ?? {};
  const [width, setWidth] = useState(0);
  const columns = Math.max(Math.floor(width / COLUMN), 1);
  const view = useWindow(Math.ceil(files.length / columns), ROW);
  useLayoutEffect(() => {
    const list = /** @type {HTMLElement} */ (view.ref.current);
    const observer = new ResizeObserver(() => setWidth(list.offsetWidth));
    observer.observe(list);
    return () => observer.disconnect();
  }, []);
  const choose = (chosen) => set({ file: chosen.id, frame: 0, item: 0 });
  const place = files.indexOf(file);
  useEffect(() => {
    const list = view.ref.current;
    if (!list) return;
    const top = Math.floor(place / columns) * ROW;
    list.scrollTop = Math.min(Math.max(list.scrollTop, top + ROW + 8 - list.clientHeight), top);
  }, [place, file?.id, columns, width > 0]);

  function onKeyDown(event) {
    const across = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity };
    const by = { ...across, ArrowUp: -columns, ArrowDown: columns }[event.key];
    if (!by || !file) return;
    event.preventDefault();
    choose(files[clamp(place + by, 0, files.length - 1)]);
  }

  function enter(path) {
    if (read >= 0) openFolder(read, path);
    view.ref.current?.focus(); // the folder's button is about to go
  }

  const leftOut = files.filter((each) => each.isLeftOut).length;
  function whyEmpty() {
    if (read < 0) return "These steps read no files.";
    return listing.isBusy ? "Looking for pictures…" : sentence(problem);
  }
  return html`
    <${Panel} name="gallery" title="Files" side="left" size=${innerWidth < 1200 ? 136 : 216} least=${124}
      count=${files.length ? files.length.toLocaleString("en") : ""} isBusy=${listing.isBusy}>
      ${
        folders.length > 0 &&
        html`
        <div class="folders">${folders.map(
          ([name, path]) => html`
          <button class="quiet" title=${path} onClick=${once(() => enter(path))}>${FOLDER_TITLES.get(name) ?? `${name}/`}</button>`,
        )}
        </div>`
      }
      ${!files.length && html`<p class="empty"><${Prose} text=${whyEmpty()} /></p>`}
      <div class="files" role="listbox" aria-label="Files" tabindex="0" aria-activedescendant=${file?.id}
        ref=${view.ref} onScroll=${view.onScroll} onKeyDown=${onKeyDown}>
        <div style=${view.above} />
        <div class="grid" style=${{ gridTemplateColumns: `repeat(${columns}, 1fr)` }}>
          ${files.slice(view.first * columns, view.last * columns).map(
            (each) => html`
            <div key=${each.id} id=${each.id} role="option" aria-selected=${each === file} title=${each.name}
              class=${each.isLeftOut ? "left-out" : ""} onClick=${() => choose(each)}>
              <${Thumbnail} source=${address("thumbnail", { id: each.id })} key=${each.stamp} />
              <span class="name">${each.name.split("/").at(-1)}</span>
            </div>`,
          )}
        </div>
        <div style=${view.below} />
      </div>
      ${leftOut > 0 && html`<p class="note">A run leaves out the ${counted(leftOut, "file")} in italics: films, PDFs and raw twins. To take them, give <code>read</code> a path such as <code>scans/*.pdf</code>.</p>`}
    <//>`;
}
