// The files that the pipeline reads, as thumbnails.

import { address } from "./api.js";
import { clamp, counted, Prose, sentence, Thumbnail, useWindow } from "./parts.js";
import { fill, set } from "./store.js";
import { html, useEffect } from "./vendor/preact.js";

const [COLUMNS, ROW] = [2, 104];
const KEYS = {
  ArrowLeft: -1,
  ArrowRight: 1,
  ArrowUp: -COLUMNS,
  ArrowDown: COLUMNS,
  Home: -Infinity,
  End: Infinity,
};

export function Gallery({ listing, file, read, epoch }) {
  const { files = [], folders = [], problem = listing.error } = listing.value ?? {};
  const view = useWindow(Math.ceil(files.length / COLUMNS), ROW);
  const choose = (chosen) => set({ file: chosen.id, frame: 0, item: 0 });
  const place = files.indexOf(file);
  useEffect(() => {
    const list = view.ref.current;
    if (!list) return;
    const top = Math.floor(place / COLUMNS) * ROW;
    list.scrollTop = Math.min(Math.max(list.scrollTop, top + ROW + 8 - list.clientHeight), top);
  }, [place, file?.id]);

  function onKeyDown(event) {
    if (!(event.key in KEYS) || !file) return;
    event.preventDefault();
    choose(files[clamp(place + KEYS[event.key], 0, files.length - 1)]);
  }

  const leftOut = files.filter((each) => each.isLeftOut).length;
  function whyEmpty() {
    if (read < 0) return "These steps read no files.";
    return listing.isBusy ? "Looking for pictures…" : sentence(problem);
  }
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
      ${!files.length && html`<p class="empty"><${Prose} text=${whyEmpty()} /></p>`}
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
