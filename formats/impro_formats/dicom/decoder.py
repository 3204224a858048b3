"""A plugin for pydicom, which decodes by imagecodecs the codings that it lacks."""

from typing import Any

import imagecodecs
from pydicom import pixels, uid

_CODINGS = {
    **dict.fromkeys((uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1), "jpeg_decode"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "jpegls_decode"),
    **dict.fromkeys((uid.HTJ2K, uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL), "jpeg2k_decode"),
}
DECODER_DEPENDENCIES = dict.fromkeys(_CODINGS, ("imagecodecs",))  # pydicom asks for this


def register() -> None:
    for syntax in _CODINGS:
        pixels.get_decoder(syntax).add_plugin("impro", (__name__, "decode_frame"))


def is_available(syntax: str) -> bool:
    """pydicom asks this too."""
    return syntax in _CODINGS


def decode_frame(data: bytes, runner: Any) -> bytes:
    name, options = _CODINGS[runner.transfer_syntax], {}
    if name == "jpeg_decode" and runner.samples_per_pixel == 3:  # pydicom converts the colours
        options = {"colorspace": "RGB", "outcolorspace": "RGB"}
    samples = getattr(imagecodecs, name)(data, **options)
    if runner.samples_per_pixel > 1:
        runner.set_option("planar_configuration", 0)
    return bytes(samples.astype(f"<u{runner.bits_allocated // 8}").tobytes())
