"""The steps that belong to the engine. All but ``info`` build a part of the plan."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

from impro.arguments import Range
from impro.errors import UsageError
from impro.files.listing import check_paths
from impro.files.reading import Reader
from impro.files.staging import Existing
from impro.files.targets import Target
from impro.files.writing import Copier, Writer, asked_codec
from impro.image import Image
from impro.pipeline.stages import Keep, Store, Use
from impro.registry import Registry


class Context(NamedTuple):
    """What a built-in step is given besides its words. ``options`` are those that codecs add."""

    registry: Registry
    max_pixels: int
    options: dict[str, Any]


class Read(NamedTuple):
    paths: tuple[str, ...]
    reader: Reader


def read(
    context: Context, *path: str, maxval: Annotated[float, Range(above=0)] | None = None
) -> Read:
    """Read files, folders, glob patterns or standard input.

    Folders are read recursively, in natural order. Formats are recognised by content; hidden
    files and files that are not images are skipped and counted.

    Args:
        path: A file, a folder, a quoted pattern, or - for standard input.
        maxval: The sample that means white, such as 4095 for 12-bit data in a 16-bit file.

    Example: read scans/
    """
    check_paths(path)
    return Read(path, Reader(context.registry, context.max_pixels, maxval, context.options))


def write(
    context: Context,
    target: str,
    *,
    format: str | None = None,
    overwrite: bool = False,
    skip_existing: bool = False,
) -> Store:
    """Write the images, and pass them on.

    A folder mirrors the input tree. A template may hold {dir}, {stem}, {ext}, {frame}, {index}
    and any field.

    Args:
        target: A file, a folder ending in /, a template, or - for standard output.
        format: See `impro formats`. Default: by the target's extension, or the source's.
        overwrite: Replace files that exist.
        skip_existing: Leave files that exist, to finish an interrupted job.

    Example: write out/ --format png
    """
    where = Target.parse(target)
    codec = asked_codec(where, format, context.registry)
    existing = _existing(overwrite, skip_existing)
    return Store(Writer(where, existing, context.registry, codec, context.options))


def copy(
    context: Context, target: str, *, overwrite: bool = False, skip_existing: bool = False
) -> Store:
    """Copy each image's source file, byte for byte, and pass the image on.

    Args:
        target: A file, a folder ending in /, or a template, as for `write`.
        overwrite: Replace files that exist.
        skip_existing: Leave files that exist, to finish an interrupted job.

    Example: copy "sorted/{ext}/"
    """
    return Store(Copier(Target.parse(target), _existing(overwrite, skip_existing)))


def keep(context: Context, name: str) -> Keep:
    """Remember the current image, for `use` or as a later step's second image.

    Args:
        name: What to call it.

    Example: keep raw
    """
    return Keep(name)


def use(context: Context, name: str) -> Use:
    """Return to a kept image, with the fields measured since.

    Args:
        name: The name given to `keep`.

    Example: use raw
    """
    return Use(name)


BUILDERS: tuple[Callable[..., Any], ...] = (read, write, copy, keep, use)


@dataclass
class Info:
    format: str | None
    width: int
    height: int
    channels: int
    dtype: str
    maxval: float | None
    frame: int
    history: str


def info(image: Image) -> Info:
    """Report format, size, sample type, range, frame number and history."""
    history = "\n".join(filter(None, [image.metadata.history.strip(), *image.steps]))
    size = (image.width, image.height, image.channels)
    return Info(image.origin.format, *size, image.dtype.name, image.maxval, image.frame, history)


def _existing(overwrite: bool, skip_existing: bool) -> Existing:
    if overwrite and skip_existing:
        raise UsageError("give --overwrite or --skip-existing, not both")
    return Existing.OVERWRITE if overwrite else Existing.SKIP if skip_existing else Existing.REFUSE
