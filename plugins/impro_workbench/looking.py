"""The endpoints for previews, and for what the page asks about one."""

from starlette.responses import Response, StreamingResponse

from impro_workbench.drafts import Card
from impro_workbench.endpoints import call, download
from impro_workbench.gallery import Gallery
from impro_workbench.lines import Lines
from impro_workbench.previews import Previews, Stale
from impro_workbench.tables import Table
from impro_workbench.tabs import Json
from impro_workbench.views import Choice, make_view

_MOST_HALVINGS = 24


class Looking:
    def __init__(self, lines: Lines, gallery: Gallery) -> None:
        self._lines, self._gallery, self._previews = lines, gallery, Previews()

    def abandon(self) -> None:
        self._previews.take_turn()

    @call
    def preview(self, cards: list[Card], file: str | None, frame: int, item: int) -> Json | None:
        checkpoint = self._previews.take_turn()
        pipeline = self._lines.make_draft(cards).pipeline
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

    @download
    def tile(
        self, id: str, level: str, x: str, y: str, channel: str = "", low: str = "", high: str = ""
    ) -> Response:
        chosen = int(channel) if channel else None
        span = (float(low), float(high)) if low else None
        picture = self._previews.pictures[id]
        tile = picture.draw_tile(min(int(level), _MOST_HALVINGS), int(x), int(y), chosen, span)
        return Response(tile, media_type="image/bmp")

    @call
    def sample(self, id: str, x: int, y: int) -> list[str]:
        return self._previews.pictures[id].spell_samples(x, y)

    @download
    def rows(self, id: str) -> Response:
        saved = {"Content-Disposition": 'attachment; filename="rows.csv"'}
        return StreamingResponse(Table.by_id[id].to_csv(), media_type="text/csv", headers=saved)
