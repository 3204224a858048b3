// The pipeline as words: to type, to copy, to save and to open.

import { Problem } from "./parts.js";
import { adopt, set, state } from "./store.js";
import { html, useEffect, useRef, useState } from "./vendor/preact.js";

export function Line({ line }) {
  const { typed } = state;
  const setTyped = (text) => set({ typed: text });
  const [problem, setProblem] = useState("");
  function forget() {
    setTyped(null);
    setProblem("");
  }
  useEffect(() => setProblem(""), [typed === null]);
  function onKeyDown(event) {
    if (event.key === "Escape") forget();
    if (event.key !== "Enter" || event.shiftKey) return;
    event.preventDefault();
    if (typed !== null) adopt(typed, true).then(forget, (error) => setProblem(error.message));
  }
  return html`
    <footer>
      <${Problem} text=${problem} id="line-problem" />
      <label class="row">
        <code>impro</code>
        <textarea aria-label="Command line" rows="1" spellcheck=${false} aria-invalid=${!!problem} aria-describedby="line-problem"
          value=${typed ?? line} onInput=${(event) => setTyped(event.target.value)} onKeyDown=${onKeyDown} />
        <span class="note">${typed !== null && "Enter applies it, Esc drops it"}</span>
      </label>
    </footer>`;
}

export function Sharing({ spelt }) {
  const picker = useRef(/** @type {HTMLInputElement | null} */ (null));
  const [told, tell] = useState({ text: "", isProblem: false });
  useEffect(() => {
    const timer = setTimeout(
      () => told.text && tell({ text: "", isProblem: false }),
      told.isProblem ? 12000 : 1500,
    );
    return () => clearTimeout(timer);
  }, [told]);
  const fail = (prefix) => (error) =>
    tell({ text: `${prefix}: ${error.message}`, isProblem: true });
  const copy = (text) =>
    navigator.clipboard
      .writeText(text)
      .then(() => tell({ text: "Copied", isProblem: false }), fail("Not copied"));

  async function open({ target }) {
    const [file] = target.files;
    await file
      ?.text()
      .then((text) => adopt(text))
      .catch(fail(file.name));
    target.value = "";
  }

  function save() {
    const href = `data:text/plain;charset=utf-8,${encodeURIComponent(spelt.recipe)}`;
    Object.assign(document.createElement("a"), { href, download: "recipe.impro" }).click();
  }

  return html`
    <span class="rule" />
    <button class="quiet" onClick=${() => picker.current?.click()}>Open recipe</button>
    <input type="file" hidden ref=${picker} onChange=${open} />
    <button class="quiet" disabled=${!spelt} onClick=${save}>Save recipe</button>
    <span class="rule" />
    <button class="quiet" disabled=${!spelt} onClick=${() => copy(spelt.command)}>Copy command</button>
    <button class="quiet" disabled=${!spelt} onClick=${() => copy(spelt.python)}>Copy Python</button>
    ${told.text && html`<div class=${told.isProblem ? "toast problem" : "toast"} role="status">${told.text}</div>`}`;
}
