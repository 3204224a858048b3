// A photo with its faces boxed and named, and the face that is chosen.

import { address, useAnswer } from "./api.js";
import { isSameName, NameForm } from "./face-names.js";
import { findFace, withoutDenied } from "./face-sorting.js";
import { Note } from "./face-status.js";
import { counted, Problem } from "./parts.js";
import { html, useEffect, useLayoutEffect, useRef, useState } from "./vendor/preact.js";

const percent = (share) => `${share * 100}%`;

/** The photo, as large as fits, with a button on each face. */
function Boxes({ photo, faces, isUnsure, marked, onChoose }) {
  const [aspect, setAspect] = useState(0);
  const onLoad = ({ target }) => setAspect(target.naturalWidth / target.naturalHeight);
  const draw = (item) => {
    const [left, top, width, height] = item.box.map(percent);
    const kind = item.picture ? "known" : item.person ? "guessed" : "";
    const name = item.person
      ? `${item.person}${item.picture ? "" : "?"}`
      : isUnsure
        ? "?"
        : "unknown";
    return html`
      <button key=${item.face} class=${`face-box ${kind} ${item.box[1] + item.box[3] > 0.94 ? "low" : ""}`}
        style=${{ left, top, width, height }} title=${name} aria-pressed=${item.face === marked}
        onClick=${(event) => onChoose(item, event.currentTarget)}><span>${name}</span></button>`;
  };
  return html`
    <div class="framed" style=${{ aspectRatio: String(aspect || 1), width: `min(100cqw, ${100 * (aspect || 1)}cqh)` }}>
      <img src=${address("face_photo", { id: photo.id })} alt=${photo.file} onLoad=${onLoad} />
      ${aspect > 0 && faces.map(draw)}
    </div>`;
}

/** Who a face is, and the ways to say otherwise. `source` is the photo that it is in. */
function Chosen({ item, source, actions, onDone }) {
  const { person, picture } = item;
  let told = html`<span>The library does not know this face.</span>`;
  if (picture) told = html`Stored as <b>${person}</b>.`;
  else if (person) told = html`Probably <b>${person}</b>. This is a guess, and is not stored.`;
  function give(name) {
    onDone();
    return picture && isSameName(name, person)
      ? ""
      : actions.getChanges().name(name, [item], source);
  }
  function remove() {
    onDone();
    actions.getChanges()[picture ? "remove" : "deny"](item);
  }
  return html`
    <p>${told}</p>
    <${NameForm} label="Name of this face" keys=${[`face ${item.face ?? picture}`]} verb=${(name) => (person && !isSameName(name, person) ? "Correct" : "Name")}
      onName=${give} onCancel=${onDone}>
      ${picture && html`<button type="button" title="Remove this picture from the library" onClick=${remove}>Remove</button>`}
      ${person && !picture && html`<button type="button" title=${`Store this face as ${person}`} onClick=${() => give(person)}>Confirm</button>`}
      ${person && !picture && html`<button type="button" class="name" title="Move this face to the unnamed ones" onClick=${remove}>Not ${person}</button>`}
    <//>`;
}

export function Photo({ file, read, choice, lists, view, actions, onChange }) {
  const { library, search } = actions;
  // A stored picture whose photo is not among the files is shown by itself.
  const stored =
    choice && !choice.file
      ? lists?.people
          .flatMap((person) => person.stored)
          .find(({ picture }) => picture === choice.picture)
      : null;
  const frame = choice?.frame ?? 0;
  const name = choice ? choice.file : file?.name; // a chosen face's photo, even if it is not listed
  const isWanted = name && read && view?.stamp;
  const body = isWanted ? { library, search, read, file: name, frame } : null;
  const epoch = /** @type {any} */ ([view?.stamp, choice?.face]); // the file may have been replaced
  const answer = useAnswer("open_photo", body, epoch);
  const place = JSON.stringify([read, name, frame, library, search]);
  const answered = useRef("");
  if (!answer.isBusy) answered.current = place;
  const photo = isWanted && answered.current === place ? answer.value : null;
  const found = photo?.faces.find(({ face }) => face === choice?.face);
  const isGone = Boolean(photo && choice?.face && !found);
  const faces = isGone ? [] : (photo?.faces.map((each) => withoutDenied(each, lists)) ?? []);
  // The lists know the face before its photo has opened, so its name can be typed at once.
  const listed = !photo && choice?.face && lists && findFace(lists, choice.face);
  const item = stored ?? (found ? withoutDenied(found, lists) : listed);
  const isChanged = photo?.isChanged || (isGone && !answer.isBusy);
  useEffect(() => void (isChanged && onChange()), [isChanged, name]);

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
      return html`<${Boxes} key=${photo.id} photo=${photo} faces=${faces} isUnsure=${photo.problem || view.isUntrained} marked=${item?.face} onChoose=${onChoose} />`;
    if (!isWanted) return !name && html`<p class="empty">Choose a photo among the files.</p>`;
    return answer.isBusy
      ? html`<p class="empty">Opening…</p>`
      : html`<${Problem} text=${answer.error} />`;
  }
  const title = stored ? "A stored picture" : `${name ?? ""}${frame ? `, frame ${frame}` : ""}`;
  return html`
    <div class=${`face-photo ${photo && photo.version !== view.version ? "outdated" : ""}`} role="region" aria-label="Photo" aria-busy=${answer.isBusy}>
      <div class="bar">
        <h2 class="name gap" title=${title}>${title}</h2>
        <span class="note">${photo && !isGone && counted(faces.length, "face")}</span>
      </div>
      <div class="well">${show()}</div>
      <div class="chosen" ref=${editor}>
        ${item && html`<${Chosen} key=${item.face ?? item.picture} item=${item} source=${photo?.id ?? search} actions=${actions} onDone=${onDone} />`}
        ${isChanged && html`<p class="partial" role="status">This file has changed since the search. Press “Find faces” to search again.</p>`}
        ${!item && faces.length > 0 && html`<p class="note">Choose a face to name it, or to correct its name.</p>`}
        <${Problem} text=${photo?.problem} />
        ${photo?.notes.map((text) => html`<${Note} text=${text} />`)}
      </div>
    </div>`;
}
