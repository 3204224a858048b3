// A photo with its faces boxed and named, and the face that is chosen.

import { address, useAnswer } from "./api.js";
import { NameForm } from "./face-lists.js";
import { Note } from "./face-status.js";
import { counted, Problem } from "./parts.js";
import { html, useLayoutEffect, useRef, useState } from "./vendor/preact.js";

const percent = (share) => `${share * 100}%`;

/** The photo, as large as fits, with a button on each face. */
function Boxes({ photo, marked, onChoose }) {
  const [aspect, setAspect] = useState(0);
  const onLoad = ({ target }) => setAspect(target.naturalWidth / target.naturalHeight);
  const draw = (item) => {
    const [left, top, width, height] = item.box.map(percent);
    const name = item.person ?? (photo.problem ? "?" : "unknown");
    return html`
      <button key=${item.face} class=${`face-box ${item.person ? "known" : ""} ${item.box[1] + item.box[3] > 0.94 ? "low" : ""}`}
        style=${{ left, top, width, height }} title=${name} aria-pressed=${item.face === marked}
        onClick=${(event) => onChoose(item, event.currentTarget)}><span>${name}</span></button>`;
  };
  return html`
    <div class="framed" style=${{ aspectRatio: String(aspect || 1), width: `min(100cqw, ${100 * (aspect || 1)}cqh)` }}>
      <img src=${address("face_photo", { id: photo.id })} alt=${photo.file} onLoad=${onLoad} />
      ${aspect > 0 && photo.faces.map(draw)}
    </div>`;
}

/** Who a face is, and the ways to say otherwise. `source` is the photo that it is in. */
function Chosen({ item, source, actions, onDone }) {
  const { person, picture } = item;
  let told = html`<span>The library does not know this face.</span>`;
  if (picture) told = html`Stored as <b>${person}</b>.`;
  else if (person) told = html`Recognised as <b>${person}</b>, and not stored.`;
  async function give(name) {
    const isDone =
      (picture && name === person) || (await actions.getChanges().name(name, [item], source));
    if (isDone) onDone();
    return isDone;
  }
  const remove = () => actions.getChanges().remove(item).then(onDone);
  return html`
    <p>${told}</p>
    <${NameForm} label="Name of this face" verb=${(name) => (person && name !== person ? "Correct" : "Name")}
      onName=${give} onCancel=${onDone}>
      ${picture && html`<button type="button" title="Remove this picture from the library" onClick=${remove}>Remove</button>`}
      ${person && !picture && html`<button type="button" title=${`Store this face as ${person}`} onClick=${() => give(person)}>Confirm</button>`}
    <//>`;
}

export function Photo({ file, read, choice, lists, view, actions }) {
  const { library, search } = actions;
  // A stored picture whose photo is not among the files is shown by itself.
  const stored =
    choice && !choice.hasPhoto
      ? lists?.people
          .flatMap((person) => person.stored)
          .find(({ picture }) => picture === choice.picture)
      : null;
  const frame = choice?.frame ?? 0;
  const isWanted = file && read && !stored && view?.stamp;
  const body = isWanted ? { library, search, read, file: file.name, frame } : null;
  const answer = useAnswer("open_photo", body, view?.stamp);
  const place = JSON.stringify([read, file?.id, frame, library]);
  const answered = useRef("");
  if (!answer.isBusy) answered.current = place;
  const photo = isWanted && answered.current === place ? answer.value : null;
  const item = stored ?? photo?.faces.find(({ face }) => face === choice?.face);

  // The name's field takes the focus when it is asked for, and gives it back afterwards.
  const editor = useRef(/** @type {HTMLElement | null} */ (null));
  const asking = useRef({ from: /** @type {HTMLElement | null} */ (null), isOpen: false }).current;
  const [, redraw] = useState({});
  function ask(from) {
    Object.assign(asking, { from, isOpen: true });
    redraw({});
  }
  useLayoutEffect(() => {
    const onAsked = (event) => ask(event.detail);
    window.addEventListener("nameface", onAsked);
    return () => window.removeEventListener("nameface", onAsked);
  }, []);
  useLayoutEffect(() => {
    const field = editor.current?.querySelector("input");
    if (!field || !asking.isOpen) return;
    asking.isOpen = false;
    field.focus();
  });
  function onDone() {
    if (
      document.activeElement !== document.body &&
      !editor.current?.contains(document.activeElement)
    )
      return;
    const list = /** @type {HTMLElement | null} */ (document.querySelector(".face-lists .scroll"));
    (asking.from?.isConnected ? asking.from : list)?.focus();
  }
  function onChoose(face, box) {
    actions.choose(face);
    ask(box);
  }

  function show() {
    if (stored)
      return html`<img class="stored" alt=${`A stored picture of ${stored.person}`}
        src=${address("stored_face", { library, id: stored.picture })} />`;
    if (photo)
      return html`<${Boxes} key=${photo.id} photo=${photo} marked=${item?.face} onChoose=${onChoose} />`;
    if (!isWanted) return !file && html`<p class="empty">Choose a photo among the files.</p>`;
    return answer.isBusy
      ? html`<p class="empty">Opening…</p>`
      : html`<${Problem} text=${answer.error} />`;
  }
  const title = stored
    ? "A stored picture"
    : `${file?.name ?? ""}${frame ? `, frame ${frame}` : ""}`;
  return html`
    <div class=${`face-photo ${photo && photo.version !== view.version ? "outdated" : ""}`} role="region" aria-label="Photo" aria-busy=${answer.isBusy}>
      <div class="bar">
        <h2 class="name gap" title=${title}>${title}</h2>
        <span class="note">${photo && counted(photo.faces.length, "face")}</span>
      </div>
      <div class="well">${show()}</div>
      <div class="chosen" ref=${editor}>
        ${item && html`<${Chosen} key=${item.face ?? item.picture} item=${item} source=${photo?.id ?? null} actions=${actions} onDone=${onDone} />`}
        ${!item && photo?.faces.length > 0 && html`<p class="note">Choose a face to name it, or to correct its name.</p>`}
        <${Problem} text=${photo?.problem} />
        ${photo?.notes.map((text) => html`<${Note} text=${text} />`)}
      </div>
    </div>`;
}
