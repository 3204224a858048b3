"""The endpoints that start, watch and cancel a tab's run."""

from impro import ImproError
from impro_workbench.drafts import Card
from impro_workbench.endpoints import call
from impro_workbench.jobs import Job
from impro_workbench.lines import Lines
from impro_workbench.tabs import Json, Tab, Tabs


class Runs:
    def __init__(self, lines: Lines, tabs: Tabs) -> None:
        self._lines, self._tabs = lines, tabs

    @call
    def run(self, tab: Tab, cards: list[Card], dry: bool) -> None:
        if any(job.is_running and not job.is_dry for job in self._tabs.list_jobs()):
            raise ImproError("another run is under way")
        self.cancel(tab)
        tab.run = Job(self._lines.make_draft(cards).require_valid(), dry_run=dry)

    @call
    def do_the_rest(self, tab: Tab) -> None:
        if not tab.run or tab.run.is_running or tab.run.is_dry:
            raise ImproError("there is no run to finish")
        tab.run = tab.run.resume()

    @call
    def progress(self, tab: Tab) -> Json | None:
        return tab.run.status() if tab.run else None

    @call
    def cancel(self, tab: Tab) -> None:
        if tab.run:
            tab.run.cancel()
