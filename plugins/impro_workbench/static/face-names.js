// A field for a name, whose text is kept until the library has taken it.

import { getFaces, setFaces } from "./face-view.js";
import { Problem, sentence } from "./parts.js";
import { html, useState } from "./vendor/preact.js";

const normalName = (text) => text.trim().normalize();
export const isSameName = (one, other) => one?.toLowerCase() === other?.toLowerCase();

/** What was typed under any of these keys, and why it was refused, if it was. */
export function getDraft(keys) {
  const { drafts } = getFaces();
  return keys.map((key) => drafts[key]).find(Boolean);
}

export function setDraft(keys, draft) {
  const drafts = { ...getFaces().drafts };
  for (const key of keys) {
    if (draft) drafts[key] = draft;
    else delete drafts[key];
  }
  setFaces({ drafts });
}

/**
 * `verb` gives the button's word for a name. `onName` gets the name and the field, and promises
 * the reason for a refusal, or nothing.
 */
export function NameForm({ label, keys, start = "", verb, onName, onCancel, children }) {
  const [, redraw] = useState({});
  const [sent, setSent] = useState("");
  const { text = sent || start, problem = "" } = getDraft(keys) ?? {};
  function keep(draft) {
    setDraft(keys, draft);
    redraw({});
  }
  async function onSubmit(event) {
    event.preventDefault();
    const field = event.currentTarget.querySelector("input");
    const text = field.value;
    if (!normalName(text) || sent) return;
    setSent(text);
    const problem = await onName(normalName(text), field);
    setSent("");
    keep(problem ? { text, problem } : null);
  }
  const onInput = ({ target }) => keep(target.value || start ? { text: target.value } : null);
  function onKeyDown(event) {
    if (event.key !== "Escape" || !onCancel) return;
    keep(null);
    onCancel();
  }
  const name = normalName(text);
  return html`
    <form class="row" onSubmit=${onSubmit} onKeyDown=${onKeyDown}>
      <input type="text" list="people-names" autocomplete="off" aria-label=${label} placeholder="Who is this?"
        value=${text} readOnly=${Boolean(sent)} aria-invalid=${Boolean(problem)} onInput=${onInput} />
      <button class=${name ? "primary" : ""} aria-disabled=${!name || Boolean(sent)} tabindex=${name ? 0 : -1}>
        ${sent ? "Saving…" : verb(name)}
      </button>
      ${children}
    </form>
    <${Problem} text=${sentence(problem)} />`;
}
