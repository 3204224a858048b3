// What the user has made, and how it is shown. The browser keeps a copy for a reload, and the
// server one for a new tab.

import { call, headers } from "./api.js";
import { clamp } from "./parts.js";
import { findStart } from "./starts.js";

/** @typedef {{name: string, values: Record<string, string[]>, on: boolean}} Card */

const UNDONE_STEPS = 100;
const ONE_GESTURE = 1000; // milliseconds

export const state = {
  version: 0,
  cards: /** @type {Card[]} */ ([]),
  options: /** @type {string[]} */ ([]), // the words of run options
  selected: 0,
  past: /** @type {Record<string, any>[]} */ ([]),
  future: /** @type {Record<string, any>[]} */ ([]), // like `past`, the parts of this state that were replaced
  file: /** @type {string | null} */ (null),
  frame: 0,
  item: 0,
  mode: "after",
  view: /** @type {Record<string, any>} */ ({}), // see view.js
  faces: /** @type {Record<string, any>} */ ({}), // see faces.js
  tab: "pipeline",
  panels: /** @type {Record<string, {size?: number, isFolded?: boolean}>} */ ({}),
  typed: /** @type {string | null} */ (null), // a line that is not applied yet
};

/** @type {Map<string, any>} */
export const forms = new Map();
export const watcher = { changed: () => {} };
let gesture = { name: "", at: 0 };

/** The card that was added last. Once it is edited, it is another object. */
export const newest = {
  card: /** @type {Card | null} */ (null),
  isSettled: false,
  wasFocused: false,
};

/** @type {WeakMap<Card, number>} */
const ids = new WeakMap();
let lastId = 0;

/** A number that stays with a card while it is edited and moved. */
export function identify(/** @type {Card} */ card) {
  if (!ids.has(card)) ids.set(card, ++lastId);
  return /** @type {number} */ (ids.get(card));
}

/** The cards, with some changes to one. */
function revise(index, changes) {
  const revised = { ...state.cards[index], ...changes };
  ids.set(revised, identify(state.cards[index]));
  return state.cards.with(index, revised);
}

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

const pick = (keys) => Object.fromEntries(keys.map((key) => [key, state[key]]));

/** Make changes that can be undone. A row of those with one name, as from a slider, counts as one. */
function record(changes, name = "") {
  const goesOn = name && name === gesture.name && Date.now() - gesture.at < ONE_GESTURE;
  gesture = { name, at: Date.now() };
  const replaced = pick(["options", ...Object.keys(changes)]);
  const past = goesOn ? state.past : [...state.past, replaced].slice(-UNDONE_STEPS);
  const selected = clamp(changes.selected, 0, changes.cards.length - 1);
  set({ ...changes, selected, past, future: [] });
}

/** Other cards in place of the present ones, and of a line that was typed for them. */
export function edit(/** @type {Card[]} */ cards, selected = state.selected, name = "") {
  record({ cards, selected }, name);
  set({ typed: null });
}

/** Like `edit`, but undoing also brings back the typed line, and whatever else `shown` replaces. */
export function editAndShow(cards, selected = state.selected, shown = {}, name = "") {
  record({ cards, selected, ...(state.typed !== null && { typed: null }), ...shown }, name);
}

/** @param {"past" | "future"} from @param {"past" | "future"} to */
function travel(from, to) {
  const entry = state[from].at(-1);
  gesture.name = "";
  newest.card = null;
  if (!entry) return;
  const replaced = pick(Object.keys(entry));
  set({ ...entry, [from]: state[from].slice(0, -1), [to]: [...state[to], replaced] });
}

export const undo = () => travel("past", "future");
export const redo = () => travel("future", "past");

const withValues = (index, values) =>
  revise(index, { values: { ...state.cards[index].values, ...values } });

/** @param {number} index @param {Record<string, string[]>} values */
export function fill(index, values) {
  const name = `${identify(state.cards[index])} ${Object.keys(values)}`;
  editAndShow(withValues(index, values), state.selected, {}, name);
}

/** Give the newest card its first words, as part of adding it. */
export function settle(index, values) {
  const cards = revise(index, { values });
  Object.assign(newest, { card: cards[index], isSettled: true });
  set({ cards });
}

/** Make a `read` step read another folder. A line that is being typed stays. */
export function openFolder(index, path) {
  const cards = withValues(index, { path: [path] });
  record({ cards, selected: state.selected, file: null, frame: 0, item: 0 });
}

export const toggle = (index) => editAndShow(revise(index, { on: !state.cards[index].on }));

export function remove(index) {
  const { cards, selected } = state;
  editAndShow(cards.toSpliced(index, 1), index <= selected ? selected - 1 : selected);
}

export function move(from, to) {
  if (to < 0 || to >= state.cards.length || to === from) return;
  editAndShow(state.cards.toSpliced(from, 1).toSpliced(to, 0, state.cards[from]), to);
}

const isSource = (/** @type {Card} */ card) => forms.get(card.name).isSource;

/**
 * After the selected step, but before one that ends the pictures which it needs, or whose failure
 * asks for it. A source takes the place of the one there is.
 * @param {string} name @param {(card: Card, index: number) => string} getFailure
 */
export function add(name, getFailure) {
  const { cards } = state;
  const mustFollow = (card, index) =>
    (forms.get(card.name).endsPictures && !forms.get(name).takesRows) ||
    getFailure(card, index).includes(`\`${name}`);
  const later = cards
    .slice(0, state.selected + 1)
    .findIndex((card, index) => card.on && !isSource(card) && mustFollow(card, index));
  const selected = later < 0 ? state.selected : later - 1;
  const card = { name, values: findStart(forms.get(name), {}), on: true };
  const source = cards.findIndex(isSource);
  Object.assign(newest, { card, isSettled: false, wasFocused: false });
  if (!isSource(card)) editAndShow(cards.toSpliced(selected + 1, 0, card), selected + 1);
  else if (source < 0) editAndShow([card, ...cards], 0);
  else editAndShow(cards.with(source, card), source);
}
