"""Writing an image from its own file, when no step has changed a sample: no coding, no loss."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from operator import is_
from typing import BinaryIO

from impro.codecs import Codec
from impro.errors import ImproError
from impro.image import Image
from impro.metadata import Stored


def has_stored_samples(images: Sequence[Image], codec: Codec) -> bool:
    """Whether these are all the frames of one file in this format, which is still there."""
    first = images[0].stored
    if not first or (first.origin.format, first.origin.frames) != (codec.name, len(images)):
        return False
    frames = [i.stored.frame for i in images if i.stored and i.stored.origin == first.origin]
    return frames == list(range(len(images))) and _is_still_there(first)


def is_unchanged(images: Sequence[Image], codec: Codec, keep_location: bool) -> bool:
    """Whether a copy of their file would be these images, metadata and all."""
    if not codec.copies or not codec.copies(images[0]):
        return False
    if len(images) > 1 and not (codec.joins and codec.joins(images)):
        return False
    is_as_read = all(_has_stored_metadata(image, codec, keep_location) for image in images)
    return is_as_read and has_stored_samples(images, codec)


def _has_stored_metadata(image: Image, codec: Codec, keep_location: bool) -> bool:
    """Whether no step has changed it, and its line has no reason to hide any of it."""
    metadata = image.metadata
    if not image.stored or metadata is image.stored.metadata:
        return bool(image.stored)
    unmarked = metadata._replace(hides_location=False)
    if not codec.finds_all_private or not all(map(is_, unmarked, image.stored.metadata)):
        return False
    if any(block.is_attachment for block in metadata.blocks):  # such as what a crop hides
        return False
    from impro import tags

    is_private = any(block.is_private for block in metadata.blocks)
    return keep_location or not (is_private or tags.without_location(metadata)[1])


def copy(images: Sequence[Image], file: BinaryIO) -> None:
    with _source(images) as source:
        shutil.copyfileobj(source, file)


def rewrite(image: Image, codec: Codec, file: BinaryIO) -> None:
    assert codec.rewrite
    with _source([image]) as source:
        codec.rewrite(file, source, image)


@contextmanager
def stored_file(image: Image) -> Iterator[BinaryIO | None]:
    """The open file whose samples an image still has, so that a codec can reuse its coded data."""
    is_there = image.stored is not None and _is_still_there(image.stored)
    with _source([image]) if is_there else nullcontext() as source:
        yield source


@contextmanager
def _source(images: Sequence[Image]) -> Iterator[BinaryIO]:
    for image in images:  # a damaged file must fail here as it would anywhere
        if not (image.stored and image.stored.is_sound):
            image.verify()
    stored = images[0].stored
    assert stored
    with open(_path(stored), "rb") as source:
        yield source
        if stamp_of(os.fstat(source.fileno())) != stored.stamp:
            raise ImproError("the file has changed since it was opened")


def _path(stored: Stored) -> str:
    return str(stored.origin.path)


def _is_still_there(stored: Stored) -> bool:
    try:
        return stamp_of(os.stat(_path(stored))) == stored.stamp
    except OSError:
        return False


def stamp_of(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns
