"""Choosing the member of a group that is nearest to the original.

Two pictures are compared by one kind of evidence after another, the surest first. Each test gives
a positive number if the first picture is the better, a negative one if the second is, or else 0.
"""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from impro import SRGB, Array, Image, arrays, kit
from impro_ops.photos.deduplicating import edits, enlargements
from impro_ops.photos.deduplicating.copies import have_same_coding, is_exact
from impro_ops.photos.deduplicating.fingerprints import Fingerprint, measure_rms, render, to_luma
from impro_ops.photos.deduplicating.quantization import Waves, compare_waves

_LOUD_ECHO, _SURE_ECHO, _LIKELY_ECHO = 0.45, 0.25, 0.12
_MOST_ENLARGED = 20  # times the area: a camera's file is not suspected beyond that
_FEW_MISFITS, _SOME_MISFITS, _MANY_MISFITS = 0.002, 0.02, 0.1
_ROUNDED, _UNRELATED = 0.21, 0.7  # of a step: evenly spread distances have the median 0.25
_DECODING, _DECODING_SPOT = 0.5, 3  # levels by which two decoders of one file may differ
_SMOOTHED, _MORE_BYTES, _COARSER = 0.9, 1.05, 1.15
_MUCH_SHARPER = 2.5
_MANY_BLOCKS, _FEWER_BLOCKS = 0.3, 0.8
_FEW_PILED, _MORE_PILED = 0.01, 1.5
_MORE_SATURATED = 1.25
_CAMERA_FORMATS = ("heic", "jpeg")


class _Rival:
    """A picture, whose pixels are decoded once if a test asks for them."""

    def __init__(self, fingerprint: Fingerprint) -> None:
        self.fingerprint, self.picture = fingerprint, fingerprint.picture
        self.provenance, self.format = fingerprint.provenance, self.picture.origin.format
        self.white = self.picture.maxval or np.inf
        metadata = self.picture.metadata
        self.has_tags = bool(metadata.exif or metadata.xmp or metadata.iptc)

    @cached_property
    def decoded(self) -> Image:
        return self.fingerprint.decode()

    @cached_property
    def rendered(self) -> Array:
        """Its samples as stored, since those bear the traces of coding."""
        return render(self.decoded, self.fingerprint.span, ignores_profile=True)

    @cached_property
    def luma(self) -> Array:
        return to_luma(self.rendered)

    @cached_property
    def sharpness(self) -> float:
        """Its finest detail, as a share of its contrast."""
        contrast = float(cv2.meanStdDev(self.luma)[1].item())
        return measure_rms(cv2.Laplacian(self.luma, cv2.CV_16S)) / (contrast + 1)

    def compare_waves(self, other: "_Rival", is_edit: bool = False) -> Waves | None:
        """Its JPEG waves beside another picture's, which is brought to its size."""
        if self.format != "jpeg" or self.decoded.size != self.picture.size:
            return None
        others = kit.resize(Image(other.rendered), self.picture.size, "lanczos").pixels
        return compare_waves(self.picture, self.rendered, others, is_edit)


def order_leaders(each: Fingerprint) -> tuple[object, ...]:
    """Give a sort key, by the headers alone. What seems to hold most comes first."""
    picture = each.picture
    holds = not each.thumbnail.is_gray, each.area, bool(picture.metadata.exif)
    size = picture.stored.stamp[0] if picture.stored else 0
    return *(-number for number in holds), -size, picture.origin.path or "", each.number


def choose_among_copies(members: Collection[Fingerprint]) -> Fingerprint:
    tests = (_by_kind, _by_size, _by_camera, _by_depth, _by_descent, _by_content, _by_tags)
    return _choose(members, (*tests, _by_coding, _by_file))


def choose_among_edits(members: Collection[Fingerprint]) -> Fingerprint:
    tests = (_by_kind, _by_framing, _by_size, _by_camera, _by_content, _by_editing, _by_rounding)
    return _choose(
        members, (*tests, _by_marks, _by_blurring, _by_clipping, _by_depth, _by_tags, _by_file)
    )


def may_be_its_source(jpeg: Fingerprint, heic: Fingerprint) -> bool:
    """Whether a HEIC may have been made from a JPEG, which plainly was not coded from it."""
    first, second = jpeg.picture, heic.picture
    if (first.origin.format, second.origin.format) != ("jpeg", "heic") or first.size != second.size:
        return False
    if first.metadata.color_space != second.metadata.color_space:  # converting causes misfits too
        return False
    waves = _Rival(jpeg).compare_waves(_Rival(heic))
    return waves is not None and waves.count_misfits() >= _MANY_MISFITS


def _choose(
    members: Collection[Fingerprint], tests: Sequence[Callable[[_Rival, _Rival], int]]
) -> Fingerprint:
    if len(members) == 1:
        return next(iter(members))
    rivals = map(_Rival, sorted(members, key=order_leaders))
    best = next(rivals)
    for rival in rivals:
        if next(filter(None, (test(rival, best) for test in tests)), 0) > 0:
            best = rival
    return best.fingerprint


def _compare(key: Callable[[_Rival], Any], one: _Rival, other: _Rival) -> int:
    first, second = key(one), key(other)
    return int(first > second) - int(first < second)


def _compare_by_ratio(first: float, second: float, ratio: float) -> int:
    return int(first > ratio * second) - int(second > ratio * first)


def _by_kind(*pair: _Rival) -> int:
    """Nothing is made into a raw file, and no colour comes from grey."""
    return _compare(lambda r: (r.format == "raw", not r.fingerprint.thumbnail.is_gray), *pair)


def _by_size(one: _Rival, other: _Rival) -> int:
    order = _compare(lambda rival: rival.fingerprint.area, one, other)
    return order and (-order if _is_enlarged(*(one, other)[::order]) else order)


def _is_enlarged(large: _Rival, small: _Rival) -> bool:
    if large.provenance.stated_sides == tuple(sorted(small.picture.size)):
        return True
    if small.provenance.stated_sides == tuple(sorted(large.picture.size)):
        return False
    is_far = large.fingerprint.area > _MOST_ENLARGED * small.fingerprint.area
    if (is_far and large.provenance.taken) or large.decoded.size != large.picture.size:
        return False
    planes = large.luma, small.luma
    echo = enlargements.measure_echo(*planes)
    has_lost_tags = _by_camera(small, large) > 0 or small.has_tags > large.has_tags
    if has_lost_tags and echo > _LOUD_ECHO:  # even if it was sharpened, and so shows more
        return True
    has_signs = (
        echo > (_LIKELY_ECHO if has_lost_tags else _SURE_ECHO)
        or enlargements.repeats_pixels(*planes)
        or (is_exact(large.picture) and enlargements.is_resize_of(*planes))
        or (not is_far and (waves := small.compare_waves(large)) and waves.are_inherited())
    )
    if not (has_signs or echo) or (again := enlargements.rebuild(*planes)) is None:
        return False
    if waves := compare_waves(large.picture, large.rendered, arrays.repeated(again, 3), False):
        if _is_coded_from(waves, _SOME_MISFITS):
            return True
        # Its source may have been an enlargement too, so it needs a louder echo if it does not fit.
        has_signs = has_signs and (waves.measure_rounding() < _UNRELATED or echo > _LOUD_ECHO)
    # A regular pattern shows such signs too.
    return bool(has_signs) and not enlargements.is_resize_of(small.luma, large.luma)


def _by_content(*pair: _Rival) -> int:
    """Layers and further frames are not made from a picture that has none."""
    return _compare(
        lambda r: (r.fingerprint.has_more_content, r.picture.origin.stored_frames > 1), *pair
    )


def _by_camera(*pair: _Rival) -> int:
    return _compare(lambda r: (bool(r.provenance.taken), r.provenance.has_maker_note), *pair)


def _by_depth(one: _Rival, other: _Rival) -> int:
    """More bits count if they hold more than the other's levels, spread out."""
    order = _compare(lambda rival: rival.white, one, other)
    deep, shallow = (one, other)[:: order or 1]
    if not order or (shallow.format in _CAMERA_FORMATS and shallow.provenance.taken):
        return 0  # an export in 16 bits holds no more than the camera's file did
    counts = [
        np.unique(rival.decoded.color[:: rival.decoded.height // 64 + 1]).size
        for rival in (deep, shallow)
    ]
    return order if counts[0] > 1.5 * counts[1] else 0


def _by_descent(one: _Rival, other: _Rival) -> int:
    """Of two pictures of one size, the one from which the other was evidently made."""
    if one.picture.size != other.picture.size:
        return 0
    if have_same_coding(one.fingerprint, other.fingerprint):
        return 0
    first, second = one.compare_waves(other), other.compare_waves(one)
    if not (first and second):
        order = int(_is_source(one, first, other)) - int(_is_source(other, second, one))
        return order or int(_is_coded_from(second)) - int(_is_coded_from(first))
    misfits = [waves.count_misfits() for waves in (first, second)]
    if min(misfits) <= _FEW_MISFITS:
        steps = first.steps.sum(), second.steps.sum()
        coarser = _compare_by_ratio(steps[0], steps[1], _COARSER)
        if coarser and max(misfits) <= _FEW_MISFITS:
            return coarser  # each gives the other, so the finer one has added nothing
        if max(misfits) > _FEW_MISFITS / 2:
            return int(np.sign(misfits[0] - misfits[1]))
        return int(np.sign(steps[0] - steps[1]))
    return int(first.are_inherited()) - int(second.are_inherited())


def _is_coded_from(waves: Waves | None, most_misfits: float = _FEW_MISFITS) -> bool:
    """Whether the other picture is spread over a JPEG's steps but not beyond, as a source is."""
    if waves is None or waves.count_misfits() > most_misfits:
        return False
    return waves.measure_rounding() > _ROUNDED


def _is_source(lossy: _Rival, waves: Waves | None, other: _Rival) -> bool:
    """Whether a picture of another format was made from a lossy one."""
    if not lossy.picture.metadata.is_lossy:
        return False
    if waves and waves.are_inherited():
        return True
    if not other.picture.metadata.is_lossy or other.format == "pdf":  # which may wrap a JPEG
        difference = cv2.absdiff(lossy.luma, other.luma)
        slack = _DECODING / 3 if waves else _DECODING  # JPEG's decoders agree well
        return measure_rms(difference) < slack and difference.max() <= _DECODING_SPOT
    if not waves or waves.count_misfits() < _MANY_MISFITS:
        return False
    # The JPEG was not made from the other, which also has less of the finest detail.
    return other.sharpness < _SMOOTHED * lossy.sharpness


def _by_tags(one: _Rival, other: _Rival) -> int:
    """Tags that were dropped or edited. A JPEG that is made from a HEIC often gains some."""
    if one.format != other.format and "heic" in (one.format, other.format):
        return 0

    def count_tags(rival: _Rival) -> tuple[Any, ...]:
        has_profile = rival.picture.metadata.color_space != SRGB
        return rival.provenance.camera_tags, rival.has_tags, has_profile

    return _compare(count_tags, one, other) or _by_editor(one, other)


def _by_editor(one: _Rival, other: _Rival) -> int:
    """An editor's name counts against a file, unless a conversion may merely have dropped it."""
    if one.format != other.format or one.has_tags != other.has_tags:
        return 0
    return _compare(lambda rival: -rival.provenance.edit_signs, one, other)


def _by_coding(one: _Rival, other: _Rival) -> int:
    """With no trace of descent: what cameras write and what loses least is likely the older."""
    if have_same_coding(one.fingerprint, other.fingerprint):
        return 0

    has_jpeg_tags = one.provenance.is_of_a_camera_jpeg and other.provenance.is_of_a_camera_jpeg

    def rank_format(rival: _Rival) -> tuple[float, ...]:
        is_heic = rival.format == "heic" and not (has_jpeg_tags and rival.white == 255)
        is_by_camera = is_heic and bool(rival.provenance.taken)
        return is_by_camera, is_exact(rival.picture), is_heic, rival.format == "jpeg", rival.white

    if (order := _compare(rank_format, one, other)) or not one.picture.metadata.is_lossy:
        return order
    return _compare_by_ratio(one.provenance.file_size, other.provenance.file_size, _MORE_BYTES)


def _by_file(*pair: _Rival) -> int:
    """A real file before a link, then the one with companions, and then the older."""

    def rank_file(rival: _Rival) -> tuple[int, ...]:
        companions = len(rival.picture.origin.companions)
        return not rival.provenance.is_link, companions, -rival.provenance.modified

    return _compare(rank_file, *pair)


def _by_framing(one: _Rival, other: _Rival) -> int:
    return edits.compare_framing(one.fingerprint, other.fingerprint)


def _by_editing(*pair: _Rival) -> int:
    return _compare(lambda rival: rival.provenance.camera_tags, *pair) or _by_editor(*pair)


def _by_blurring(one: _Rival, other: _Rival) -> int:
    """Sharpening adds far less detail than blurring takes away."""
    return _compare_by_ratio(one.sharpness, other.sharpness, _MUCH_SHARPER)


def _by_rounding(one: _Rival, other: _Rival) -> int:
    """Where an edit left a JPEG alone, it is that JPEG coded again, and bears its rounding."""
    first, second = one.compare_waves(other, is_edit=True), other.compare_waves(one, is_edit=True)
    if first and second:
        fits = [waves.count_fitting_blocks() for waves in (first, second)]
        if max(fits) > _MANY_BLOCKS and min(fits) < _FEWER_BLOCKS * max(fits):
            return int(np.sign(fits[1] - fits[0]))
        if max(fits) > _MANY_BLOCKS:
            return int(np.sign(first.steps.sum() - second.steps.sum()))
    return sum(sign for sign, each in ((1, first), (-1, second)) if each and each.are_inherited())


def _by_clipping(one: _Rival, other: _Rival) -> int:
    """More brightness or contrast piles samples up at the ends of their range."""

    cells = (rival.fingerprint.thumbnail.cells for rival in (one, other))
    first, second = (
        measure_rms(c[..., 1:] - np.float32(128)) / (c[..., 0].std() + 1) for c in cells
    )
    differ_in_saturation = _compare_by_ratio(first, second, _MORE_SATURATED)

    def count_piled(rival: _Rival) -> Array:
        # A copy with less saturation would have fewer of its colours at the ends.
        whole = rival.luma if differ_in_saturation else rival.rendered[..., :3]
        samples = whole[:: len(whole) // 256 + 1]
        ends = np.percentile(samples, (0.2, 99.8))
        return np.array(
            [np.mean(at) + _FEW_PILED for at in (samples <= ends[0], samples >= ends[1])]
        )

    ratios = count_piled(other) / count_piled(one)
    return int(ratios.max() > _MORE_PILED) - int(ratios.min() < 1 / _MORE_PILED)


def _by_marks(one: _Rival, other: _Rival) -> int:
    return edits.compare_marks(one.fingerprint, other.fingerprint)
