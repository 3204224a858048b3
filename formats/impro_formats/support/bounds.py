"""How large a picture may be in a coding that can state any size in a few bytes."""

_ALWAYS_BELIEVED = 36_000_000  # pixels: an 8K film, or a page of A4 at 600 dpi
_PIXELS_PER_BYTE = 4096


def most_pixels(file_bytes: int) -> int:
    return _ALWAYS_BELIEVED + _PIXELS_PER_BYTE * file_bytes


def least_bytes(pixels: int) -> float:
    """The shortest file that is believed to hold so many pixels."""
    return (pixels - _ALWAYS_BELIEVED) / _PIXELS_PER_BYTE
