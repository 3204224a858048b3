// The lists of the Faces tab: unnamed faces, people, and eigenfaces.

import { address, useAnswer } from "./api.js";
import { getDraft, isSameName, NameForm, setDraft } from "./face-names.js";
import { keepSteady } from "./face-sorting.js";
import { clamp, counted, Problem } from "./parts.js";
import { html, useLayoutEffect, useRef, useState } from "./vendor/preact.js";

const [FIRST_FACES, FIRST_BLOCKS] = [24, 20];
const KEY_FACES = 8;

const idOf = (item) => item.face ?? item.picture;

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
  const reach = (index) => setCount(Math.max(count, index + 1));
  return { some: items.slice(0, count), more, reach };
}

/** When the block that has the focus goes, give the focus to the one that `pick` gives, or to the list. */
function useKeptFocus(pick) {
  const ref = useRef(/** @type {HTMLElement | null} */ (null));
  const listBlocks = () => [...(ref.current?.querySelectorAll(".person") ?? [])];
  const place = listBlocks().findIndex((block) => block.contains(document.activeElement));
  useLayoutEffect(() => {
    if (place < 0 || document.activeElement !== document.body) return;
    const next = pick(listBlocks(), place)?.querySelector("input, button, [tabindex]");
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
      <div key=${idOf(item)} id=${`${prefix}-${index}`} class=${`face ${item.person && !item.picture ? "guessed" : ""}`} role="option" aria-selected=${index === place}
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

const has = (lists, name) => lists.people.some((person) => isSameName(person.name, name));

/** A typed name is kept by some of the group's faces, which another search finds again. */
const keysOf = ({ faces }) => faces.slice(0, KEY_FACES).map(({ face }) => `group ${face}`);

function focusNextField(field) {
  const fields = [...field.closest(".blocks").querySelectorAll("input")];
  const next = fields.slice(fields.indexOf(field) + 1).find((each) => !each.readOnly);
  next?.focus();
  next?.select();
}

export function Unnamed({ lists, marked, isWaiting, actions }) {
  const { singles, hasFaces } = lists;
  const steady = useRef(/** @type {any[]} */ ([]));
  const focused = document.activeElement?.closest(".person")?.getAttribute("data-group");
  const isInUse = (group) => group.id === focused || getDraft(keysOf(group));
  steady.current = keepSteady(steady.current, lists, isInUse);
  const groups = steady.current.filter(({ faces }) => faces.length);
  const { some, more, reach } = useSome(groups, FIRST_BLOCKS, "group");
  const ref = useKeptFocus((blocks, place) => blocks[Math.min(place, blocks.length - 1)]);
  function give(name, field, faces) {
    focusNextField(field);
    return actions.getChanges().name(name, faces, actions.search);
  }
  const draw = ({ id, faces }, index) => html`
    <div class="person" key=${id} data-group=${id} role="group" aria-label=${`Group ${index + 1}`}
      onInput=${() => reach(index + 1)}>
      <${NameForm} label=${`Name of group ${index + 1}`} keys=${keysOf({ faces })}
        verb=${(name) => (has(lists, name) ? "Add" : "Name")} onName=${(name, field) => give(name, field, faces)}>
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

function Person({ person: { name, stored, seen }, lists, marked, actions, heir }) {
  const keys = [`person ${name}`];
  const [isRenaming, setRenaming] = useState(Boolean(getDraft(keys)));
  const ref = useRef(/** @type {HTMLElement | null} */ (null));
  const wasRenaming = useRef(false);
  useLayoutEffect(() => {
    const field = ref.current?.querySelector("input");
    field?.focus();
    field?.select();
    if (!isRenaming && wasRenaming.current) ref.current?.querySelector("button")?.focus();
    wasRenaming.current = isRenaming;
  }, [isRenaming]);

  function stop() {
    setDraft(keys, null);
    setRenaming(false);
  }
  const merges = (other) =>
    lists.people.some((person) => person.name !== name && isSameName(person.name, other));
  function rename(other) {
    heir.current = other;
    return other === name ? stop() : actions.getChanges().rename(name, other, merges(other));
  }
  function forget(event) {
    heir.current = null;
    if (event.detail < 2) actions.getChanges().forget(name);
  }
  // A copy of a stored picture is that picture.
  const deny = (item) => actions.getChanges()[item.picture ? "remove" : "deny"](item);
  const head = isRenaming
    ? html`
      <${NameForm} label=${`New name of ${name}`} keys=${keys} start=${name} verb=${(other) => (merges(other) ? "Merge" : "Save")}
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
        <p class="note">Probably also in ${counted(seen.length, "more face")}</p>
        <${Strip} label=${`Recognised as ${name}`} items=${seen} marked=${marked} actions=${actions}
          removal=${`Not ${name}`} onRemove=${deny} />`
      }
    </div>`;
}

export function People({ lists, marked, actions }) {
  const { some, more } = useSome(lists.people, FIRST_BLOCKS, "name");
  const heir = useRef(null); // the name that a person was last given
  const ref = useKeptFocus((blocks) =>
    blocks.find((block) => isSameName(block.getAttribute("aria-label"), heir.current)),
  );
  return html`
    <div ref=${ref} class="blocks">
      ${!some.length && html`<p class="empty">Nobody is in this library. Name a group, or a face in a photo.</p>`}
      ${some.map((person) => html`<${Person} key=${person.name} person=${person} heir=${heir} lists=${lists} marked=${marked} actions=${actions} />`)}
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
