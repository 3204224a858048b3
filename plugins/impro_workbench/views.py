"""All that the page shows for one step: the pictures before and after it, and its rows."""

from typing import Any, NamedTuple

from impro import Image, Origin, Pipeline, Step
from impro_workbench.drafts import with_steps
from impro_workbench.previews import Previews, Stage
from impro_workbench.tables import Table
from impro_workbench.tiles import Checkpoint


class Choice(NamedTuple):
    """Which file, which of its frames, and which of the pictures that come of that."""

    origin: Origin | None
    frame: int
    item: int


def make_view(
    previews: Previews, pipeline: Pipeline, choice: Choice, checkpoint: Checkpoint
) -> tuple[dict[str, Any], Table]:
    steps = [step for step in pipeline.steps if not step.acts]
    source = next((n for n, step in enumerate(steps) if step.operator.is_source), None)
    if source is None or (steps[source].operator.name == "read" and not choice.origin):
        return {}, Table()
    chosen = _choose_frames(steps, choice.frame)
    last = next((n for n, step in enumerate(steps) if step.operator.ends_images), len(steps))

    def run_first(count: int) -> Stage:
        first_steps = with_steps(pipeline, steps[: max(count, source + 1)])
        return previews.get_stage(first_steps, choice.origin, chosen, checkpoint)

    def describe(stage: Stage) -> dict[str, Any] | None:
        items = [n for n, image in enumerate(stage.images) if image.frame == wanted]
        is_of_file = bool(choice.origin and items and stage.images[items[0]].origin.frames > 1)
        if not is_of_file:  # the steps made them, so all are results to choose from
            items = list(range(len(stage.images)))
        if not items:
            return None
        picture = previews.get_picture(stage, items[min(choice.item, len(items) - 1)], checkpoint)
        fields = list(picture.image.fields.items())[-2:]
        caption = " ".join(f"{name}={value}" for name, value in fields)[:40]
        return picture.description | {"items": len(items), "caption": caption}

    first = run_first(0)
    if chosen and first.images and first.images[0].metadata.duration is None:  # it is no film
        chosen = range(choice.frame, choice.frame + 1)
    frames = first.images[0].origin.frames if choice.origin and first.images else 1
    wanted = min(choice.frame, frames - 1)
    before = describe(run_first(min(len(steps) - 1, last)))
    result = describe(run_first(last))
    stage = run_first(len(steps))
    measures = any(step.operator.measures or step.operator.fields for step in steps[source + 1 :])
    table = Table(stage.rows if measures else ())
    found: dict[str, Any] = {
        "before": before,
        "after": result,
        "notes": stage.notes,
        "frames": frames,
        "isAlone": bool(choice.origin) and any(step.operator.is_grouped for step in steps),
        "table": table.to_json(),
    }
    # Places count in the picture that went into the step that found them.
    finders = (n for n, step in enumerate(steps) if "x" in (step.operator.fields or ()))
    if table.count and "x" in stage.rows[0]:
        ground = run_first(next(finders, min(last, len(steps) - 1)))
        if ground.images:
            found["ground"] = describe(ground)
            found["boxes"] = [_to_box(row, ground.images[0]) for row in stage.rows[: Table.SHOWN]]
    return found, table


def _choose_frames(steps: list[Step], frame: int) -> range | None:
    """Choose the frames of a film that the steps need to give this one. None stands for all."""
    reaches = [step.frame_reach for step in steps]
    reach = sum(filter(None, reaches))
    return None if None in reaches else range(frame - reach, frame + reach + 1)


def _to_box(row: dict[str, Any], image: Image) -> list[float] | None:
    """Left, top, width and height in pixels, of an object, a face or a point."""
    box = [row.get("left", row.get("x")), row.get("top", row.get("y"))]
    box += [row.get("width", 1), row.get("height", 1)]
    numbers = [float(number) for number in box if isinstance(number, int | float)]
    if image.metadata.resolution and "unit" in row:
        across, down, _ = image.metadata.resolution.per(row["unit"])
        scales = across, down, across, down
        numbers = [number * scale for number, scale in zip(numbers, scales, strict=False)]
    return numbers if len(numbers) == 4 else None
