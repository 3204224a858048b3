// Asking for what the selected step makes of the chosen file: roughly at once, and then exactly.

import { useAnswer } from "./api.js";
import { state } from "./store.js";
import { useEffect, useLayoutEffect, useRef, useState } from "./vendor/preact.js";
import { displayOf, groundOf, isOutlined } from "./view.js";

const LARGE = 2e6; // pixels
const PAUSE = 250; // milliseconds without a change, after which the exact result is asked for

const areEqual = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** The same while a slider moves: the steps without their numbers. */
const keyOfStep = ({ cards }) => JSON.stringify(cards).replace(/[\d.-]+/g, "");

/** Whether only the values of the last step differ from those that an answer is for. */
function isTuning(answer, { cards, options, file, frame, item }) {
  if (!answer?.before || !answer.after || answer.before.width * answer.before.height < LARGE)
    return false;
  const outline = (some) => [some.slice(0, -1), some.at(-1).name, some.at(-1).on];
  const [now, then] = [cards.at(-1), answer.cards.at(-1)];
  return (
    now?.on &&
    !areEqual(now.values, then.values) &&
    areEqual(outline(cards), outline(answer.cards)) &&
    areEqual([options, file, frame, item], [answer.options, answer.file, answer.frame, answer.item])
  );
}

/** Whether something has stayed the same for a moment. */
function useIsStill(key) {
  const [still, setStill] = useState("");
  useEffect(() => {
    const timer = setTimeout(() => setStill(key), PAUSE);
    return () => clearTimeout(timer);
  }, [key]);
  return still === key;
}

/**
 * `value` is the last exact answer, which is an older one while `isBusy`. `rough` is then a sketch
 * of the newer one, if there is any, for the part of the picture that `seen` gives.
 */
export function usePreview(file, epoch) {
  const [retries, setRetries] = useState(0);
  const own = useRef({
    asked: /** @type {any} */ (null),
    value: /** @type {any} */ (null),
    unsketched: "", // a step that has no rough result, and so is not kept waiting
  }).current;
  const seen = useRef(/** @type {(picture: any) => number[] | null} */ (() => null));
  const wanted = {
    cards: state.cards.slice(0, state.selected + 1),
    options: state.options,
    file: file?.id ?? null,
    frame: state.frame,
    item: state.item,
  };
  const isStill = useIsStill(JSON.stringify(wanted));
  const canSketch = () => isTuning(own.value, wanted) && own.unsketched !== keyOfStep(wanted);
  if (isStill || !canSketch()) own.asked = state.tab === "pipeline" ? wanted : null;
  const exact = useAnswer("preview", own.asked, epoch + retries);
  // The server answers with nothing if a sketch has taken the place of its work.
  const isDropped = !exact.isBusy && !exact.value && !exact.error && !!own.asked;
  if (exact.value || exact.error || !own.asked) own.value = exact.value;
  const isRough = state.tab === "pipeline" && canSketch();
  const isBusy = exact.isBusy || isDropped || (!!own.asked && !areEqual(own.asked, wanted));

  const { before, after } = own.value ?? {};
  const sketched = isRough &&
    isBusy &&
    state.mode !== "before" && {
      card: wanted.cards.at(-1),
      source: before.id,
      window: seen.current(before) ?? [0, 0, before.width, before.height],
      display: displayOf(groundOf(after)),
      under: isOutlined(after) ? after.under.id : null,
    };
  // A sketch ends the exact work, so none is asked for once that has begun.
  const request = useRef(/** @type {any} */ (null));
  if (!sketched || !isStill) request.current = sketched || null;
  const sketch = useAnswer("sketch", request.current);

  const isRefused = !!request.current && !sketch.isBusy && !sketch.value;
  const [, redraw] = useState("");
  useLayoutEffect(() => {
    if (!isRefused) return;
    own.unsketched = keyOfStep(wanted);
    redraw(own.unsketched);
  }, [isRefused]);

  const refresh = () => setRetries((count) => count + 1);
  useEffect(() => {
    if (isDropped && isStill) refresh();
  }, [isDropped, isStill]);
  const rough = request.current && sketch.value;
  return { value: own.value, error: exact.error, isBusy, rough, seen, refresh, asked: wanted };
}
