// Running on all the files: first what would be written, and then the run itself.

import { call, notify, POLL } from "./api.js";
import { counted, Problem, Progress } from "./parts.js";
import { heading, REFUSED, Report } from "./run-report.js";
import { state } from "./store.js";
import { html, useEffect, useLayoutEffect, useRef, useState } from "./vendor/preact.js";

/**
 * What the dialog shows: a run, a refusal, or neither while a run is being started.
 * @typedef {{id?: string, isTrial?: boolean, refusal?: string}} Shown
 */

const RETRY = 2000; // milliseconds, after a call that failed
const otherTabs = new BroadcastChannel(location.pathname);
const steps = () => ({ cards: state.cards, options: state.options });

/**
 * The answer to `ask`, which is asked again while `goesOn`, and afresh when `key` changes.
 * @param {() => Promise<any>} ask @param {(value: any) => boolean} goesOn
 * @returns {{key: any, value: any, error: string}}
 */
function usePolling(key, ask, goesOn) {
  const [answer, setAnswer] = useState({ key: null, value: null, error: "" });
  useLayoutEffect(() => {
    let [timer, isWanted] = [0, true];
    async function look() {
      const next = await ask().then(
        (value) => ({ key, value, error: "" }),
        (error) => ({ key, value: null, error: error.message }),
      );
      if (!isWanted) return;
      setAnswer((before) => (next.error ? { ...before, error: next.error } : next));
      if (next.error || goesOn(next.value))
        timer = window.setTimeout(look, next.error ? RETRY : POLL);
    }
    look();
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [key]);
  return answer;
}

/** The run under way in any tab, and this tab's last one. `onDone` is called as any ends. */
function useRuns(onDone) {
  const [turn, setTurn] = useState(0);
  const look = () => setTurn((before) => before + 1);
  const ask = () => call("list_runs");
  const { value, error } = usePolling(turn, ask, (runs) => runs.underWay);
  useEffect(() => {
    otherTabs.onmessage = look;
    window.addEventListener("focus", look); // for a run from another browser
    return () => window.removeEventListener("focus", look);
  }, []);
  const ended = value && value.started - (value.underWay ? 1 : 0);
  const seen = useRef(ended);
  useEffect(() => {
    if (seen.current !== null) onDone();
    seen.current = ended;
  }, [ended]);
  return { underWay: value?.underWay, last: value?.last, error, look };
}

export function RunButton({ isReady, onDone }) {
  const { underWay, last, error, look } = useRuns(onDone);
  const [shown, show] = useState(/** @type {Shown | null} */ (null));
  const main = useRef(/** @type {HTMLElement | null} */ (null));

  async function start(name, given) {
    const starting = {};
    show(starting);
    /** @type {Shown} */
    const started = await call(name, given).then(
      (id) => ({ id, isTrial: name === "try_run" }),
      (error) => ({ refusal: error.message }),
    );
    show((now) => {
      if (now === starting || !started.id) return started;
      if (started.isTrial) notify("cancel_run", { id: started.id }); // the dialog was closed meanwhile
      return now;
    });
    look();
    otherTabs.postMessage(name);
  }

  function onClose() {
    show(null);
    if (document.activeElement?.closest("dialog") || document.activeElement === document.body)
      main.current?.focus();
  }

  const share = underWay?.total ? Math.floor((100 * underWay.done) / underWay.total) : 0;
  const progress = share > 0 && share < 100 ? `Running ${share}%` : "Running";
  return html`
    ${
      last &&
      last.id !== underWay?.id &&
      html`<button class="quiet" onClick=${() => show({ id: last.id })}>Last run${last.failed > 0 && html`<span class="problem">: ${last.failed.toLocaleString("en")} failed</span>`}</button>`
    }
    ${
      underWay
        ? html`<button key="run" ref=${main} class="under-way" style=${{ "--done": `${share}%` }} title="Show the run"
            onClick=${() => show({ id: underWay.id })}>${error ? "Run lost" : progress}</button>`
        : html`<button key="run" ref=${main} id="run" title="Ctrl+Enter" class="primary" disabled=${!isReady} onClick=${() => start("try_run", steps())}>Run…</button>`
    }
    ${shown && html`<${RunDialog} ...${shown} start=${start} onClose=${onClose} />`}`;
}

/** Closing it ends a dry run. A real one goes on, and the header shows it. */
function RunDialog({ id, isTrial, refusal, start, onClose }) {
  const dialog = useRef(/** @type {HTMLDialogElement | null} */ (null));
  const closer = useRef(/** @type {HTMLElement | null} */ (null));
  const ask = async () => id && call("describe_run", { id, ...steps() });
  const answer = usePolling(id, ask, (status) => status?.isRunning);
  const status = id && answer.key === id ? answer.value : null;
  const lost = id && answer.error;
  const isRunning = status?.isRunning && !lost;
  useLayoutEffect(() => dialog.current?.showModal(), []);
  useLayoutEffect(() => {
    // The button that had the focus may be gone.
    if (!dialog.current?.contains(document.activeElement)) closer.current?.focus();
  });
  const cancel = () => notify("cancel_run", { id });
  useTrialEnding(id, isTrial);

  // The `close` event comes late, when the next key may have opened another dialog.
  function close() {
    dialog.current?.close();
    onClose();
  }
  const onClosed = (event) => event.target.isConnected && onClose();

  let title = refusal ? REFUSED : "Starting";
  if (lost) title = "The run can no longer be followed";
  else if (status) title = heading(status);
  const mayRun = isTrial && status && !status.error && !status.mustStayDry && !lost;
  const isIdle = mayRun && !isRunning && !status.planned && status.skipped > 0 && !status.hasRows;
  const isUnfinished = status?.isCancelled && status.canResume && !status.isRunning;
  const isForeseen = mayRun && (!isRunning || status.done > 0);
  return html`
    <dialog ref=${dialog} aria-label="Run" onCancel=${close} onClose=${onClosed}>
      <h2 aria-live="polite">${title}</h2>
      <${Problem} text=${refusal || lost} />
      ${isRunning && html`<${Progress} status=${status} onCancel=${status.isDry ? close : cancel} />`}
      ${lost && status?.isRunning && !status.isDry && html`<p>When last seen, it had written ${counted(status.written, "file")}. To do the rest, run it again with <code>--skip-existing</code>.</p>`}
      ${status && html`<${Report} status=${status} />`}
      <div class="actions">
        <span class="gap note">${isRunning && !status.isDry && "The run goes on if you close this."}</span>
        <button ref=${closer} onClick=${close}>Close</button>
        ${isUnfinished && html`<button class="primary" onClick=${() => start("do_the_rest", { id })}>Do the rest</button>`}
        ${
          isForeseen &&
          !isIdle &&
          html`<button class=${status.originals ? "primary destroys" : "primary"} onClick=${() => start("start_run", { id })}>
            Run on ${status.total ? counted(status.total, "file") : "everything"}</button>`
        }
      </div>
    </dialog>`;
}

/** Cancel a dry run once nobody can see it: when the dialog or the page is closed. */
function useTrialEnding(id, isTrial) {
  useLayoutEffect(() => {
    if (!id || !isTrial) return;
    const cancel = () => notify("cancel_run", { id });
    window.addEventListener("pagehide", cancel);
    return () => {
      window.removeEventListener("pagehide", cancel);
      cancel();
    };
  }, [id]);
}
