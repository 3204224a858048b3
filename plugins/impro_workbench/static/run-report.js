// What a run would do, is doing or has done, in words.

import { counted, Outcome } from "./parts.js";
import { Table } from "./table.js";
import { html } from "./vendor/preact.js";

export const REFUSED = "This run is refused";

export function heading(status) {
  const { isRunning, isCancelled, error, written, skipped, writes, failures, isOwn } = status;
  if (status.isDry) return trialHeading(status);
  if (isRunning && isCancelled) return "Cancelling: the steps in hand are being finished";
  if (isRunning) return isOwn ? "Running" : "Running, from another tab";
  let end = "Done";
  if (isCancelled) end = "Cancelled";
  else if (error) end = "Stopped";
  const counts = [
    (writes || written > 0) && `${counted(written, "file")} written`,
    skipped > 0 && `${skipped.toLocaleString("en")} skipped`,
    failures.length > 0 && `${failures.length.toLocaleString("en")} failed`,
  ].filter(Boolean);
  return counts.length ? `${end}: ${counts.join(", ")}` : end;
}

function trialHeading({ error, originals, isRunning }) {
  if (error) return REFUSED;
  if (originals) return "This run would replace your originals";
  return isRunning ? "Finding out what a run would do" : "What a run would do";
}

/** Why a dry run has found nothing to write. */
function explainNoPlan({ skipped, writes, failures, hasRows }) {
  const others = failures.length ? "that does not fail " : "";
  if (skipped) return `It would write nothing: every file ${others}exists already, and is skipped.`;
  if (failures.length) return "It would write no file.";
  if (writes) return "It would write no file: no picture gets as far as being written.";
  if (hasRows) return "It would write no file, and give a table to download.";
  return html`It would write no file. To save pictures, add the step <code>write</code>.`;
}

/** What a dry run has found so far. */
function Plan({ status }) {
  const { plan, planned, replaced, originals, isRunning } = status;
  if (!planned) return !isRunning && html`<p>${explainNoPlan(status)}</p>`;
  const unlisted = planned - plan.length;
  const among = originals > 0 ? `, ${counted(originals, "original")} among them` : "";
  const what =
    originals === replaced ? counted(originals, "original") : counted(replaced, "file") + among;
  const kindOf = (text) => (text.startsWith("would replace the original ") ? "original" : null);
  return html`
    ${
      replaced > 0 &&
      html`<p class=${originals ? "original" : null}>It would replace ${isRunning && "at least "}${what}. That cannot be undone.</p>`
    }
    <ul class="lines" tabindex="0" aria-label="What it would do">
      ${plan.map((text) => html`<li class=${kindOf(text)}>${text}</li>`)}
      ${unlisted > 0 && html`<li>and ${unlisted.toLocaleString("en")} more</li>`}
    </ul>`;
}

export function Report({ status }) {
  const { isDry, isOwn, isOutdated, originals } = status;
  return html`
    <div class="run-report">
      ${isOwn && isOutdated && html`<p class="outdated">The steps have changed since this run, which had these:</p>`}
      <code class="run-line">${status.line}</code>
      ${isDry && !status.error && html`<${Plan} status=${status} />`}
      ${!isDry && originals > 0 && html`<p>${counted(originals, "original")} replaced.</p>`}
      <${Outcome} status=${status} />
      ${status.table && html`<${Table} key=${status.id} table=${status.table} source="run" />`}
      ${status.mustStayDry && html`<p>To run it, take <code>--dry-run</code> out of the line.</p>`}
    </div>`;
}
