"""Checks for operators, for the tests of any plugin."""

import contextlib
import io
import tempfile
from collections.abc import Callable, Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from impro.arguments import OutputFile
from impro.errors import ImproError, InvalidImage, UsageError
from impro.frames import Frames
from impro.image import Image
from impro.metadata import Metadata, Origin
from impro.notes import listening
from impro.operators import Operator, Takes
from impro.parameters import REQUIRED, Deferred
from impro.plan.binding import step_from_call, step_from_words
from impro.plan.grammar import split_words
from impro.samples import Array, Layout, quantize

__all__ = ["check_operator", "sample_images"]

_RANGES = [
    ("uint8", 255),
    ("uint16", 65535),
    ("uint8", 11),
    ("uint16", 1023),
    ("float32", 1.0),
    ("int8", None),
    ("int16", None),
    ("int32", None),
    ("float64", None),
    ("complex64", None),
]
_CHANNELS: dict[Layout, int] = {"gray": 1, "gray-alpha": 2, "rgb": 3, "rgba": 4, "bands": 5}
_MARK = "check_operator"


def sample_images() -> Iterator[tuple[str, Image]]:
    """Described images of every sample type and layout: noise, a mask, flat, and 1x1."""
    random = np.random.default_rng(0)
    for (dtype, maxval), (layout, channels) in product(_RANGES, _CHANNELS.items()):
        if maxval is None and layout in ("gray-alpha", "rgba"):
            continue
        noise = random.random((96, 112, channels))
        mask = np.broadcast_to(noise[::8, ::8, :1].repeat(8, 0).repeat(8, 1) > 0.6, noise.shape)
        contents: dict[str, Array] = {
            "noise": noise,
            "mask": mask,
            "flat": noise * 0 + 0.5,
            "1x1": noise[:1, :1],
        }
        for content, fractions in contents.items():
            is_signed = maxval is None and content != "mask"
            values = fractions * 200.0 - 100 if is_signed else fractions * float(maxval or 100)
            metadata = Metadata(exif=b"II*\0\x08\0\0\0\0\0\0\0\0\0", native={_MARK: ()})
            image = Image(quantize(values, dtype, maxval), maxval, layout=layout, metadata=metadata)
            origin = Origin("in/sample.pgm", "/in/sample.pgm", "in", "sample", ".pgm", "pgm", 2)
            described = f"{content}, {layout}, {dtype}, maxval {maxval}"
            yield described, image.replace(origin=origin).with_fields({_MARK: 1})


def check_operator(
    operator: Callable[..., Any] | Operator, *args: Any, keeps_metadata: bool = True, **kwargs: Any
) -> None:
    """Run an operator over `sample_images`, and raise AssertionError at the first fault.

    It must leave its input alone, keep source, fields and metadata, give valid results, give
    the same for a strip as for the whole if it declares a reach, and fail only with
    `ImproError`. It must work on at least one of the images.

    Arguments are those given here, or else those of the docstring's ``Example:``. Where the
    operator takes a second image, the first serves as that too.
    """
    described = operator if isinstance(operator, Operator) else Operator.of(operator)
    arguments = _arguments(described, args, kwargs)
    cases = sample_images() if described.takes is not Takes.NOTHING else [("no input", None)]
    needed = [name for value in arguments.values() for name in getattr(value, "needed_fields", ())]
    refusals, successes = [], 0
    for case, sample in cases:
        image = sample and sample.with_fields(dict.fromkeys(needed, 1))
        try:
            with tempfile.TemporaryDirectory() as folder, listening(len):
                supplied = {k: _supplied(value, image, folder) for k, value in arguments.items()}
                with contextlib.redirect_stdout(io.StringIO()):
                    _check(described, supplied, image, keeps_metadata)
            successes += 1
        except UsageError:
            raise
        except Exception as error:
            if isinstance(error, InvalidImage) or not isinstance(error, ImproError):
                raise AssertionError(f"{described.name} on [{case}]: {error!r}") from error
            refusals.append(f"{case}: {error}")
    if not successes:
        raise AssertionError(f"{described.name} refuses every image, first [{refusals[0]}]")


def _arguments(operator: Operator, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    words = split_words(operator.synopsis.example)
    if not args and not kwargs and operator.name in words:
        own = words[words.index(operator.name) + 1 :]
        return dict(step_from_words(operator, own[: (*own, "then").index("then")]).arguments)
    left_out = [p for p in operator.parameters if not p.is_option][len(args) :]
    left_out += (p for p in operator.parameters if p.is_option)
    seconds = {p.name: "image" for p in left_out if p.default is REQUIRED and Image in p.types}
    try:
        return dict(step_from_call(operator, args, seconds | kwargs).arguments)
    except UsageError as error:
        raise TypeError(f"check_operator's arguments for {operator.name}: {error}") from error


def _supplied(value: Any, image: Image | None, folder: str) -> Any:
    if not isinstance(value, Deferred):
        return value
    if value.type is OutputFile:
        path = Path(folder, Path(value.text).name)
        return OutputFile(path, path)
    return Frames([image] if image else []) if value.type is Frames else image


def _check(
    operator: Operator, arguments: Mapping[str, Any], image: Image | None, keeps_metadata: bool
) -> None:
    before = None if image is None else (image.pixels.copy(), dict(image.fields))
    subject: dict[Takes, list[Any]] = {
        Takes.IMAGE: [image],
        Takes.STREAM: [[image, image]],
        Takes.NOTHING: [],
    }
    returned = operator.call(arguments, *subject[operator.takes])
    results = [made for made, _ in operator.products(returned) if made]
    if image and before:
        same = np.array_equal(image.pixels, before[0]) and image.fields == before[1]
        _require(same, "it changed its input")
    for result in results:
        in_range = (
            result.maxval is None
            or 0 <= result.pixels.min() <= result.pixels.max() <= result.maxval
        )
        _require(in_range, f"its samples leave the range from 0 to maxval {result.maxval}")
        _require(np.isfinite(result.pixels).all(), "its result holds NaN or infinity")
        if image and operator.takes is Takes.IMAGE:
            advice = "build the result with with_values or with_pixels"
            _require(result.origin == image.origin, f"it lost the source: {advice}")
            _require(_MARK in result.fields, f"it lost the fields: {advice}")
            is_kept = _MARK in result.metadata.native or not keeps_metadata
            _require(is_kept, f"it lost the metadata: {advice}")
            _check_reach(operator, arguments, image, result)


def _check_reach(
    operator: Operator, arguments: Mapping[str, Any], image: Image, whole: Image
) -> None:
    reach = operator.reach(arguments)
    if reach is None or any(isinstance(value, Frames) for value in arguments.values()):
        return
    _require(
        whole.pixels.shape[:2] == image.pixels.shape[:2], "it has a reach but changes the size"
    )
    top, bottom = image.height // 2, image.height // 2 + 2
    start = max(top - reach, 0)
    others = {name: value for name, value in arguments.items() if isinstance(value, Image)}
    if any(other.size != image.size for other in others.values()):
        return
    cut = {name: other.strip(start, bottom + reach) for name, other in others.items()}
    strip = operator.call({**arguments, **cut}, image.strip(start, bottom + reach))
    same = np.array_equal(strip.pixels[top - start : bottom - start], whole.pixels[top:bottom])
    _require(same, f"it looks further than its declared reach of {reach}")


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise AssertionError(fault)
