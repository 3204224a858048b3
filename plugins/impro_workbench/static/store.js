// What the user has made, and how it is shown. The browser keeps a copy for a reload, and the
// server one for a new tab.

import { call, headers } from "./api.js";
import { clamp } from "./parts.js";

/** @typedef {{name: string, values: Record<string, string[]>, on: boolean}} Card */

const UNDONE_STEPS = 100;
const ONE_GESTURE = 1000; // milliseconds

export const state = {
  version: 0,
  cards: /** @type {Card[]} */ ([]),
  options: /** @type {string[]} */ ([]), // the words of run options
  selected: 0,
  past: /** @type {{cards: Card[], selected: number}[]} */ ([]),
  future: /** @type {{cards: Card[], selected: number}[]} */ ([]),
  file: /** @type {string | null} */ (null),
  frame: 0,
  item: 0,
  mode: "after",
  view: /** @type {Record<string, any>} */ ({}), // see view.js
  faces: /** @type {Record<string, any>} */ ({}), // see faces.js
  tab: "pipeline",
  library: "people.faces",
  typed: /** @type {string | null} */ (null), // a line that is not applied yet
  names: /** @type {Record<string, string>} */ ({}), // by face
  removed: /** @type {string[]} */ ([]),
};

/** @type {Map<string, any>} */
export const forms = new Map();
export const watcher = { changed: () => {} };
let gesture = { name: "", at: 0 };

export async function load() {
  const kept = JSON.parse(sessionStorage.getItem(location.pathname) ?? "{}");
  const start = await call("start", { previous: kept.tab ?? null });
  headers.Tab = start.tab;
  for (const form of start.forms) forms.set(form.name, form);
  Object.assign(state, start.state, kept.state);
  keep();
  return start;
}

const keep = () =>
  sessionStorage.setItem(location.pathname, JSON.stringify({ tab: headers.Tab, state }));

/** @param {Partial<typeof state>} changes */
export function set(changes) {
  Object.assign(state, changes, { version: state.version + 1 });
  watcher.changed();
  keep();
  save();
}

let isSaving = false;
async function save() {
  if (isSaving) return;
  isSaving = true;
  const { version } = state;
  await call("remember", { state }).catch(() => {}); // the preview tells of a stopped server
  isSaving = false;
  if (version !== state.version) save();
}

/** A change that can be undone. A row of those with one name, as from a slider, counts as one. */
export function edit(/** @type {Card[]} */ cards, selected = state.selected, name = "") {
  const goesOn = name && name === gesture.name && Date.now() - gesture.at < ONE_GESTURE;
  gesture = { name, at: Date.now() };
  const past = goesOn ? state.past : [...state.past, now()].slice(-UNDONE_STEPS);
  set({
    cards,
    selected: clamp(selected, 0, cards.length - 1),
    past,
    future: [],
    typed: null,
  });
}

const now = () => ({ cards: state.cards, selected: state.selected });

export function undo() {
  gesture.name = "";
  if (state.past.length)
    set({ ...state.past.at(-1), past: state.past.slice(0, -1), future: [...state.future, now()] });
}

export function redo() {
  if (state.future.length)
    set({
      ...state.future.at(-1),
      future: state.future.slice(0, -1),
      past: [...state.past, now()],
    });
}

/** @param {number} index @param {Record<string, string[]>} values */
export function fill(index, values) {
  const card = state.cards[index];
  edit(
    state.cards.with(index, { ...card, values: { ...card.values, ...values } }),
    state.selected,
    `${index} ${Object.keys(values)}`,
  );
}

export function move(from, to) {
  if (to < 0 || to >= state.cards.length || to === from) return;
  edit(state.cards.toSpliced(from, 1).toSpliced(to, 0, state.cards[from]), to);
}

const isSource = (/** @type {Card} */ card) => forms.get(card.name).isSource;

/** After the selected step. A source takes the place of the one there is. */
export function add(name) {
  const card = { name, values: forms.get(name).start, on: true };
  const source = state.cards.findIndex(isSource);
  if (!isSource(card)) edit(state.cards.toSpliced(state.selected + 1, 0, card), state.selected + 1);
  else if (source < 0) edit([card, ...state.cards], 0);
  else edit(state.cards.with(source, card), source);
}

/** A line or a recipe in place of the steps. Without a source, it keeps the present one. */
export async function adopt(/** @type {string} */ text, isEdit = false) {
  const typed = await call("parse", { text });
  const cards = [...(typed.some(isSource) ? [] : state.cards.filter(isSource)), ...typed];
  const last = cards.at(-1);
  // The line does not show the steps that are off, so editing it cannot mean to drop them.
  for (const [index, card] of state.cards.entries())
    if (isEdit && !card.on && !isSource(card)) cards.splice(index, 0, card);
  edit(cards, cards.indexOf(last));
}
