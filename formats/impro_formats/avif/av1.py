"""What the header of an AV1 stream says about its pictures."""

from impro import Size
from impro_formats.support.bits import Bits

_SEQUENCE_HEADER = 1


def coded_size(data: bytes) -> Size | None:
    """The largest that its frames can be, if the stream's header is among these first bytes."""
    bits = Bits(data)
    try:
        while True:
            _, kind, is_extended, has_length, _ = (bits.take(n) for n in (1, 4, 1, 1, 1))
            bits.take(8 * is_extended)
            length = _length(bits) if has_length else len(data)
            if kind == _SEQUENCE_HEADER:
                return _size_in_header(bits)
            bits.take(8 * length)
    except EOFError:
        return None


def _length(bits: Bits) -> int:
    """Seven bits a byte, the lowest first."""
    length, shift, goes_on = 0, 0, 1
    while goes_on:
        goes_on = bits.take(1)
        length, shift = length | bits.take(7) << shift, shift + 7
    return length


def _size_in_header(bits: Bits) -> Size:
    bits.take(4)  # the profile, and whether it is a still
    if bits.take(1):  # a short header, which has only the level here
        bits.take(5)
    else:
        _pass_operating_points(bits)
    width_bits, height_bits = bits.take(4) + 1, bits.take(4) + 1
    return Size(bits.take(width_bits) + 1, bits.take(height_bits) + 1)


def _pass_operating_points(bits: Bits) -> None:
    delay_bits = 0
    if bits.take(1):  # timing
        bits.take(64)
        if bits.take(1):  # ticks per picture, in as many bits as there are zeros before them
            zeros = 0
            while not bits.take(1):
                zeros += 1
            bits.take(zeros)
        if bits.take(1):  # a model of the decoder
            delay_bits = bits.take(5) + 1
            bits.take(42)
    has_display_delays = bits.take(1)
    for _ in range(bits.take(5) + 1):
        bits.take(12)
        if bits.take(5) > 7:  # such levels have a tier
            bits.take(1)
        if delay_bits and bits.take(1):
            bits.take(2 * delay_bits + 1)
        if has_display_delays and bits.take(1):
            bits.take(4)
