// Running on all the files: first what would be written, and then the run itself.

import { call, useJob } from "./api.js";
import { counted, Outcome, Problem, Progress } from "./parts.js";
import { state } from "./store.js";
import { Table } from "./table.js";
import { html, useEffect, useRef, useState } from "./vendor/preact.js";

const REFUSED = "This run is refused";

function heading({ isDry, isRunning, isCancelled, error, written, table }) {
  if (isDry && isRunning) return "Finding out what a run would do";
  if (isDry) return error ? REFUSED : "What a run would do";
  if (isRunning)
    return isCancelled ? "Cancelling: the steps in hand are being finished" : "Running";
  let end = "Done";
  if (isCancelled) end = "Cancelled";
  else if (error) end = "Stopped";
  return written || !table ? `${end}: ${counted(written, "file")} written` : end;
}

/** What a dry run has found so far. */
function Plan({ status }) {
  const { plan, planned, replaced, originals, isRunning } = status;
  if (!planned)
    return (
      !isRunning &&
      html`<p class="note">It would write no file. To save pictures, add the step <code>write</code>.</p>`
    );
  const unlisted = planned - plan.length;
  const among = originals > 0 ? `, ${counted(originals, "original")} among them` : "";
  const kindOf = (text) => (text.startsWith("would replace the original ") ? "original" : null);
  return html`
    ${replaced > 0 && html`<p class=${originals ? "original" : null}>It would replace ${counted(replaced, "file")}${among}.</p>`}
    <ul class="lines">
      ${plan.map((text) => html`<li class=${kindOf(text)}>${text}</li>`)}
      ${unlisted > 0 && html`<li>and ${unlisted.toLocaleString("en")} more</li>`}
    </ul>`;
}

export function RunButton({ isReady, onDone }) {
  const dialog = useRef(/** @type {HTMLDialogElement | null} */ (null));
  const [job, look] = useJob("progress");
  const [refusal, setRefusal] = useState("");
  const [isStarting, setStarting] = useState(false);
  const status = isStarting || refusal ? null : job;
  const isRunning = job?.isRunning;
  useEffect(() => {
    if (isRunning && !job.isCancelled) dialog.current?.showModal(); // after a reload too
    if (job && !isRunning && !job.isDry) onDone();
  }, [job && `${isRunning} ${job.isDry}`]);

  async function start(name, given) {
    setRefusal("");
    setStarting(true);
    dialog.current?.showModal();

    await call(name, given).then(look, (error) => setRefusal(error.message));
    setStarting(false);
  }

  const run = (dry) => start("run", { cards: state.cards, dry });
  const cancel = () => call("cancel").then(look, look);
  async function close() {
    if (isRunning) await cancel();
    dialog.current?.close();
  }
  const untilStarted = refusal ? REFUSED : "Starting";
  const isTrial = status?.isDry && !status.error;
  const isUnfinished = status?.isCancelled && status.canResume && !isRunning;
  return html`
    ${(job?.table || isUnfinished) && html`<button class="quiet" onClick=${() => dialog.current?.showModal()}>Last run</button>`}
    <button class="primary" disabled=${!isReady} onClick=${() => run(true)}>Run…</button>
    <dialog ref=${dialog} aria-label="Run" onCancel=${(event) => {
      event.preventDefault();
      if (!isRunning || job.isDry) close();
    }}>
      <h2>${status ? heading(status) : untilStarted}</h2>
      <${Problem} text=${refusal} />
      ${
        status &&
        html`
        ${isRunning && html`<${Progress} status=${status} onCancel=${status.isDry ? close : cancel} />`}
        ${isTrial && html`<${Plan} status=${status} />`}
        <${Outcome} status=${status} />
        ${status.table && html`<${Table} table=${status.table} source="run" />`}`
      }
      <div class="actions">
        ${!isRunning && html`<button onClick=${close}>Close</button>`}
        ${isUnfinished && html`<button class="primary" onClick=${() => start("do_the_rest")}>Do the rest</button>`}
        ${isTrial && html`<button class="primary" onClick=${() => run(false)}>Run on ${status.total ? counted(status.total, "file") : "everything"}</button>`}
      </div>
    </dialog>`;
}
