// The chosen row, and its box on the picture.

import { call, useAnswer } from "./api.js";
import { set, state } from "./store.js";
import { useEffect, useRef } from "./vendor/preact.js";
import { look, view } from "./view.js";

/** A row stays chosen only as long as the same steps give it from the same file. */
export function useMarking({ value, isBusy, refresh }) {
  const { row } = view();
  const chosen = row && row.source === value?.table?.source ? row.number : -1;
  const isAsked = chosen >= 0 && value.hasPlaces && !isBusy;
  const located = useAnswer("locate", isAsked ? { view: value.id, row: chosen } : null);
  const place = isAsked && !located.isBusy ? located.value : null;
  const isNew = useRef(false); // a row that a reload brings back must not move the picture

  useEffect(() => {
    if (place && (place.frame !== state.frame || place.item !== state.item))
      set({ frame: place.frame, item: place.item });
  }, [place]);

  function choose(number, reveals = true) {
    isNew.current = reveals;
    look({ row: number < 0 ? null : { source: value.table.source, number } });
  }

  const pick = (pixel) =>
    call("pick", { view: value.id, ...pixel }).then(
      (number) => choose(number ?? -1, false),
      refresh,
    );
  const mark = place?.isHere ? { box: place.box, isNew: isNew.current } : null;
  return { chosen, mark, choose, pick, clear: () => row && look({ row: null }) };
}
