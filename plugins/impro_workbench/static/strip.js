// The selected step's result on several files, since a setting may suit only one of them.

import { call } from "./api.js";
import { counted } from "./parts.js";
import { set } from "./store.js";
import { html, useEffect, useState } from "./vendor/preact.js";
import { view } from "./view.js";

const COUNT = 6;

/** `asked` is the request of the main preview, which goes first. */
export function Strip({ files, file, asked, isWaiting }) {
  const read = files.filter((each) => !each.isLeftOut);
  const count = Math.min(COUNT, read.length);
  const some = Array.from({ length: count }, (_, n) => read[Math.floor((n * read.length) / count)]);
  const request = { ...asked, file: null, outlines: view().outlines ?? null };
  const key = JSON.stringify(request);
  const [answers, setAnswers] = useState(/** @type {Record<string, any>} */ ({}));

  useEffect(() => {
    let isWanted = !isWaiting;
    (async () => {
      for (const { id } of some) {
        if (!isWanted) return;
        const asking = call("glance", { ...request, file: id });
        const answer = await asking.catch((error) => ({ error: error.message }));
        if (isWanted && answer) setAnswers((old) => ({ ...old, [id]: { ...answer, key } }));
      }
    })();
    return () => {
      isWanted = false;
    };
  }, [key, isWaiting, some.map(({ id }) => id).join()]);

  function glance(each) {
    const { source, error, rows, key: own } = answers[each.id] ?? {};
    const isOld = own !== key;
    return html`
      <button key=${each.id} aria-pressed=${each === file} aria-busy=${isOld} title=${(!isOld && error) || each.name}
        onClick=${() => set({ file: each.id })}>
        <span class="glance">
          ${source ? html`<img src=${source} alt="" />` : !isOld && html`<span class=${error ? "problem" : ""}>${error ? "Fails" : "No picture"}</span>`}
        </span>
        <span class="name">${each.name.split("/").at(-1)}</span>
        <small>${!isOld && Number.isInteger(rows) && counted(rows, "row")}</small>
      </button>`;
  }
  return html`<div class="glances" role="group" aria-label="Other files">${some.map(glance)}</div>`;
}
