// The sliders that choose among a file's frames, a step's results and a picture's channels.

import { set, state } from "./store.js";
import { html } from "./vendor/preact.js";
import { channelOf, look } from "./view.js";

const Choice = ({ label, value, count, name = `${value} of 0–${count - 1}`, onInput }) =>
  count > 1 &&
  html`
    <label class="choice">${label}
      <input type="range" aria-label=${label} min="0" max=${count - 1} value=${value} onInput=${(event) => onInput(+event.target.value)} />
      <output>${name}</output>
    </label>`;

export function Choices({ answer, picture, onChange }) {
  const { frames = 1, slices = 0, items = 0 } = answer ?? {};
  const [frame, item] = [Math.min(state.frame, frames - 1), Math.min(state.item, items - 1)];
  const [t, z] = [Math.floor(frame / slices), frame % slices];
  const channels = picture?.channels ?? [];
  const channel = picture ? channelOf(picture) : null;
  function go(changes) {
    onChange();
    set(changes);
  }
  return html`
    <div class="choices">
      ${
        slices
          ? html`
          <${Choice} label="T" value=${t} count=${frames / slices} onInput=${(t) => go({ frame: t * slices + z })} />
          <${Choice} label="Z" value=${z} count=${slices} onInput=${(z) => go({ frame: t * slices + z })} />`
          : html`<${Choice} label="Frame" value=${frame} count=${frames} onInput=${(frame) => go({ frame })} />`
      }
      <${Choice} label="Result" value=${item} count=${items} name=${`${item + 1} of ${items}`} onInput=${(item) => go({ item })} />
      <${Choice} label="Channel" value=${channel === null ? 0 : channel + 1} count=${channels.length > 1 ? channels.length + 1 : 0}
        name=${channels[channel ?? -1] ?? "all"} onInput=${(n) => look({ channel: n ? { of: `${channels}`, number: n - 1 } : null })} />
    </div>`;
}
