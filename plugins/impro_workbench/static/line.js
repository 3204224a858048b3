// The pipeline as words: to type, to copy, to save and to open.

import { adopt } from "./adopting.js";
import { call } from "./api.js";
import { Problem, Prose } from "./parts.js";
import { set, state } from "./store.js";
import { html, useEffect, useLayoutEffect, useRef, useState } from "./vendor/preact.js";

const SILENT = { text: "", isProblem: false };

export function Line({ line }) {
  const { typed } = state;
  const field = useRef(/** @type {HTMLTextAreaElement | null} */ (null));
  const [refused, setRefused] = useState({ text: "", problem: "" });
  const [applied, setApplied] = useState({ cards: state.cards, notes: [] });
  const problem = typed === refused.text ? refused.problem : "";
  const notes = applied.cards === state.cards && typed === null ? applied.notes : [];
  useLayoutEffect(() => fitHeight(field.current), [typed ?? line]);
  useEffect(() => {
    const fit = () => fitHeight(field.current);
    window.addEventListener("resize", fit);
    return () => window.removeEventListener("resize", fit);
  }, []);

  async function apply(text) {
    try {
      const parsed = await call("parse_line", { text });
      if (state.typed !== text) return; // the typing has gone on
      adopt(parsed, true);
      setApplied({ cards: state.cards, notes: parsed.notes });
    } catch (error) {
      setRefused({ text, problem: /** @type {Error} */ (error).message });
    }
  }

  function onKeyDown(event) {
    if (event.isComposing) return;
    if (event.key === "Escape") set({ typed: null });
    if (event.key !== "Enter" || event.shiftKey) return;
    event.preventDefault();
    if (state.typed !== null) apply(state.typed);
  }

  return html`
    <footer>
      <${Problem} text=${problem} id="line-problem" />
      ${notes.length > 0 && html`<p class="note" role="status"><${Prose} text=${notes.join(" ")} /></p>`}
      <label class="row">
        <code>impro</code>
        <textarea ref=${field} aria-label="Command line" rows="1" spellcheck=${false} aria-invalid=${!!problem} aria-describedby="line-problem"
          value=${typed ?? line} onInput=${(event) => set({ typed: event.target.value })} onKeyDown=${onKeyDown} />
        <span class="note">${typed !== null && "Enter applies it, Esc drops it"}</span>
      </label>
    </footer>`;
}

/** Firefox has no `field-sizing`. @param {HTMLTextAreaElement | null} field */
function fitHeight(field) {
  if (!field) return;
  field.style.height = "auto";
  field.style.height = `${field.scrollHeight + field.offsetHeight - field.clientHeight}px`;
}

/** @param {File} file */
async function toBase64(file) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

export function Sharing({ spelt }) {
  const picker = useRef(/** @type {HTMLInputElement | null} */ (null));
  const [told, tell] = useState(SILENT);
  useEffect(() => {
    const timer = setTimeout(() => tell(SILENT), told.text === "Copied" ? 1500 : 12000);
    return () => clearTimeout(timer);
  }, [told]);
  const fail = (prefix) => (error) =>
    tell({ text: `${prefix}: ${error.message}`, isProblem: true });
  const copy = (text) =>
    navigator.clipboard
      .writeText(text)
      .then(() => tell({ text: "Copied", isProblem: false }), fail("Not copied"));

  /** @param {File} file */
  async function open(file) {
    if (file.size > 2 ** 20) throw new Error(`${file.name} is too large to be a recipe`);
    const parsed = await call("open_recipe", { name: file.name, content: await toBase64(file) });
    adopt(parsed);
    tell({ text: parsed.notes.join(" "), isProblem: false });
  }

  async function onPick({ target }) {
    if (target.files.length) await open(target.files[0]).catch(fail("Not opened"));
    target.value = "";
  }

  async function save() {
    const recipe = await call("spell_recipe", { cards: state.cards, options: state.options });
    const href = `data:text/plain;charset=utf-8,${encodeURIComponent(recipe)}`;
    Object.assign(document.createElement("a"), { href, download: "recipe.impro" }).click();
  }

  return html`
    <span class="rule" />
    <button class="quiet" aria-label="Open recipe" title="Open a recipe" onClick=${() => picker.current?.click()}>Open<span class="if-wide"> recipe</span></button>
    <input type="file" hidden ref=${picker} onChange=${onPick} />
    <button class="quiet" disabled=${!spelt} onClick=${() => save().catch(fail("Not saved"))}>Save recipe</button>
    <span class="rule" />
    <button class="quiet" disabled=${!spelt} onClick=${() => copy(spelt.command)}>Copy command</button>
    <button class="quiet" aria-label="Copy Python" title="Copy as Python" disabled=${!spelt} onClick=${() => copy(spelt.python)}><span class="if-wide">Copy </span>Python</button>
    ${told.text && html`<div class=${told.isProblem ? "toast problem" : "toast"} role="status"><${Prose} text=${told.text} /></div>`}`;
}
