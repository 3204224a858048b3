"""Samples as bytes for the screen: contrast for each channel, and labels in colours or outlines."""

import base64
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from impro import Array, Image, Pipeline, arrays, for_the_eye, span_for_the_eye

Span = tuple[float, float]  # the samples that are shown as black and as white
Spans = Sequence[Span | None]  # one for each channel; None shows its whole range

_MOST_TINTED = 4  # more channels would add up to white
_OUTLINE_COLOR = 255, 230, 0
_HUES = np.arange(256) * 111 % 180  # neighbouring labels lie far apart
_LABEL_COLORS = cv2.cvtColor(
    np.dstack(np.broadcast_arrays(_HUES, 200, 255)).astype(np.uint8), cv2.COLOR_HSV2RGB
)[0]


class Display(NamedTuple):
    """How a picture is shown: with which contrast, and which channel, or else all."""

    spans: Spans
    channel: int | None = None


def find_spans(images: Sequence[Image]) -> list[Span | None]:
    """The contrast that suits all these pictures. Bands get their own, and colours share one."""
    first = images[0]

    def find(some: Sequence[Image]) -> Span | None:
        span, white = span_for_the_eye(some), first.maxval or 1
        return span and (span[0] * white, span[1] * white)

    if first.layout != "bands" or first.non_color_bands or first.channels == 1:
        return [*[find(images)] * first.colors, *[None] * first.has_alpha]
    return [find([_take_channel(each, n) for each in images]) for n in range(first.channels)]


def render(image: Image, display: Display) -> Array:
    spans, channel = display
    if image.is_labels and image.channels == 1:
        colors = _LABEL_COLORS[image.pixels.astype(np.uint8)]
        colors[image.pixels == 0] = 0
        return np.asarray(colors)
    if channel is not None and channel < image.channels:
        return _stretch(_take_channel(image, channel), spans[channel])
    is_tinted = image.layout == "bands" and 1 < image.channels <= _MOST_TINTED
    if is_tinted or len({span and tuple(span) for span in spans[: image.colors]}) > 1:
        planes = [_stretch(_take_channel(image, n), spans[n]) for n in range(image.colors)]
        return _mix(image, arrays.joined(planes))
    return _stretch(image, spans[0])


def draw_outlines(shown: Array, labels: Array) -> Array:
    """Colour the outermost pixels of each object."""
    around = np.pad(labels, 1, "edge")
    neighbours = around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]
    is_edge = (labels != 0) & np.logical_or.reduce([labels != each for each in neighbours])
    drawn = shown.copy() if shown.ndim == 3 else cv2.cvtColor(shown, cv2.COLOR_GRAY2RGB)
    drawn[is_edge] = _OUTLINE_COLOR
    return np.asarray(drawn)


def encode(suffix: str, shown: Array) -> bytes:
    stored = cv2.cvtColor(shown, cv2.COLOR_RGB2BGR) if shown.ndim == 3 else shown
    return bytes(cv2.imencode(suffix, stored)[1].data)


def to_data_url(shown: Array) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(encode('.jpg', shown)).decode()}"


def _take_channel(image: Image, index: int) -> Image:
    plane = Image(np.atleast_3d(image.pixels)[..., index], image.maxval)
    return plane.with_metadata(nodata=image.metadata.nodata)


def _stretch(image: Image, span: Span | None) -> Array:
    white = image.maxval or 1
    return for_the_eye(image, span and (span[0] / white, span[1] / white)).pixels


def _mix(image: Image, planes: Array) -> Array:
    """Join an image's channels, each of which has been stretched to bytes."""
    if image.layout != "bands":
        if image.has_alpha:
            planes = arrays.with_alpha(planes, _stretch(_take_channel(image, -1), None))
        colors = Image(planes).with_metadata(color_space=image.metadata.color_space)
        return for_the_eye(colors, None).pixels
    if image.channels > _MOST_TINTED:
        return np.asarray(planes.mean(axis=2).round(), np.uint8)
    tints = _find_tints(tuple(map(str, image.channel_names)), image.metadata.channel_colors)
    return np.asarray(cv2.transform(planes, tints))


@lru_cache(64)
def _find_tints(names: tuple[str, ...], colors: tuple[tuple[int, ...], ...] | None) -> Array:
    """Shape (3, channels): the colour in which `composite` draws each alone."""
    pure = Image(255 * np.eye(len(names), dtype=np.uint8)[None], layout="bands")
    drawn = Pipeline.parse("composite")(
        pure.with_metadata(channel_names=names, channel_colors=colors)
    )
    return np.asarray(drawn.pixels[0].T / 255)
