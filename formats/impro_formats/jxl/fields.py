"""The fields of a JPEG XL header, which fill each byte from its lowest bit."""

from impro import ImproError

_ENUMERATED = ((0, 0), (1, 0), (2, 4), (18, 6))


def truncated() -> ImproError:
    return ImproError("truncated: the JPEG XL data ends before the picture does")


class Fields:
    """Reads them in turn, from a position in bits."""

    def __init__(self, data: bytes, position: int) -> None:
        self._data, self.position = data, position

    def take(self, bits: int) -> int:
        start, skipped = divmod(self.position, 8)
        self.position += bits
        if self.position > 8 * len(self._data):
            raise truncated()
        covering = self._data[start : (self.position + 7) // 8]
        return int.from_bytes(covering, "little") >> skipped & (1 << bits) - 1

    def flag(self) -> bool:
        return bool(self.take(1))

    def choice(self, *forms: tuple[int, int]) -> int:
        """A number in one of four forms, each of which is a base and the bits to add to it."""
        base, bits = forms[self.take(2)]
        return base + self.take(bits)

    def enumerated(self) -> int:
        return self.choice(*_ENUMERATED)


def spell(number: int, bits: int) -> str:
    """A field as zeros and ones, in the order in which they are read."""
    return f"{number:0{bits}b}"[::-1] if bits else ""


def spell_enumerated(number: int) -> str:
    form = max(n for n, (base, _) in enumerate(_ENUMERATED) if base <= number)
    base, bits = _ENUMERATED[form]
    return spell(form, 2) + spell(number - base, bits)
