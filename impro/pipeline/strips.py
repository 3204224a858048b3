"""Running a huge picture in strips, between a codec that streams and another."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from impro.codecs import Strips
from impro.errors import PluginError
from impro.files.fitting import depends_on_content
from impro.files.listing import Input
from impro.files.reading import Reader
from impro.files.writing import Writer
from impro.image import Image
from impro.pipeline.stages import Item, Stage, Step, Store, Work

MIN_PICTURE_BYTES = 1 << 24
STRIP_BYTES = 1 << 22


def run_in_strips(source: Input, stages: Sequence[Stage], reader: Reader, work: Work) -> bool:
    """Stage the output if the source, the stages and the target all allow strips."""
    if source.problem or not source.is_large or not stages:
        return False
    *earlier, last = stages
    steps = [stage for stage in earlier if isinstance(stage, Step) and _reach(stage) is not None]
    writer = last.sink if isinstance(last, Store) else None
    if len(steps) < len(earlier) or not isinstance(writer, Writer):
        return False
    with reader.strips(source) as strips:
        if strips is None:
            return False
        block = next(strips.blocks)
        if block.pixels[0].nbytes * strips.height < MIN_PICTURE_BYTES:
            return False
        results = _filtered(Strips(strips.height, chain([block], strips.blocks)), steps, work)
        first = next(results)
        codec = writer.codec_for([first])
        if codec.write_strips is None or depends_on_content(first, codec):
            return False
        output = writer.streamed(
            first, Strips(strips.height, chain([first], results)), work.staging
        )
        work.outputs.append(output)
    return True


def _reach(step: Step) -> int | None:
    if not step.is_transform or step.supplied:
        return None
    return step.operator.reach(step.arguments)


def _filtered(strips: Strips, steps: Sequence[Step], work: Work) -> Iterator[Image]:
    """The steps applied to each strip with a margin of their joint reach, which is then cut off."""
    margin = sum(_reach(step) or 0 for step in steps)
    first = next(strips.blocks)
    height = max(STRIP_BYTES // first.pixels[0].nbytes, 4 * margin, 1)
    held, held_from = [first.pixels], 0
    for top in range(0, strips.height, height):
        bottom = min(top + height, strips.height)
        start, stop = max(top - margin, 0), min(bottom + margin, strips.height)
        while held_from + sum(map(len, held)) < stop:
            held.append(next(strips.blocks).pixels)
        rows = (held[0] if len(held) == 1 else np.concatenate(held))[start - held_from :]
        keep_from = max(bottom - margin, 0)
        held, held_from = [rows[keep_from - start :]], keep_from
        items = [Item(first.replace(pixels=rows[: stop - start]), {})]
        for step in steps:
            items = step.apply(items, work)
            if items[0].image.pixels.shape[:2] != (stop - start, first.width):
                raise PluginError(f"{step.operator.name} declares a reach but changes the size")
        result = items[0].image
        yield result.replace(pixels=result.pixels[top - start : bottom - start])
