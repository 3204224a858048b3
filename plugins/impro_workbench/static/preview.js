// Asking for what the selected step makes of the chosen file.

import { useAnswer } from "./api.js";
import { state } from "./store.js";

export function usePreview(file, epoch) {
  const asked = {
    cards: state.cards.slice(0, state.selected + 1),
    file: file?.id ?? null,
    frame: state.frame,
    item: state.item,
  };
  return useAnswer("preview", state.tab === "pipeline" ? asked : null, epoch);
}
