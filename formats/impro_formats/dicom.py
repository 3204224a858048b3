"""DICOM, as measured values. Of its header only sizes pass on, never anything about the patient."""

import warnings
from typing import Any, BinaryIO

import imagecodecs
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
from impro_formats.support import stacks, whole

# Its warnings about odd values may quote them.
warnings.filterwarnings("ignore", module="pydicom")
_DEFERRED_BYTES = 1 << 16
_CODINGS = {
    **dict.fromkeys((uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1), "jpeg_decode"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "jpegls_decode"),
    **dict.fromkeys((uid.HTJ2K, uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL), "jpeg2k_decode"),
}
DECODER_DEPENDENCIES = dict.fromkeys(_CODINGS, ("imagecodecs",))


def is_available(syntax: str) -> bool:
    """With `decode_frame`, this makes the module a decoder for codings that pydicom lacks."""
    return syntax in _CODINGS


def decode_frame(data: bytes, runner: Any) -> bytes:
    name = _CODINGS[runner.transfer_syntax]
    same = (
        {"colorspace": "RGB", "outcolorspace": "RGB"}
        if name == "jpeg_decode" and runner.samples_per_pixel == 3
        else {}
    )
    samples = getattr(imagecodecs, name)(data, **same)
    if runner.samples_per_pixel > 1:
        runner.set_option("planar_configuration", 0)
    return bytes(samples.astype(f"<u{runner.bits_allocated // 8}").tobytes())


for _syntax in _CODINGS:
    pixels.get_decoder(_syntax).add_plugin("impro", (__name__, "decode_frame"))


def read(file: BinaryIO, request: ReadRequest) -> LazyFrames:
    header: Any = pydicom.dcmread(file, defer_size=_DEFERRED_BYTES, force=True)
    if not any(name in header for name in ("PixelData", "FloatPixelData", "DoubleFloatPixelData")):
        raise ImproError("damaged, or a DICOM file that holds no picture")
    syntax = header.file_meta.get("TransferSyntaxUID")
    is_seekable = syntax is not None and not syntax.is_deflated
    header.file_meta.TransferSyntaxUID = syntax or uid.ImplicitVRLittleEndian
    size, count = Size(header.Columns, header.Rows), int(header.get("NumberOfFrames") or 1)
    is_packed = not is_seekable or syntax.is_compressed or "422" in header.PhotometricInterpretation
    stored_bytes = size.width * size.height * header.SamplesPerPixel * header.BitsAllocated // 8
    request.check(size[::-1], frames=count, least_bytes=count * (8 if is_packed else stored_bytes))
    if header.PhotometricInterpretation == "MONOCHROME1":
        note("this DICOM is shown with its highest values black: put `invert` first for that")
    if header.get("BurnedInAnnotation") == "YES":
        note("this DICOM says that its picture shows text that identifies the patient")
    scales = [_scale(header, index) for index in range(count)]
    like, axis = (
        _one_pixel(header, set(scales)),
        "t" if "FrameTime" in header or "FrameTimeVector" in header else "z",
    )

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

    return LazyFrames(count, frame)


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
    bits, is_signed = (
        header.get("BitsStored") or header.BitsAllocated,
        bool(header.get("PixelRepresentation")),
    )
    length, white = max(header.BitsAllocated // 8, 1), None
    if "PixelData" not in header:
        dtype = np.dtype(f"f{length}")
    elif scales == {(1, 0)} and not header.get("ModalityLUTSequence"):
        dtype = np.dtype(f"{'ui'[is_signed]}{length}")
        white = None if is_signed or bits > 16 else 2**bits - 1
    else:
        is_short = bits < 16 and all(
            s == 1 and i.is_integer() and abs(i) < 2**15 - 2**bits for s, i in scales
        )
        is_short = is_short and not header.get("ModalityLUTSequence")
        dtype = np.dtype("i2" if is_short else "f4" if bits <= 16 else "f8")
    return whole.one_pixel(header.SamplesPerPixel, dtype, metadata, maxval=white)


def _metadata(header: Any) -> Metadata:
    told = _of_frame(header, 0, "PixelMeasuresSequence")
    spacing = np.ravel(told.get("PixelSpacing") or header.get("ImagerPixelSpacing") or 0).astype(
        float
    )
    down, across = float(spacing[0]), float(spacing[-1])
    resolution = Resolution(1 / across, 1 / down, "mm") if min(down, across) > 0 else None
    blocks = []
    if int(header.get("NumberOfFrames") or 1) > 1:
        steps = {
            "z": (told.get("SpacingBetweenSlices"), "mm"),
            "t": (header.get("FrameTime"), "ms"),
        }
        blocks = [
            stacks.step_block(axis, step, unit) for axis, (step, unit) in steps.items() if step
        ]
    return Metadata(resolution=resolution, blocks=tuple(blocks))
