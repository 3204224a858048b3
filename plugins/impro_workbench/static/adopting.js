// A line or a recipe in place of the steps.

import { edit, forms, set, state } from "./store.js";

const isSource = (card) => forms.get(card.name).isSource;

/**
 * One undoable change. Without a source among the new cards, the present one stays.
 * @param {{cards: any[], options: string[]}} parsed
 * @param {boolean} keepsOff whether the steps that are off stay: a line does not show them
 */
export function adopt(parsed, keepsOff = false) {
  const source = parsed.cards.some(isSource) ? [] : state.cards.filter(isSource);
  const cards = [...source, ...parsed.cards];
  const last = cards.findLast((card) => card.on);
  for (const [index, card] of state.cards.entries())
    if (keepsOff && !card.on && !isSource(card)) cards.splice(index, 0, card);
  edit(cards, cards.indexOf(last));
  set({ options: parsed.options });
}
