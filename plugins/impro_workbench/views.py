"""All that the page shows for one step: the pictures before and after it, and its rows."""

import uuid
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from impro import Image, ImproError, Origin, Step
from impro_workbench.drafts import Draft, with_steps
from impro_workbench.groups import Group
from impro_workbench.places import Places, has_fields_of
from impro_workbench.previews import Previews, Stage
from impro_workbench.rendering import Spans, find_spans
from impro_workbench.sequences import Survey
from impro_workbench.tiles import Checkpoint, Picture

_AXES = ("t", "z")
_LONGEST_CAPTION = 60


class Choice(NamedTuple):
    """Which file, which of its frames, and which of the pictures that come of that."""

    origin: Origin | None
    frame: int = 0
    item: int = 0


class Shown(NamedTuple):
    """A picture with its contrast. ``under`` is the one in which its objects were found."""

    picture: Picture
    spans: Spans
    under: "Shown | None" = None

    def to_json(self) -> dict[str, Any]:
        under = self.under and self.under.to_json()
        caption = _make_caption(self.picture.image)
        return self.picture.describe(self.spans) | {"under": under, "caption": caption}


class View:
    """What the last of a draft's cards makes of one file. It keeps alive all that it shows.

    Attributes:
        before: The input of that card; None if an earlier one is wrong or fails.
        after: Its result, or else the last picture that could be made.
        ground: The picture on which the places of the rows count.
        row_count: None if the steps measure nothing.
        failure: The number of the card that fails on this picture, and why.
    """

    def __init__(self, previews: Previews, draft: Draft, choice: Choice, checkpoint: Checkpoint):
        self.id, self.choice, self.selected = uuid.uuid4().hex, choice, len(draft.problems) - 1
        self.before: Shown | None = None
        self.after: Shown | None = None
        self.ground: Shown | None = None
        self.failure: tuple[int, str] | None = None
        self.row_count: int | None = None
        self._stage, self._survey = Stage(), Survey()
        self._previews, self._pipeline, self._checkpoint = previews, draft.pipeline, checkpoint
        self._places: Places | None = None
        self._results: list[Image] = []
        self._grounds = Stage()
        self._group: Group = ()
        pairs = zip(draft.places, draft.pipeline.steps, strict=True)
        shown = [(card, step) for card, step in pairs if not step.acts]
        self._cards, self._steps = [card for card, _ in shown], [step for _, step in shown]
        self._wrong = next((n for n, each in enumerate(draft.problems) if each), None)
        sources = (n for n, step in enumerate(self._steps) if step.operator.is_source)
        self._source = next(sources, -1)
        if self._source < 0:
            return
        if (source := self._steps[self._source]).operator.name != "read":
            self.choice = choice._replace(origin=None)
        elif choice.origin:
            self._survey = previews.get_survey(draft.pipeline, source, choice.origin, checkpoint)
            shown_steps = with_steps(draft.pipeline, self._steps)
            self._group = previews.get_group(shown_steps, choice.origin, checkpoint)
        else:
            return
        self.choice = self.choice._replace(frame=min(choice.frame, self._survey.frames - 1))
        self._fill()
        self._checkpoint = lambda: None  # later questions are not given up for newer previews

    def to_json(self) -> dict[str, Any]:
        origin, failure = self.choice.origin, self.failure
        table = self._stage.table.to_json() if self.row_count else None
        on_streams = (step for step in self._steps if step.operator.takes.name == "STREAM")
        joining = [step for step in on_streams if "file" not in step.by]
        is_whole = _choose_frames(self._steps, 0, self._survey.is_film) is None
        pictures = {"before": self.before, "after": self.after, "ground": self.ground}
        return {name: shown and shown.to_json() for name, shown in pictures.items()} | {
            "id": self.id,
            "selected": self.selected,
            "name": origin.name if origin else "",
            "frame": self.choice.frame,
            "frames": self._survey.frames,
            "slices": self._survey.slices,
            "items": len(self._list_for_frame(self._results, self.choice.frame)),
            "wrong": self._wrong,
            "failed": failure and {"card": failure[0], "message": failure[1]},
            "notes": self._stage.notes,
            "isAlone": bool(origin) and len(joining) > bool(self._group),
            "isWholeFile": is_whole,
            "rows": self.row_count,
            "table": table and table | {"source": self._stage.identity},
            "hasPlaces": self._places is not None,
        }

    def locate(self, row: int) -> dict[str, Any] | None:
        """A row's box, and the frame and the result for which a view has it on its ground."""
        if not self._places or not (place := self._places.locate(row)):
            return None
        ground = self._grounds.images[place.ground]
        frame = self._find_frame_of(ground)
        results = [self._results[n] for n in self._list_for_frame(self._results, frame)]
        own = (n for n, each in enumerate(results) if has_fields_of(self._stage.rows[row], each))
        is_here = self.ground is not None and self.ground.picture.image is ground
        return {"box": place[1:], "frame": frame, "item": next(own, 0), "isHere": is_here}

    def pick(self, x: int, y: int) -> int | None:
        """The row of the object at a pixel of the ground."""
        if not (self._places and self.ground):
            return None
        image = self.ground.picture.image
        index = next(n for n, each in enumerate(self._grounds.images) if each is image)
        return self._places.pick(index, x, y)

    def _fill(self) -> None:
        steps, count = self._steps, len(self._steps)
        while count > self._source:
            try:
                self._show_first(count)
                break
            except ImproError as error:  # one step fewer tells whether the fault is this one's
                count -= 1
                self.failure = self._cards[count], str(error)
        else:
            return
        earlier = sum(card < self.selected for card in self._cards)
        is_reached = count >= earlier and self._wrong in (None, self.selected)
        if is_reached and earlier > self._source:
            self.before = self._show(earlier, self.after)
        measuring = (step.operator for step in steps[self._source + 1 : count])
        if not self.failure and any(each.measures or each.fields for each in measuring):
            self.row_count = len(self._stage.rows)
            self._find_places()

    def _show_first(self, count: int) -> None:
        stage = self._run(count)
        self.after = self._show(count)
        self._stage, self._results = stage, self._run(self._count_to_pictures(count)).images

    def _find_places(self) -> None:
        finders = [n for n, step in enumerate(self._steps) if "x" in (step.operator.fields or ())]
        if not finders:
            return
        self._grounds, finder = self._run(finders[-1]), self._steps[finders[-1]].operator
        pieces = [] if finder.ends_images else self._run(finders[-1] + 1).images
        places = Places(self._stage.rows, self._grounds.images, pieces)
        ground = self._show(finders[-1], self.after)
        if ground and ground.picture.is_labels and "label" in (finder.fields or ()):
            # An object that has lost its row, as by `--min-area`, is not drawn either.
            picture, labels = ground.picture, places.list_labels(ground.picture.image)
            if labels is not None:
                some = self._stage.measured.setdefault(picture.id, picture.with_only(labels))
                self.after = ground = ground._replace(picture=some)
        if self.row_count and places.locate(0):
            self._places, self.ground = places, ground

    def _run(self, count: int, frame: int | None = None) -> Stage:
        """Run the first steps, on the frames that all the steps need in order to give this one."""
        frame = self.choice.frame if frame is None else frame
        steps = self._steps[: max(count, self._source + 1)]
        frames = _choose_frames(self._steps, frame, self._survey.is_film)
        if self._survey.frames == 1 and not self._group:
            frames = range(1)
        pipeline = with_steps(self._pipeline, steps)
        files: Group = (self.choice.origin,) if self.choice.origin else ()
        if self._group and any(step.operator.is_grouped for step in steps):
            files = self._group
        return self._previews.get_stage(pipeline, files, frames, self._checkpoint)

    def _count_to_pictures(self, count: int) -> int:
        """How many of the first steps still pass on pictures."""
        steps = enumerate(self._steps[:count])
        return next((n for n, step in steps if step.operator.ends_images), count)

    def _show(self, count: int, result: Shown | None = None) -> Shown | None:
        """The chosen picture after some steps, or the one from which a later result came."""
        count = self._count_to_pictures(count)
        if not (picture := self._choose(count, self.choice.frame, result and result.picture.image)):
            return None
        shown = Shown(picture, self._find_steady_spans(count, picture))
        if picture.is_labels or picture.is_mask:
            return shown._replace(under=self._find_under(count, picture))
        return shown

    def _choose(self, count: int, frame: int, result: Image | None = None) -> Picture | None:
        stage = self._run(count, frame)
        indices = self._list_for_frame(stage.images, frame)
        if result:
            own = [n for n in indices if has_fields_of(result.fields, stage.images[n])]
            indices = own or indices
        if not indices:
            return None
        return stage.get_picture(indices[min(self.choice.item, len(indices) - 1)], self._checkpoint)

    def _list_for_frame(self, images: Sequence[Image], frame: int) -> list[int]:
        """Which images come of a frame. Those that were made from several count for each."""
        survey = self._survey
        place = dict(zip(_AXES, divmod(frame, survey.slices), strict=True)) if survey.slices else {}

        def is_of_frame(image: Image) -> bool:
            if image.origin.frames == survey.frames > 1:
                return image.frame == frame
            return has_fields_of(place, image)

        return [n for n, image in enumerate(images) if is_of_frame(image)]

    def _find_frame_of(self, image: Image) -> int:
        survey = self._survey
        if image.origin.frames == survey.frames > 1:
            return image.frame
        if not survey.slices:
            return self.choice.frame
        now = divmod(self.choice.frame, survey.slices)
        t, z = (int(image.fields.get(axis, at)) for axis, at in zip(_AXES, now, strict=True))
        return t * survey.slices + z

    def _find_steady_spans(self, count: int, picture: Picture) -> Spans:
        """A contrast that is the same for all frames, so that they can be compared."""
        image = picture.image
        if picture.is_labels or (image.maxval == 255 and not any(picture.spans)):
            return picture.spans
        samples = []
        for frame in self._survey.bright:
            with suppress(ImproError):  # that frame tells so when it is chosen
                other = self._choose(count, frame, image.without_fields(*_AXES))
                if other and _are_alike(other.image, image):
                    samples.append(other.sample)
        return find_spans(samples) if samples else picture.spans

    def _find_under(self, count: int, objects: Picture) -> Shown | None:
        """The earliest picture whose pixels lie where those of the objects do."""
        own = objects.image
        joins = [n for n, step in enumerate(self._steps[:count]) if step.operator.is_grouped]
        start = max(joins, default=self._source) + 1
        for earlier in range(start, count):
            if earlier > start and not self._steps[earlier - 1].operator.changes_pixels:
                continue
            picture = self._choose(earlier, self.choice.frame, own)
            if not picture or picture.is_labels or picture.is_mask:
                continue
            image = picture.image
            lies_alike = (image.size, image.metadata.moves) == (own.size, own.metadata.moves)
            if lies_alike:
                return Shown(picture, self._find_steady_spans(earlier, picture))
        return None


def _choose_frames(steps: list[Step], frame: int, is_film: bool) -> range | None:
    """Choose the frames that the steps need to give this one. None stands for all."""
    reaches = [step.frame_reach for step in steps]
    reach = sum(filter(None, reaches)) * is_film
    return None if None in reaches else range(frame - reach, frame + reach + 1)


def _are_alike(one: Image, other: Image) -> bool:
    return (one.channels, one.dtype, one.maxval) == (other.channels, other.dtype, other.maxval)


def _make_caption(image: Image) -> str:
    """What tells it from the other pictures of its file."""
    named = {name: image.fields[name] for name in _AXES if name in image.fields}
    if not named and image.origin.frames > 1:
        named["frame"] = image.frame
    named |= [each for each in image.fields.items() if each[0] not in _AXES][:2]
    words = (
        f"{n} {v:g}" if isinstance(v, float) else f"{n} {v}" for n, v in named.items() if v != ""
    )
    return ", ".join(words)[:_LONGEST_CAPTION]
