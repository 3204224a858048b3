"""DICOM, as measured values. Of its header only sizes pass on, never anything about the patient."""

import io
import math
import warnings
import weakref
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np
import pydicom
from pydicom import pixels, uid

from impro import (
    Array,
    Image,
    ImproError,
    LazyFrames,
    Metadata,
    ReadRequest,
    Resolution,
    Size,
    note,
)
from impro_formats.dicom import decoder
from impro_formats.dicom.deflated import inflated
from impro_formats.support import claims, stacks, whole

# Its warnings about odd values may quote them.
warnings.filterwarnings("ignore", module="pydicom")
decoder.register()

_DEFERRED_BYTES = 1 << 16
# The most bytes that one stored byte can stand for. Other codings state the size again.
_BEST_RATIO = {uid.RLELossless: 64, **dict.fromkeys(uid.JPEGTransferSyntaxes, 2048)}


def read(file: BinaryIO, request: ReadRequest) -> LazyFrames:
    if plain := inflated(file):
        file, request = plain, replace(request, size=plain.seek(0, io.SEEK_END))
    file.seek(0)
    header: Any = pydicom.dcmread(file, defer_size=_DEFERRED_BYTES, force=True)
    if not any(name in header for name in ("PixelData", "FloatPixelData", "DoubleFloatPixelData")):
        raise ImproError("damaged, or a DICOM file that holds no picture")
    syntax = header.file_meta.get("TransferSyntaxUID")
    is_seekable = syntax is not None
    header.file_meta.TransferSyntaxUID = syntax or uid.ImplicitVRLittleEndian
    size, count = Size(header.Columns, header.Rows), int(header.get("NumberOfFrames") or 1)
    request.check(size[::-1], frames=count, least_bytes=count * _least_bytes(header))
    if header.PhotometricInterpretation == "MONOCHROME1":
        note("this DICOM is shown with its highest values black: put `invert` first for that")
    if header.get("BurnedInAnnotation") == "YES":
        note("this DICOM says that its picture shows text that identifies the patient")
    scales = [_scale(header, index) for index in range(count)]
    like = _one_pixel(header, set(scales))
    axis = "t" if "FrameTime" in header or "FrameTimeVector" in header else "z"

    def measured(index: int) -> Array:
        file.seek(0)
        stored = pixels.pixel_array(file if is_seekable else header, index=index)
        if header.PhotometricInterpretation == "PALETTE COLOR":
            stored = pixels.apply_color_lut(stored, header)
        elif header.get("ModalityLUTSequence"):
            stored = pixels.apply_modality_lut(stored, header)
        elif scales[index] != (1, 0):
            stored = stored * scales[index][0] + scales[index][1]
        return whole.with_channels(stored.astype(like.dtype, copy=False), like)

    def frame(index: int) -> Image:
        image = whole.deferred(like, size, lambda: measured(index))
        return image.with_fields({"z": 0, "t": 0, axis: index}) if count > 1 else image

    if plain:
        weakref.finalize(measured, plain.close)
    return LazyFrames(count, frame)


def _least_bytes(header: Any) -> float:
    """Of one frame."""
    syntax, count = header.file_meta.TransferSyntaxUID, header.Columns * header.Rows
    samples = 2 if "422" in header.PhotometricInterpretation else header.SamplesPerPixel
    stored_bytes: int = count * samples * header.BitsAllocated // 8
    if not syntax.is_compressed:
        return stored_bytes
    return max(8, claims.least_bytes(stored_bytes, _BEST_RATIO.get(syntax, math.inf)))


def _of_frame(header: Any, index: int, group: str) -> Any:
    """Where a frame's values of one group stand: with that frame, with all, or at the top."""
    own = header.get("PerFrameFunctionalGroupsSequence", ())[index : index + 1]
    holders = [*own, *header.get("SharedFunctionalGroupsSequence", ())]
    return next((holder.get(group)[0] for holder in holders if holder.get(group)), header)


def _scale(header: Any, index: int) -> tuple[float, float]:
    told = _of_frame(header, index, "PixelValueTransformationSequence")
    slope = told.get("RescaleSlope") or header.get("DoseGridScaling") or 1
    return float(slope), float(told.get("RescaleIntercept") or 0)


def _one_pixel(header: Any, scales: set[tuple[float, float]]) -> Image:
    metadata = _metadata(header)
    if header.PhotometricInterpretation == "PALETTE COLOR":
        dtype = pixels.apply_color_lut(np.zeros((1, 1), np.uint8), header).dtype
        return whole.one_pixel(3, dtype, metadata)
    dtype, white = _type_and_white(header, scales)
    return whole.one_pixel(header.SamplesPerPixel, dtype, metadata, maxval=white)


def _type_and_white(header: Any, scales: set[tuple[float, float]]) -> tuple[str, int | None]:
    """The narrowest type that holds the measured values."""
    bits = header.get("BitsStored") or header.BitsAllocated
    length = max(header.BitsAllocated // 8, 1)
    if "PixelData" not in header:
        return f"f{length}", None
    if not header.get("ModalityLUTSequence"):
        if scales == {(1, 0)} and header.get("PixelRepresentation"):
            return f"i{length}", None
        if scales == {(1, 0)}:
            return f"u{length}", 2**bits - 1 if bits <= 16 else None
        room = 2**15 - 2**bits
        if all(slope == 1 and shift.is_integer() and abs(shift) < room for slope, shift in scales):
            return "i2", None
    return "f4" if bits <= 16 else "f8", None


def _metadata(header: Any) -> Metadata:
    told = _of_frame(header, 0, "PixelMeasuresSequence")
    spacing = np.ravel(told.get("PixelSpacing") or header.get("ImagerPixelSpacing") or 0)
    down, across = float(spacing[0]), float(spacing[-1])
    resolution = Resolution(1 / across, 1 / down, "mm") if min(down, across) > 0 else None
    blocks = []
    if int(header.get("NumberOfFrames") or 1) > 1:
        if distance := told.get("SpacingBetweenSlices"):
            blocks.append(stacks.step_block("z", distance, "mm"))
        if interval := header.get("FrameTime"):
            blocks.append(stacks.step_block("t", interval, "ms"))
    return Metadata(resolution=resolution, blocks=tuple(blocks))
