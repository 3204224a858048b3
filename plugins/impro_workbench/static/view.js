// How the preview is looked at. It is part of the state, so a reload brings it back.

import { set, state } from "./store.js";

/**
 * @typedef {object} View
 * @property {{of: string, number: number} | null} [channel] the one of some channels that is shown alone
 * @property {Record<string, Record<number, number[]>>} [spans] contrast, by kind of picture and channel
 * @property {boolean} [outlines] whether objects are drawn on their source; labels are, by default
 * @property {{size: number[], centre: number[], zoom: number} | null} [place] null while it fits
 * @property {{source: string, number: number} | null} [row] the chosen row, and its table
 * @property {Record<string, any>} [tables] the order and the plot of each table
 * @property {boolean} [strip] whether other files are shown too
 */

/** @returns {View} */
export const view = () => state.view;

/** @param {View} changes */
export const look = (changes) => set({ view: { ...state.view, ...changes } });

/** Pictures share a contrast if the same steps have made them from the same kind of file. */
const kindOf = ({ kind, white, channels, steps }) => JSON.stringify([kind, white, channels, steps]);

export const ownSpans = (picture) => view().spans?.[kindOf(picture)] ?? {};

export const setSpans = (picture, spans) =>
  look({ spans: { ...view().spans, [kindOf(picture)]: spans } });

export function channelOf({ channels }) {
  const { channel } = view();
  return channel && channel.of === `${channels}` ? channel.number : null;
}

export const displayOf = (picture) => ({
  spans: picture.spans.map((span, n) => ownSpans(picture)[n] ?? span),
  channel: channelOf(picture),
});

export const isOutlined = (picture) => !!picture.under && (view().outlines ?? picture.isLabels);

/** The picture whose samples are drawn: objects may be outlines on another. */
export const groundOf = (picture) => (isOutlined(picture) ? picture.under : picture);
