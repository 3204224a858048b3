// The list of steps.

import { Card } from "./card.js";
import { Examples } from "./examples.js";
import { Panel } from "./panels.js";
import { Search } from "./search.js";
import { identify, state } from "./store.js";
import { html, useEffect, useLayoutEffect, useRef, useState } from "./vendor/preact.js";

export function Steps({ examples, ...shared }) {
  const isBare = state.cards.length < 2;
  const [isAsked, setAsked] = useState(/** @type {boolean | null} */ (null));
  useEffect(() => setAsked(null), [isBare]);
  const hasExamples = isAsked ?? isBare;
  const list = useRef(/** @type {any} */ (null));
  useKeptFocus(list);
  useLayoutEffect(() => void (hasExamples && list.current.scrollTo(0, 0)), [hasExamples]);

  const tools = html`
    <button class="quiet" aria-pressed=${hasExamples} onClick=${() => setAsked(!hasExamples)}>Examples</button>`;
  return html`
    <${Panel} name="steps" title="Steps" side="right" size=${innerWidth < 1200 ? 290 : 330} least=${280} tools=${tools}>
      <${Search} />
      <div class="scroll" ref=${list}>
        ${hasExamples && html`<${Examples} examples=${examples} onChosen=${() => setAsked(null)} />`}
        <ol>
          ${state.cards.map(
            (card, index) => html`
            <${Card} key=${identify(card)} card=${card} index=${index} ...${shared} />`,
          )}
        </ol>
        ${isBare && html`<p class="empty">Add a step above, or paste a line below.</p>`}
      </div>
    <//>`;
}

/** A browser drops the focus of what is moved or removed. It goes back, or to the open card. */
function useKeptFocus(list) {
  const focused = /** @type {HTMLElement} */ (document.activeElement);
  const wasInside = list.current?.contains(focused);
  useLayoutEffect(() => {
    if (!wasInside || document.activeElement !== document.body) return;
    const heir = list.current.querySelector(".open .title") ?? document.getElementById("search");
    (focused.isConnected ? focused : heir).focus();
  });
}
