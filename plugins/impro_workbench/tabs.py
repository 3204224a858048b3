"""What the server keeps for each tab of the browser, so that no tab acts on another's data."""

import secrets
from dataclasses import dataclass, field
from typing import Any

from impro_workbench.jobs import Job

Json = dict[str, Any]


@dataclass(eq=False)
class Tab:
    """One loading of the page.

    Attributes:
        state: The page's own record of its steps and its view.
        run: Its last run, which may be under way.
        trial: Its last dry run.
    """

    state: Json
    run: Job | None = None
    trial: Job | None = None
    id: str = field(default_factory=lambda: secrets.token_hex(8))


class Tabs:
    def __init__(self, first_state: Json) -> None:
        self.latest = Tab(first_state)
        self.by_id: dict[str, Tab] = {}

    def open(self, previous: str | None) -> Tab:
        """Start where the tab was before its reload, or else where the last edit was made.

        The id is new each time, since a browser gives a duplicated tab its original's storage.
        """
        model = self.by_id.get(previous or "", self.latest)
        tab = Tab(model.state, model.run)
        self.by_id[tab.id] = tab
        return tab

    def remember(self, tab: Tab, state: Json) -> None:
        if state["version"] > tab.state.get("version", 0):  # requests may overtake each other
            tab.state, self.latest = state, tab

    def list_jobs(self) -> set[Job]:
        return {job for tab in list(self.by_id.values()) for job in (tab.run, tab.trial) if job}
