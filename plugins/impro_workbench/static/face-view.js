// The Faces tab's own state, and its view of a library and a search on the server.

import { call } from "./api.js";
import { set, state } from "./store.js";
import { useEffect, useMemo, useState } from "./vendor/preact.js";

const [BUSY_POLL, IDLE_POLL] = [250, 1500]; // another tab or the shell may change the library

const AT_FIRST = {
  library: "people.faces",
  searches: /** @type {Record<string, string>} */ ({}), // by the values of `read`
  apart: /** @type {string[]} */ ([]), // faces that were taken out of their groups
  denied: /** @type {any[]} */ ([]), // guesses that the user said are wrong
  drafts: /** @type {Record<string, {text: string, problem?: string}>} */ ({}), // names not stored yet
  histories: /** @type {Record<string, {past: any[], future: any[], version?: string}>} */ ({}), // by library
  outcome: /** @type {any} */ (null), // of the last change
  shown: /** @type {string | null} */ (null), // which list
  chosen: /** @type {any} */ (null), // a face or a stored picture
};

/** @returns {typeof AT_FIRST} */
export const getFaces = () => ({ ...AT_FIRST, ...state.faces });

/** @param {Partial<typeof AT_FIRST>} changes */
export const setFaces = (changes) => set({ faces: { ...state.faces, ...changes } });

/**
 * The view of this library and this search, never of earlier ones, and a function that asks at once.
 * @returns {[any, () => Promise<void>]}
 */
export function useView(library, search) {
  const [, redraw] = useState({});
  const own = useMemo(
    () => ({ view: /** @type {any} */ (null), turn: 0, timer: 0, hasEnded: false }),
    [library, search],
  );

  async function look() {
    clearTimeout(own.timer);
    if (own.hasEnded) return;
    const turn = ++own.turn;
    const answer = await call("view_faces", {
      library,
      search,
      shown: own.view?.stamp ?? null,
    }).catch((error) => ({ problem: error.message, lists: null }));
    if (turn !== own.turn || own.hasEnded) return;
    const { lists = own.view?.lists, ...rest } = answer;
    const { lists: _, ...before } = own.view ?? {};
    own.view = { ...rest, lists };
    if (JSON.stringify(rest) !== JSON.stringify(before)) redraw({});
    const isBusy = rest.search?.isRunning || rest.matching?.isRunning;
    own.timer = window.setTimeout(look, isBusy ? BUSY_POLL : IDLE_POLL);
  }

  useEffect(() => {
    look();
    return () => {
      own.hasEnded = true;
    };
  }, [own]);
  return [own.view, look];
}
