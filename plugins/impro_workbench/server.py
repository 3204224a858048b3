"""The HTTP API: each of the `Workbench`'s listed methods is an endpoint of its name."""

import json
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from impro import ImproError, Pipeline
from impro_workbench.faces import Faces
from impro_workbench.forms import Card, Draft, parse_cards, to_form
from impro_workbench.gallery import Gallery
from impro_workbench.jobs import Job
from impro_workbench.previews import Previews, Stale
from impro_workbench.tables import Table
from impro_workbench.views import Choice, make_view

Json = dict[str, Any]

_MOST_HALVINGS = 24


class Workbench:
    """One person's session. The page keeps its state here, so that a reload loses nothing."""

    def __init__(self, base: Pipeline, cards: list[Card], examples: dict[str, str]) -> None:
        self._base, self._examples, self._first_cards = base, examples, cards
        self._operators = {operator.name: operator for operator in base.operators()}
        self._state: Json = {"cards": cards, "selected": len(cards) - 1}
        self._gallery, self._previews, self._faces = Gallery(base), Previews(), Faces(base)
        self._job: Job | None = None
        self._table = Table()

    def make_app(self, key: str) -> Starlette:
        calls: list[Callable[..., Any]] = [
            *(self.start, self.remember, self.parse, self.check),
            *(self.files, self.preview, self.sample),
            *(self.run, self.do_the_rest, self.progress, self.cancel),
            *(self.find_faces, self.found_faces, self.enrol, self.rename),
        ]
        downloads: list[Callable[..., Any]] = [self.tile, self.thumbnail, self.face, self.rows]
        routes = [
            *(Route(f"/api/{f.__name__}", _to_endpoint(f), methods=["POST"]) for f in calls),
            *(Route(f"/api/{f.__name__}", _to_endpoint(f)) for f in downloads),
            Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
        ]
        return Starlette(routes=[Mount(f"/{key}", routes=routes)])

    def abandon(self) -> list[Job]:
        """Tell all work to end, and return the jobs, which may take a while to do so."""
        self._previews.take_turn()
        jobs = list(filter(None, [self._job, *self._faces.jobs.values()]))
        for job in jobs:
            job.cancel()
        return jobs

    def spell_edited_command(self) -> str | None:
        """The command for the steps on the page, unless they are those that it opened with."""
        if self._state["cards"] == self._first_cards:
            return None
        return self._make_draft(self._state["cards"]).spell()["command"]

    # The pipeline

    def start(self) -> Json:
        forms = [to_form(operator, self._base) for operator in self._operators.values()]
        return {"forms": forms, "state": self._state, "examples": self._examples}

    def remember(self, state: Json) -> None:
        if state["version"] > self._state.get("version", 0):  # requests may overtake each other
            self._state = state

    def parse(self, text: str) -> list[Card]:
        return parse_cards(self._base, text)

    def check(self, cards: list[Card]) -> Json:
        draft = self._make_draft(cards)
        pairs = zip(draft.places, draft.pipeline.steps, strict=True)
        acting = [place for place, step in pairs if step.acts]
        return {"problems": draft.problems, "acting": acting} | draft.spell()

    def _make_draft(self, cards: list[Card]) -> Draft:
        return Draft(self._base, self._operators, cards)

    # Looking

    def files(self, paths: list[str], exclude: Sequence[str] = ()) -> Json:
        return self._gallery.list_files(paths, exclude)

    def thumbnail(self, id: str) -> Response:
        return Response(self._gallery.thumbnail(id), media_type="image/jpeg")

    def preview(self, cards: list[Card], file: str | None, frame: int, item: int) -> Json | None:
        checkpoint = self._previews.take_turn()
        pipeline = self._make_draft(cards).pipeline
        reads = any(step.operator.name == "read" for step in pipeline.steps)
        choice = Choice(self._gallery.origins.get(file or "") if reads else None, frame, item)
        if file and choice.origin:
            self._gallery.refuse_if_it_crashes(file)
        with self._previews.lock:
            try:
                checkpoint()
                shown, self._table = make_view(self._previews, pipeline, choice, checkpoint)
            except Stale:
                return None
        return shown

    def tile(
        self, id: str, level: str, x: str, y: str, channel: str = "", low: str = "", high: str = ""
    ) -> Response:
        chosen = int(channel) if channel else None
        span = (float(low), float(high)) if low else None
        picture = self._previews.pictures[id]
        tile = picture.draw_tile(min(int(level), _MOST_HALVINGS), int(x), int(y), chosen, span)
        return Response(tile, media_type="image/bmp")

    def sample(self, id: str, x: int, y: int) -> list[str]:
        return self._previews.pictures[id].spell_samples(x, y)

    def rows(self, of: str) -> Response:
        table = self._job.table if of == "run" and self._job else self._table
        saved = {"Content-Disposition": 'attachment; filename="rows.csv"'}
        return StreamingResponse(table.to_csv(), media_type="text/csv", headers=saved)

    # Running

    def run(self, cards: list[Card], dry: bool) -> None:
        if self._job and self._job.is_running and not self._job.is_dry:
            raise ImproError("another run is under way")
        self.cancel()
        self._job = Job(self._make_draft(cards).require_valid(), dry_run=dry)

    def do_the_rest(self) -> None:
        if not self._job or self._job.is_running or self._job.is_dry:
            raise ImproError("there is no run to finish")
        self._job = self._job.resume()

    def progress(self) -> Json | None:
        return self._job.status() if self._job else None

    def cancel(self, kind: str | None = None) -> None:
        job = self._faces.jobs.get(kind) if kind else self._job
        if job:
            job.cancel()

    # Faces

    def find_faces(self, kind: str, cards: list[Card], library: str) -> None:
        reads = [card for card in cards if card["name"] == "read"]
        steps = self._make_draft(reads).require_valid().steps
        if not steps:
            raise ImproError("choose a folder of photos first")
        self._faces.search(kind, steps[0].words, library)

    def found_faces(self, kind: str) -> Json | None:
        return self._faces.status(kind)

    def face(self, kind: str, id: str) -> Response:
        return Response(self._faces.thumbnail(kind, id), media_type="image/jpeg")

    def enrol(self, people: list[tuple[str, list[str]]], library: str) -> Json:
        return self._faces.enrol(dict(people), library)

    def rename(self, old: str, new: str) -> None:
        self._faces.rename(old, new)


def _to_endpoint(function: Callable[..., Any]) -> Callable[[Request], Awaitable[Response]]:
    """Wrap a method, whose arguments come from the query or a JSON body, to run on a thread."""

    async def endpoint(request: Request) -> Response:
        try:
            given = await request.json() if request.method == "POST" else request.query_params
            answer, status = await run_in_threadpool(function, **given), 200
        except (ImproError, OSError) as error:
            answer, status = {"error": str(error)}, 422
        except LookupError:
            answer, status = {"error": "that is no longer there"}, 404
        if isinstance(answer, Response):
            return answer
        return Response(json.dumps(answer), status, media_type="application/json")

    return endpoint
