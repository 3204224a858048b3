// What checks and previews have found out about each card. An answer counts cards by their place,
// and an older one stays in hand while the next is made, so each is tied here to its own cards.

import { identify, state } from "./store.js";

/** @typedef {import("./store.js").Card} Card @typedef {import("./starts.js").Input} Input */

const KEPT_OUTPUTS = 200;

/** @type {Map<string, Input>} what some first cards make of a file */
const outputs = new Map();
/** @type {Map<number, Input>} the input that each card had last */
const inputs = new Map();
/** @type {Map<number, {problems: Record<string, string>, acts: boolean}>} */
const checks = new Map();
let failure = { id: -1, key: "", message: "" };
let shownFile = "";

function keyOfFirst(count) {
  const cards = state.cards.slice(0, count).filter((card) => card.on);
  return JSON.stringify([cards, shownFile, state.frame, state.item]);
}

/** Take in the answers that are for the present cards. */
export function learn(checked, preview, file) {
  const { cards, selected } = state;
  shownFile = file?.id ?? "";
  if (!checked.isBusy && checked.value) {
    const { problems, acting } = checked.value;
    checks.clear();
    for (const [n, card] of cards.entries())
      checks.set(identify(card), { problems: problems[n] ?? {}, acts: acting.includes(n) });
  }
  if (preview.isBusy || !preview.value || !cards[selected]) return;
  const { before, after, table, failed, wrong } = preview.value;
  const [inKey, outKey] = [keyOfFirst(selected), keyOfFirst(selected + 1)];
  if (after && !failed && wrong === null)
    outputs.set(outKey, { picture: after, columns: table?.columns });
  if (before) outputs.set(inKey, { ...outputs.get(inKey), picture: before });
  for (const key of [...outputs.keys()].slice(0, -KEPT_OUTPUTS)) outputs.delete(key);
  const id = identify(cards[selected]);
  inputs.set(id, before ? { ...inputs.get(id), ...outputs.get(inKey) } : {});
  if (cards[failed?.card]) {
    const { card, message } = failed;
    failure = { id: identify(cards[card]), key: keyOfFirst(card + 1), message };
  } else if (cards.slice(0, selected + 1).some((card) => identify(card) === failure.id))
    failure = { id: -1, key: "", message: "" };
}

/** What goes into a step at some place, if a preview has shown that. */
export const findInput = (index) => outputs.get(keyOfFirst(index));

/** @param {Card} card @param {number} index */
export function getFindings(card, index) {
  const id = identify(card);
  const hasFailed = id === failure.id && failure.key === keyOfFirst(index + 1);
  const { problems = {}, acts = false } = checks.get(id) ?? {};
  const input = { ...inputs.get(id), ...findInput(index) };
  return { problems, acts, input, failure: hasFailed ? failure.message : "" };
}
