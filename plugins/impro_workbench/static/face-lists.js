// The lists of the Faces tab: unnamed faces, people, and eigenfaces.

import { address, useAnswer } from "./api.js";
import { clamp, counted, Problem } from "./parts.js";
import { html, useLayoutEffect, useRef, useState } from "./vendor/preact.js";

const [FIRST_FACES, FIRST_BLOCKS] = [24, 20];

const idOf = (item) => item.face ?? item.picture;
export const normalName = (text) => text.trim().normalize();

/** The first of many items, and a button for more. */
function useSome(items, atFirst, noun) {
  const [count, setCount] = useState(atFirst);
  const rest = items.length - count;
  function onClick({ currentTarget }) {
    const before = currentTarget.previousElementSibling;
    if (rest <= count * 3) (before.querySelector("[tabindex], input, button") ?? before).focus();
    setCount(count * 4);
  }
  const more =
    rest > 0 &&
    html`<button class="more" onClick=${onClick}>${counted(rest, `more ${noun}`)}</button>`;
  return { some: items.slice(0, count), more };
}

/** When the block that has the focus goes, give the focus to the one that takes its place. */
function useKeptFocus() {
  const ref = useRef(/** @type {HTMLElement | null} */ (null));
  const listBlocks = () => [...(ref.current?.querySelectorAll(".person") ?? [])];
  const place = listBlocks().findIndex((block) => block.contains(document.activeElement));
  useLayoutEffect(() => {
    if (place < 0 || document.activeElement !== document.body) return;
    const blocks = listBlocks();
    const next = blocks[Math.min(place, blocks.length - 1)]?.querySelector(
      "input, button, [tabindex]",
    );
    /** @type {HTMLElement | null | undefined} */ (next ?? ref.current?.parentElement)?.focus();
  });
  return ref;
}

/** Faces as one stop for Tab. Arrows choose one, Enter goes to its name, and Delete removes it. */
function Strip({ label, items, marked, actions, removal = "", onRemove = null }) {
  const { some, more } = useSome(items, FIRST_FACES, "face");
  const place = some.findIndex((item) => idOf(item) === marked);
  const prefix = useRef(`strip-${Math.random()}`).current;

  function onKeyDown(event) {
    const tiles = [...event.currentTarget.children];
    const across = tiles.filter((tile) => tile.offsetTop === tiles[0].offsetTop).length;
    const moves = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across };
    const step = { ...moves, Home: -Infinity, End: Infinity, " ": 0 }[event.key];
    if (step !== undefined) {
      const to = place < 0 && Number.isFinite(step) ? 0 : clamp(place + step, 0, some.length - 1);
      actions.choose(some[to]);
      tiles[to].scrollIntoView({ block: "nearest" });
    } else if (event.key === "Enter") {
      actions.choose(some[Math.max(place, 0)]);
      window.dispatchEvent(new CustomEvent("nameface", { detail: event.currentTarget }));
    } else if (["Delete", "Backspace"].includes(event.key) && onRemove && place >= 0) {
      if (event.repeat) return;
      /** @type {any} */ (onRemove)(some[place]);
      const next = some[place + 1] ?? some[place - 1];
      if (next) actions.choose(next);
    } else return;
    event.preventDefault();
  }

  const draw = (item, index) => {
    const source = item.face
      ? address("face", { search: actions.search, id: item.face })
      : address("stored_face", { library: actions.library, id: item.picture });
    const name = item.file ?? `Stored picture ${index + 1}`;
    function remove(event) {
      event.stopPropagation();
      if (event.detail < 2) /** @type {any} */ (onRemove)(item); // a second click would hit the next
    }
    return html`
      <div key=${idOf(item)} id=${`${prefix}-${index}`} class="face" role="option" aria-selected=${index === place}
        aria-label=${name} title=${name} onClick=${() => actions.choose(item)}>
        <img loading="lazy" alt="" src=${source} />
        ${onRemove && html`<span class="remove" title=${`${removal} (Delete)`} onClick=${remove}>×</span>`}
      </div>`;
  };
  return html`
    <div class="strip" role="listbox" aria-label=${label} tabindex="0" onKeyDown=${onKeyDown}
      aria-activedescendant=${place < 0 ? null : `${prefix}-${place}`}>${some.map(draw)}</div>
    ${more}`;
}

/** A field for a name. `verb` gives its button's word for a name, and `onName` whether it was taken. */
export function NameForm({ label, start = "", verb, onName, onCancel = null, children = null }) {
  const [typed, setTyped] = useState(start);
  const isSending = useRef(false);
  const name = normalName(typed);
  async function onSubmit(event) {
    event.preventDefault();
    if (!name || isSending.current) return;
    isSending.current = true;
    if (await onName(name)) setTyped("");
    isSending.current = false;
  }
  const onKeyDown = (event) => event.key === "Escape" && /** @type {any} */ (onCancel)?.();
  return html`
    <form class="row" onSubmit=${onSubmit} onKeyDown=${onKeyDown}>
      <input type="text" list="people-names" autocomplete="off" aria-label=${label} placeholder="Who is this?"
        value=${typed} onInput=${(event) => setTyped(event.target.value)} />
      <button class=${name ? "primary" : ""} disabled=${!name}>${verb(name)}</button>
      ${children}
    </form>`;
}

const has = (lists, name) => lists.people.some((person) => person.name === name);

export function Unnamed({ lists, marked, isWaiting, actions }) {
  const { groups, singles, hasFaces } = lists;
  const { some, more } = useSome(groups, FIRST_BLOCKS, "group");
  const ref = useKeptFocus();
  const draw = ({ id, faces }, index) => html`
    <div class="person" key=${id} role="group" aria-label=${`Group ${index + 1}`}>
      <${NameForm} label=${`Name of group ${index + 1}`} verb=${(name) => (has(lists, name) ? "Add" : "Name")}
        onName=${(name) => actions.getChanges().name(name, faces, actions.search)}>
        <span class="note">${counted(faces.length, "face")}</span>
      <//>
      <${Strip} label=${`Faces of group ${index + 1}`} items=${faces} marked=${marked} actions=${actions}
        removal="Take out of this group" onRemove=${(item) => actions.getChanges().takeOut(item)} />
    </div>`;
  function whyEmpty() {
    if (isWaiting) return "The faces come when the search is done.";
    if (!hasFaces) return "Press “Find faces”, and the faces in these files are sorted by person.";
    return "No face that was found is unnamed.";
  }
  return html`
    <div ref=${ref} class="blocks">
      ${!groups.length && !singles.length && html`<p class="empty">${whyEmpty()}</p>`}
      ${some.map(draw)}
      ${more}
      ${
        singles.length > 0 &&
        html`
        <div class="person" key="singles">
          <p><b>In no group</b> <span class="note">${counted(singles.length, "face")}. Choose one to name it.</span></p>
          <${Strip} label="Faces in no group" items=${singles} marked=${marked} actions=${actions} />
        </div>`
      }
    </div>`;
}

function Person({ person: { name, stored, seen }, lists, marked, actions }) {
  const [isRenaming, setRenaming] = useState(false);
  const ref = useRef(/** @type {HTMLElement | null} */ (null));
  const wasRenaming = useRef(false);
  useLayoutEffect(() => {
    const field = ref.current?.querySelector("input");
    field?.focus();
    field?.select();
    if (!isRenaming && wasRenaming.current) ref.current?.querySelector("button")?.focus();
    wasRenaming.current = isRenaming;
  }, [isRenaming]);

  const stop = () => setRenaming(false);
  const merges = (other) => other !== name && has(lists, other);
  const rename = (other) =>
    other === name ? stop() : actions.getChanges().rename(name, other, merges(other));
  const forget = (event) => event.detail < 2 && actions.getChanges().forget(name);
  const head = isRenaming
    ? html`
      <${NameForm} label=${`New name of ${name}`} start=${name} verb=${(other) => (merges(other) ? "Merge" : "Save")}
        onName=${rename} onCancel=${stop}>
        <button type="button" class="quiet" onClick=${stop}>Cancel</button>
      <//>`
    : html`
      <div class="row">
        <b class="name" title=${name}>${name}</b>
        <span class="note">${counted(stored.length, "picture")}</span>
        <span class="gap" />
        <button class="quiet" aria-label=${`Rename ${name}`} title="Rename, or merge into another person"
          onClick=${() => setRenaming(true)}>Rename</button>
        <button class="quiet" aria-label=${`Forget ${name}`} onClick=${forget}>Forget</button>
      </div>`;
  return html`
    <div class="person" role="group" aria-label=${name} ref=${ref}>
      ${head}
      <${Strip} label=${`Pictures of ${name}`} items=${stored} marked=${marked} actions=${actions}
        removal="Remove from the library" onRemove=${(item) => actions.getChanges().remove(item)} />
      ${
        seen.length > 0 &&
        html`
        <p class="note">Recognised in ${counted(seen.length, "more face")}</p>
        <${Strip} label=${`Recognised as ${name}`} items=${seen} marked=${marked} actions=${actions} />`
      }
    </div>`;
}

export function People({ lists, marked, actions }) {
  const { some, more } = useSome(lists.people, FIRST_BLOCKS, "name");
  const ref = useKeptFocus();
  return html`
    <div ref=${ref} class="blocks">
      ${!some.length && html`<p class="empty">Nobody is in this library. Name a group, or a face in a photo.</p>`}
      ${some.map((person) => html`<${Person} key=${person.name} person=${person} lists=${lists} marked=${marked} actions=${actions} />`)}
      ${more}
    </div>`;
}

export function Eigenfaces({ lists, version, actions }) {
  const body = lists.people.length ? { library: actions.library } : null;
  const { value, error, isBusy } = useAnswer("list_eigenfaces", body, version);
  if (!body) return html`<p class="empty">Nobody is in this library, so it has no eigenfaces.</p>`;
  const draw = (source, index) => {
    const name = index ? `Eigenface ${index}` : "The mean face";
    return html`<img src=${source} alt=${name} title=${name} />`;
  };
  return html`
    <div class="blocks">
      <p class="note">The mean face and the strongest eigenfaces. Adding pictures leaves them as they are.</p>
      <${Problem} text=${!isBusy && error} />
      <div class="strip eigenfaces">${!isBusy && value?.map(draw)}</div>
      <button class="more" onClick=${() => actions.getChanges().retrain()}>Compute them anew</button>
    </div>`;
}
