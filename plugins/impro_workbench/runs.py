"""The endpoints that try, start, watch and cancel runs. One real run goes on at a time."""

import threading
from collections.abc import Callable

from impro import ImproError
from impro_workbench.drafts import Card
from impro_workbench.endpoints import call
from impro_workbench.jobs import Job
from impro_workbench.lines import Lines
from impro_workbench.shell import join_steps
from impro_workbench.tabs import Json, Tab, Tabs


class Runs:
    def __init__(self, lines: Lines, tabs: Tabs) -> None:
        self._lines, self._tabs = lines, tabs
        self._lock, self._started = threading.Lock(), 0

    @call
    def try_run(self, tab: Tab, cards: list[Card], options: list[str]) -> str:
        """Start a dry run, and return its id."""
        pipeline = self._lines.make_draft(cards, options).require_valid()
        with self._lock:
            self._refuse_if_busy()
            if tab.trial:
                tab.trial.cancel()
            tab.trial = Job(pipeline, dry_run=True)
            return tab.trial.id

    @call
    def start_run(self, tab: Tab, id: str) -> str:
        """Run the steps of a dry run, whatever has become of the cards since."""
        trial = self._find(id)
        if trial.pipeline.settings.dry_run:
            raise ImproError("take `--dry-run` out of the line first")
        trial.cancel()
        return self._start(tab, lambda: Job(trial.pipeline))

    @call
    def do_the_rest(self, tab: Tab, id: str) -> str:
        job = self._find(id)
        if job.is_dry:
            raise ImproError("there is no run to finish")
        return self._start(tab, job.resume)

    @call
    def cancel_run(self, id: str) -> None:
        self._find(id).cancel()

    @call
    def list_runs(self, tab: Tab) -> Json:
        """In short: the run under way in any tab, this tab's last, and how many were started."""
        started, under_way = self._started, self._find_under_way()
        return {
            "started": started,
            "underWay": under_way and under_way.summarize(),
            "last": tab.run and tab.run.summarize(),
        }

    @call
    def describe_run(self, tab: Tab, id: str, cards: list[Card], options: list[str]) -> Json:
        """A run's status, and how it stands to this tab and its present steps."""
        job, draft = self._find(id), self._lines.make_draft(cards, options)
        return job.status() | {
            "line": join_steps(step.words for step in job.pipeline.steps),
            "isOwn": job in (tab.run, tab.trial),
            "isOutdated": any(draft.problems) or draft.pipeline != job.pipeline,
            "mustStayDry": job.pipeline.settings.dry_run,
        }

    def _start(self, tab: Tab, begin: Callable[[], Job]) -> str:
        with self._lock:
            self._refuse_if_busy()
            tab.run = begin()
            self._started += 1
            return tab.run.id

    def _refuse_if_busy(self) -> None:
        if self._find_under_way():
            raise ImproError("another run is under way: wait for it, or open it and cancel it")

    def _find_under_way(self) -> Job | None:
        return next((j for j in self._tabs.list_jobs() if j.is_running and not j.is_dry), None)

    def _find(self, id: str) -> Job:
        return {job.id: job for job in self._tabs.list_jobs()}[id]
