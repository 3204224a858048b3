"""The endpoints for previews, and for what the page asks about one."""

import json
from collections import OrderedDict
from typing import Any, TypedDict, Unpack

from starlette.responses import Response, StreamingResponse

from impro_workbench.drafts import Card
from impro_workbench.endpoints import call, download
from impro_workbench.gallery import Gallery
from impro_workbench.lines import Lines
from impro_workbench.previews import Previews, Stale
from impro_workbench.rendering import Display, to_data_url
from impro_workbench.sketches import Sketcher
from impro_workbench.tables import Table
from impro_workbench.tabs import Json, Tab
from impro_workbench.tiles import Picture, Window
from impro_workbench.views import Choice, View

_MOST_HALVINGS = 24
_HELD_VIEWS = 3  # a tab whose view has gone asks for it again
_GLANCE_SIDE, _GLANCE_BYTES = 128, 80 << 20


class Asked(TypedDict):
    """What a view is of. The last card is the selected one, and ``file`` is the gallery's id."""

    cards: list[Card]
    options: list[str]
    file: str | None
    frame: int
    item: int


class Looking:
    def __init__(self, lines: Lines, gallery: Gallery) -> None:
        self._lines, self._gallery, self._sketcher = lines, gallery, Sketcher(lines)
        self._previews, self._glances = Previews(), Previews(_GLANCE_BYTES)
        self._views: OrderedDict[str, View] = OrderedDict()  # by tab, the latest last

    def abandon(self) -> None:
        self._previews.abandon()
        self._glances.abandon()

    @call
    def preview(self, tab: Tab, **asked: Unpack[Asked]) -> Json | None:
        self._glances.take_turn(tab.id)
        if not (view := self._make_view(self._previews, tab, asked)):
            return None
        self._views[tab.id] = view
        self._views.move_to_end(tab.id)
        while len(self._views) > _HELD_VIEWS:
            self._views.popitem(last=False)
        return {**asked, **view.to_json()}

    @call
    def sketch(
        self, tab: Tab, card: Card, source: str, window: Window, display: Json, under: str | None
    ) -> Json | None:
        self._previews.take_turn(tab.id)  # the exact result for the old value is of no use now
        self._glances.take_turn(tab.id)
        left, top, width, height = window
        pictures = Picture.by_id[source], Picture.by_id[under] if under else None
        part = left, top, width, height
        return self._sketcher.draw(card, pictures[0], part, Display(**display), pictures[1])

    @call
    def glance(self, tab: Tab, outlines: bool | None, **asked: Unpack[Asked]) -> Json | None:
        """A small picture of a step's result on one more file, and how many rows that gives."""
        if not (view := self._make_view(self._glances, tab, asked)):
            return None
        answer: Json = {"rows": view.row_count, "error": view.failure and view.failure[1]}
        if not view.failure and (shown := view.ground or view.after):
            ground, objects = shown, None
            if shown.under and (shown.picture.is_labels if outlines is None else outlines):
                ground, objects = shown.under, shown.picture
            small = ground.picture.draw_small(_GLANCE_SIDE, Display(ground.spans), objects)
            answer["source"] = to_data_url(small)
        return answer

    @download
    def tile(
        self, id: str, level: str, x: str, y: str, display: str, objects: str = ""
    ) -> Response:
        outlined = Picture.by_id[objects] if objects else None
        place = min(int(level), _MOST_HALVINGS), int(x), int(y)
        tile = Picture.by_id[id].draw_tile(*place, Display(**json.loads(display)), outlined)
        return Response(tile, media_type="image/bmp")

    @call
    def sample(self, ids: list[str], x: int, y: int) -> list[list[str]]:
        return [Picture.by_id[id].spell_samples(x, y) for id in ids]

    @call
    def locate(self, tab: Tab, view: str, row: int) -> Any:
        return self._get_view(tab, view).locate(row)

    @call
    def pick(self, tab: Tab, view: str, x: int, y: int) -> int | None:
        return self._get_view(tab, view).pick(x, y)

    @download
    def rows(self, id: str) -> Response:
        saved = {"Content-Disposition": 'attachment; filename="rows.csv"'}
        return StreamingResponse(Table.by_id[id].to_csv(), media_type="text/csv", headers=saved)

    def _get_view(self, tab: Tab, id: str) -> View:
        if (view := self._views[tab.id]).id != id:
            raise LookupError(id)
        return view

    def _make_view(self, previews: Previews, tab: Tab, asked: Asked) -> View | None:
        """None if the tab has asked for another meanwhile."""
        checkpoint = previews.take_turn(tab.id)
        draft, file = self._lines.make_draft(asked["cards"], asked["options"]), asked["file"] or ""
        choice = Choice(self._gallery.origins.get(file), asked["frame"], asked["item"])
        if choice.origin:
            self._gallery.refuse_if_it_crashes(file)
        with previews.lock:
            try:
                checkpoint()
                return View(previews, draft, choice, checkpoint)
            except Stale:
                return None
