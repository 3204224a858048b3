"""`read`, `read_all` and `write` for Python, which follow the rules of the command line."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from impro.arrays import Array
from impro.errors import ImproError, UsageError
from impro.files.commit.committer import Committer, Delivery
from impro.files.commit.overwrite_rules import Ledger
from impro.files.commit.staging import Existing, Staging
from impro.files.input.listing import Selection, list_inputs
from impro.files.input.reading import Reader
from impro.files.output.format_choice import find_asked_codec
from impro.files.output.max_bytes import ByteCount
from impro.files.output.name_templates import Target
from impro.files.output.writing import Writer
from impro.image.borrowing import BorrowedArrays, as_image
from impro.image.frames import gather
from impro.image.image import Image
from impro.image.paper import Paper
from impro.lazy import limits
from impro.lazy.scope import Scope
from impro.lazy.spill import Spool
from impro.registry import Registry
from impro.steps.parameters import Parameter

PathLike: TypeAlias = str | os.PathLike[str]

_REGISTRY = Registry()
_FLAG = re.compile("(?<= )--(overwrite|keep-location)")


def read(path: PathLike, *, frame: int | None = None, **options: Any) -> Image:
    """Read one image. A file of several frames needs ``frame``; options are as for `read_all`."""
    files = _open_files([path], **options)
    frames = next(files)
    if next(files, None) is not None:
        raise ImproError(f"{path} stands for several files: use read_all")
    if frame is None and len(frames) > 1:
        raise ImproError(f"{path} holds {len(frames)} frames: give frame=, or use read_all")
    if not -len(frames) <= (frame or 0) < len(frames):
        raise ImproError(f"{path} has no frame {frame}")
    return frames[frame or 0].loaded()


def read_all(*paths: PathLike, **options: Any) -> Iterator[Image]:
    """Every frame of some files, folders and patterns, one at a time.

    Options are ``max_pixels`` and those of the step ``read``, such as ``byte_order="big"``.
    """
    for frames in _open_files(paths, **options):
        yield from map(Image.loaded, frames)


def write(
    images: Image | Array | Iterable[Image | Array],
    target: PathLike,
    *,
    format: str | None = None,
    overwrite: bool = False,
    keep_location: bool = False,
    keep_times: bool = False,
    max_bytes: int | str | None = None,
    paper: Paper | str | None = None,
    **options: Any,
) -> list[Path]:
    """Write to a file, a folder or a template, and return the paths written.

    Several images written to one file are its frames. Further options are those of the step
    ``write``, such as ``quality=80``.
    """
    options = _check_options(
        options, (p for codec in _REGISTRY.codecs() for p in codec.write_options)
    )
    where = Target.parse(os.fspath(target))
    existing = Existing.OVERWRITE if overwrite else Existing.REFUSE
    codec = find_asked_codec(where, format, _REGISTRY)
    limit = Parameter("max_bytes", ByteCount | None).accept(max_bytes)
    sheet = Parameter("paper", Paper | None).accept(paper)
    writer = Writer(
        where, existing, _REGISTRY, codec, options, keep_location, limit, keep_times, sheet
    )
    staging = Staging()
    committer = Committer(staging, Ledger())
    is_one = isinstance(images, Image | np.ndarray)
    stream = map(as_image, BorrowedArrays().borrow([images] if is_one else images))
    written: list[Path] = []
    try:
        for _, group in groupby(stream, lambda image: where.is_fixed or image.origin):
            spool = Spool()
            named = (_name_frame(image, n, where.is_fixed) for n, image in enumerate(group))
            staged = writer.outputs(dict(enumerate(gather(named, spool))), staging)
            committed = committer.commit(Delivery(Scope(spool, plugin="core").call(list, staged)))
            written += (Path(placed.output.shown) for placed in committed)
    except ImproError as error:  # its advice names options as the command line spells them
        error.args = (_FLAG.sub(lambda flag: f"{flag[1].replace('-', '_')}=True", str(error)),)
        raise
    finally:
        staging.clear(leftovers=False)
    return written


def _open_files(
    paths: Iterable[PathLike],
    maxval: float | None = None,
    max_pixels: int = limits.MAX_PIXELS,
    exclude: PathLike | Sequence[PathLike] = (),
    **options: Any,
) -> Iterator[Sequence[Image]]:
    options = _check_options(
        options, (p for codec in _REGISTRY.codecs() for p in codec.read_options)
    )
    reader = Reader(_REGISTRY, max_pixels, maxval, options)
    words = [os.fspath(path) for path in paths]
    patterns = [exclude] if isinstance(exclude, str | os.PathLike) else exclude
    selection = Selection([os.fspath(pattern) for pattern in patterns])
    with ExitStack() as cleanup:
        for source in list_inputs(words, _REGISTRY, cleanup, selection):
            yield reader.frames(source, Spool())


def _name_frame(image: Image, position: int, is_sequence: bool) -> Image:
    """Number the frames of a sequence, and give a name to an image that has none."""
    if not image.origin.stem:
        return image.with_name("image").replace(frame=position)
    if not is_sequence:
        return image
    own_place = (image.origin, image.frame) if image.origin.path else None
    return image.replace(frame=position, came_from=image.came_from or own_place)


def _check_options(options: dict[str, Any], known: Iterable[Parameter]) -> dict[str, Any]:
    given = {name: value for name, value in options.items() if value is not None}
    parameters = {parameter.name: parameter for parameter in known} if given else {}
    if unknown := given.keys() - parameters.keys():
        raise UsageError(f"no format has the option '{min(unknown)}'")
    return {name: parameters[name].accept(value) for name, value in given.items()}
