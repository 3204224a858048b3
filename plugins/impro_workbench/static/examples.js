// The jobs that a newcomer can start from.

import { address } from "./api.js";
import { once } from "./parts.js";
import { editAndShow, set, state } from "./store.js";
import { html } from "./vendor/preact.js";

/** Its steps take the place of the present ones, and act on the user's files if those are open. */
function apply({ cards, root, folder, tab }) {
  const present = state.cards.find((card) => card.name === "read");
  const paths = present?.values.path?.filter(Boolean) ?? [];
  const isOwn = paths.some((path) => !root || !path.startsWith(root));
  const values = isOwn ? present?.values : { path: [folder ?? "."] };
  const read = { name: "read", values, on: true };
  const shown = isOwn ? {} : { file: null, frame: 0, item: 0 };
  // A new step goes after the selected one, and has to come before the writing.
  const selected = 1 + cards.findLastIndex((card) => card.name !== "write");
  editAndShow([read, ...structuredClone(cards)], selected, shown);
  set({ tab, mode: "after" });
}

export function Examples({ examples, onChosen }) {
  const choose = (example) =>
    once(() => {
      apply(example);
      onChosen();
    });
  return html`
    <div class="examples" role="group" aria-label="Examples">
      ${examples.map(
        (example) => html`
        <button aria-label=${example.title} aria-describedby=${`about-${example.name}`} onClick=${choose(example)}>
          <img src=${address("example_picture", { name: example.name })} alt="" />
          <b>${example.title}</b>
          <small id=${`about-${example.name}`}>${example.sentence}</small>
        </button>`,
      )}
    </div>`;
}
