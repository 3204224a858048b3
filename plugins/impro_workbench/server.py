"""The web application: the page's files, and the endpoints of each of its parts."""

from pathlib import Path

from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from impro import Pipeline
from impro_workbench.endpoints import call, list_routes
from impro_workbench.faces import Faces
from impro_workbench.forms import Forms
from impro_workbench.gallery import Gallery
from impro_workbench.jobs import Job
from impro_workbench.lines import Lines
from impro_workbench.looking import Looking
from impro_workbench.runs import Runs
from impro_workbench.tabs import Json, Tab, Tabs


class Workbench:
    """One person's session, in any number of tabs."""

    def __init__(self, base: Pipeline, state: Json, examples: list[Json]) -> None:
        self._examples, self._first_cards = examples, state["cards"]
        self._tabs = Tabs(state)
        self._forms, self._lines, self._gallery = Forms(base), Lines(base), Gallery(base)
        self._looking = Looking(self._lines, self._gallery)
        self._runs, self._faces = Runs(self._lines, self._tabs), Faces(self._lines)

    def make_app(self, key: str) -> Starlette:
        parts = self._forms, self._lines, self._gallery, self._looking, self._runs, self._faces
        routes = [route for part in (self, *parts) for route in list_routes(part, self._tabs)]
        page = Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
        return Starlette(routes=[Mount(f"/{key}", routes=[*routes, page])])

    def abandon(self) -> list[Job]:
        """Tell all work to end, and return the jobs, which may take a while to do so."""
        self._looking.abandon()
        jobs = [*self._tabs.list_jobs(), *self._faces.list_jobs()]
        for job in jobs:
            job.cancel()
        return jobs

    def spell_edited_command(self) -> str | None:
        """The command for the steps that were edited last, unless they are the first ones."""
        state = self._tabs.latest.state
        if state["cards"] == self._first_cards:
            return None
        return self._lines.make_draft(state["cards"], state["options"]).spell()["command"]

    @call
    def start(self, previous: str | None) -> Json:
        tab, forms = self._tabs.open(previous), self._forms.list_forms()
        return {"tab": tab.id, "state": tab.state, "forms": forms, "examples": self._examples}

    @call
    def remember(self, tab: Tab, state: Json) -> None:
        self._tabs.remember(tab, state)
