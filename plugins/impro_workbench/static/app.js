// The page as a whole.

import { useAnswer } from "./api.js";
import { Faces } from "./faces.js";
import { learn } from "./findings.js";
import { Gallery } from "./gallery.js";
import { Line, Sharing } from "./line.js";
import { setPanel } from "./panels.js";
import { usePreview } from "./preview.js";
import { RunButton } from "./run.js";
import { Stage } from "./stage.js";
import { Steps } from "./steps.js";
import { load, redo, set, state, undo, watcher } from "./store.js";
import { html, render, useLayoutEffect, useState } from "./vendor/preact.js";

const TABS = { pipeline: "Pipeline", faces: "Faces" };

function App({ examples }) {
  const [, redraw] = useState(0);
  const [epoch, setEpoch] = useState(0); // rises when files may have changed
  watcher.changed = () => redraw(state.version);

  const { cards, tab } = state;
  const read = cards.findIndex((card) => card.name === "read" && card.on);
  const words = (name) => (cards[read].values[name] ?? []).filter(Boolean);
  const paths = read < 0 ? null : { paths: words("path"), exclude: words("exclude") };
  const listing = useAnswer("list_files", paths, epoch);
  const files = listing.value?.files ?? [];
  const file = files.find((each) => each.id === state.file) ?? files[0];
  const checked = useAnswer("check", { cards, options: state.options }, epoch);
  const preview = usePreview(file, epoch);
  const [isCropping, setCropping] = useCropping(file);
  learn(checked, preview, file);
  const problems = checked.value?.problems ?? [];
  const wrong = problems.findIndex((each) => Object.keys(each).length);
  const isReady = wrong < 0 && cards.length > 0 && state.typed === null;
  const refresh = () => setEpoch((before) => before + 1);
  // Files may have changed meanwhile, and the server keeps the pictures of only a few tabs.
  useLayoutEffect(() => window.addEventListener("focus", refresh), []);

  return html`
    <header>
      <h1>IMPRO</h1>
      <nav class="segments" aria-label="View">
        ${Object.entries(TABS).map(
          ([name, title]) => html`
          <button aria-pressed=${tab === name} onClick=${() => set({ tab: name })}>${title}</button>`,
        )}
      </nav>
      <span class="gap" />
      ${
        tab === "pipeline" &&
        html`
        <button class="quiet" onClick=${undo} disabled=${!state.past.length} title="Ctrl+Z">Undo</button>
        <button class="quiet" onClick=${redo} disabled=${!state.future.length} title="Ctrl+Shift+Z">Redo</button>`
      }
      <${Sharing} spelt=${isReady && !checked.isBusy && checked.value} />
      <${RunButton} isReady=${isReady} onDone=${refresh} />
    </header>
    <main class=${tab}>
      <${Gallery} listing=${listing} file=${file} read=${read} />
      ${
        tab === "faces"
          ? html`<${Faces} file=${file} files=${files} onChange=${refresh} />`
          : html`
          <${Stage} preview=${preview} file=${file} isListing=${listing.isBusy} files=${files}
            isCropping=${isCropping} onCropped=${() => setCropping(false)} />
          <${Steps} examples=${examples} isCropping=${isCropping} setCropping=${setCropping} />`
      }
    </main>
    <${Line} line=${checked.value?.line ?? ""} />`;
}

/** Whether a box is being dragged. That ends with Esc, and with any change to what it is for. */
function useCropping(file) {
  const [isCropping, setCropping] = useState(false);
  useLayoutEffect(() => setCropping(false), [state.cards, state.selected, state.tab, file?.id]);
  useLayoutEffect(() => {
    const leave = (event) => event.key === "Escape" && setCropping(false);
    document.addEventListener("keydown", leave, true);
    return () => document.removeEventListener("keydown", leave, true);
  }, []);
  return /** @type {const} */ ([isCropping, setCropping]);
}

function goToSearch() {
  const focus = () => document.getElementById("search")?.focus();
  if (state.panels.steps?.isFolded) {
    setPanel("steps", { isFolded: false });
    requestAnimationFrame(focus);
  } else focus();
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  if (state.tab !== "pipeline" || document.querySelector("dialog[open]")) return;
  const target = /** @type {HTMLInputElement} */ (event.target);
  const takesText = target.matches("[type=text], [type=search], [type=number], textarea, select");
  // Text that is not in the steps yet has the browser's own undo.
  const isTyping = target.matches("textarea")
    ? state.typed !== null
    : target.matches("[type=search]") && target.value !== "";
  const isCommand = event.ctrlKey || event.metaKey;
  if (isCommand && event.key.toLowerCase() === "z" && !isTyping) (event.shiftKey ? redo : undo)();
  else if (isCommand && event.key === "Enter") document.getElementById("run")?.click();
  else if (isCommand || event.altKey || takesText) return;
  else if (event.key === "/") goToSearch();
  else if (event.key === "b") set({ mode: state.mode === "before" ? "after" : "before" });
  else return;
  event.preventDefault();
}

const start = await load();
document.addEventListener("keydown", onKey);
render(html`<${App} examples=${start.examples} />`, document.body);
