"""360° photos: the GPano properties of XMP, which say what part of a sphere a picture shows."""

import math
from typing import Any, NamedTuple

from impro.image.changes import NO_MOVE, Move
from impro.image.image import Image
from impro.image.measures import Size
from impro.tags import xmp
from impro.tags.structures import Structure

NAME = "360° view"
_GPANO = "http://ns.google.com/photos/1.0/panorama/"
# These count on the picture's axes, so they do not outlast a mirroring.
_DIRECTIONS = f"^{_GPANO} (Pose|InitialView)"
# What a viewer needs to show it right. None of it tells when, where or by what it was taken.
_GEOMETRY = (
    "ProjectionType",
    "UsePanoramaViewer",
    "PosePitchDegrees",
    "PoseRollDegrees",
    *(f"FullPano{side}Pixels" for side in ("Width", "Height")),
    *(f"CroppedArea{part}Pixels" for part in ("Left", "Top", "ImageWidth", "ImageHeight")),
)
_MOST_MISFIT = 0.01  # between the proportions that the tags state and the picture's


class _Axis(NamedTuple):
    """The names of the properties that count across, or of those that count down."""

    start: str
    length: str
    full: str
    valid_start: str
    valid_length: str


_ACROSS, _DOWN = (
    _Axis(
        f"CroppedArea{start}Pixels",
        f"CroppedAreaImage{side}Pixels",
        f"FullPano{side}Pixels",
        f"LargestValidInteriorRect{start}",
        f"LargestValidInteriorRect{side}",
    )
    for start, side in (("Left", "Width"), ("Top", "Height"))
)


class _Span(NamedTuple):
    """A move along one axis. A new place ``p`` lay at ``origin + step * p`` of the old pixels."""

    origin: float
    step: float
    old_length: float
    length: int

    @property
    def is_whole(self) -> bool:
        """Whether the picture still has its old ends, to within a pixel."""
        ends = sorted((self.origin, self.origin + self.step * self.length))
        return max(abs(ends[0]), abs(ends[1] - self.old_length)) < 0.999 * abs(self.step)


class StaleTags(Exception):
    """The tags did not fit the picture as it was read: another program cropped it."""


class NoLongerTrue(Exception):
    """No tags can describe the picture as it is now."""


def is_in(packet: bytes | None) -> bool:
    """Whether a packet may describe a panorama."""
    return _GPANO.encode() in (packet or b"")


def follow_moves(image: Image) -> bytes | None:
    """An image's XMP, with the panorama as its moves have left it.

    Raises `StaleTags` or `NoLongerTrue` if it can only be dropped.
    """
    metadata = image.metadata
    is_moved = metadata.move != NO_MOVE or None in metadata.moves
    document = is_moved and is_in(metadata.xmp) and xmp.parse(metadata.xmp)
    if not (document and (stated := _read_properties(document))):
        return metadata.xmp
    across, down = _measure_spans(metadata.move, metadata.moves, image.size)
    for name, number in _compute_numbers(stated, across, down).items():
        for holder in _list_holders(document, name) or _list_holders(document, *stated)[:1]:
            holder.set_text(_GPANO, f"GPano:{name}", str(number))
    packet = xmp.serialize(document)
    return xmp.without(packet, _DIRECTIONS) if min(across.step, down.step) < 0 else packet


def without(packet: bytes) -> bytes | None:
    """A packet without its panorama."""
    return xmp.without(packet, f"^{_GPANO} ")


def extract_geometry(packet: bytes | None) -> bytes | None:
    """A new packet with only the geometry of a panorama, or None if this one has none."""
    old = is_in(packet) and xmp.parse(packet)
    stated = _read_properties(old) if old else {}
    if not (kept := [name for name in _GEOMETRY if name in stated]):
        return None
    new = xmp.parse(None)
    description = xmp.add_description(new, "")
    description.setAttribute("xmlns:GPano", _GPANO)
    for name in kept:
        description.setAttributeNS(_GPANO, f"GPano:{name}", stated[name])
    return xmp.serialize(new)


def _measure_spans(move: Move, moves: tuple[Move | None, ...], size: Size) -> tuple[_Span, _Span]:
    """The move along each axis, from the picture as it was read and turned upright."""
    if None in moves or max(abs(move.xy), abs(move.yx)) * max(size) > 0.01:
        raise NoLongerTrue
    shares = NO_MOVE
    for each in filter(None, moves):
        shares = shares.then(each)
    old_width = abs(move.xx) * size.width / math.hypot(shares.xx, shares.yx)
    old_height = abs(move.yy) * size.height / math.hypot(shares.xy, shares.yy)
    across = _Span(move.x0, move.xx, old_width, size.width)
    return across, _Span(move.y0, move.yy, old_height, size.height)


def _compute_numbers(stated: dict[str, str], across: _Span, down: _Span) -> dict[str, int]:
    """The properties that count pixels, as they are after a move."""
    old = {name: n for name, text in stated.items() if (n := _to_number(text)) is not None}
    is_cut = not (across.is_whole and down.is_whole)
    is_sphere = stated.get("ProjectionType", "equirectangular") == "equirectangular"
    width, height = old.get(_ACROSS.length), old.get(_DOWN.length)
    if width and height:
        # A program that only scaled the picture has left tags that viewers can still use.
        misfit = abs(height / width * across.old_length - down.old_length)
        if misfit > 1 + _MOST_MISFIT * down.old_length:
            raise StaleTags
    elif is_cut and not (
        is_sphere and math.isclose(across.old_length, 2 * down.old_length, abs_tol=2)
    ):
        raise NoLongerTrue  # without sizes, only a whole sphere says where its pixels lie
    stretch = abs(across.step / down.step)
    if not is_sphere and (down.step < 0 or abs(stretch - 1) > _MOST_MISFIT + 1 / down.length):
        raise NoLongerTrue  # other projections take square pixels, and count from the horizon
    new = _follow(old, _ACROSS, across) | _follow(old, _DOWN, down)
    if new[_ACROSS.length] > new[_ACROSS.full]:
        raise NoLongerTrue
    new[_ACROSS.start] %= new[_ACROSS.full]  # a panorama's sides meet
    room = new[_DOWN.full] - new[_DOWN.length]
    if is_sphere and not down.is_whole and not 0 <= new[_DOWN.start] <= room:
        raise NoLongerTrue
    return {name: n for name, n in new.items() if name in old or (is_cut and is_sphere)}


def _follow(old: dict[str, float], axis: _Axis, span: _Span) -> dict[str, int]:
    """The new numbers along one axis. Those that are not stated are of a whole panorama."""
    length = old.get(axis.length) or old.get(axis.full) or span.old_length
    start, full = old.get(axis.start, 0), old.get(axis.full) or length
    if min(length, full) <= 0:
        raise StaleTags
    # The new picture's origin and the length of its pixel, in the pixels that the tags count.
    origin, step = (n * length / span.old_length for n in (span.origin, span.step))
    if span.is_whole:
        origin, step = 0 if step > 0 else length, math.copysign(length / span.length, step)
    new_start = (start + origin - (0 if step > 0 else full)) / step
    new = {axis.length: span.length, axis.full: max(round(full / abs(step)), 1)}
    new[axis.start] = round(new_start)
    if new[axis.start] + span.length == new[axis.full] + 1 and new[axis.start] > 0:
        new[axis.start] -= 1  # both were rounded, in opposite ways
    if axis.valid_start in old and axis.valid_length in old:
        ends = old[axis.valid_start], old[axis.valid_start] + old[axis.valid_length]
        low, high = sorted(min(max(round((end - origin) / step), 0), span.length) for end in ends)
        new |= {axis.valid_start: low, axis.valid_length: high - low}
    return new


def _read_properties(document: Any) -> dict[str, str]:
    """The text of each property, whether it is written as an attribute or as an element."""
    return {
        node.localName: Structure(description).get_text(_GPANO, node.localName)
        for description in document.getElementsByTagNameNS(xmp.RDF, "Description")
        for node in (*description.attributes.values(), *description.childNodes)
        if node.namespaceURI == _GPANO
    }


def _list_holders(document: Any, *names: str) -> list[Structure]:
    """The descriptions that state any of these properties."""
    every = map(Structure, document.getElementsByTagNameNS(xmp.RDF, "Description"))
    return [each for each in every if any(each.get_text(_GPANO, name) for name in names)]


def _to_number(text: str) -> float | None:
    try:
        return number if abs(number := float(text)) < 2**31 else None
    except ValueError:
        return None
