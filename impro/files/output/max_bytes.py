"""``write --max-bytes``: the best quality that fits, or advice on a size that would."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, BinaryIO, NamedTuple, Self

from impro.codecs import Codec
from impro.errors import ImproError
from impro.files.output.fitting import fit
from impro.image.image import Image
from impro.image.measures import Size
from impro.notes import drop_notes

_AMOUNT = re.compile(r"(\d+\.?\d*|\.\d+) ?(?:([kmg])(i)?)?b?", re.IGNORECASE)
_POWERS = {"k": 1, "m": 2, "g": 3}
_HIGHEST_QUALITY_TRIED = 90
# In the search for a size that fits:
_MOST_SIZES_TRIED = 5
_GROWTH = 1.7  # a photo's bytes grow as this power of its width
_AIM, _SURE_FIT = 0.9, 0.96  # of the limit, since the step `resize` may give a few more bytes
_PROBE_SIDE = 16  # pixels, at which a file is nearly all tags, headers and sound
_NOTABLE_SHARE, _BARE_HEADER_BYTES = 0.2, 1500


class ByteCount(NamedTuple):
    """A length, such as 200k or 1.5M. A k is 1000 bytes, and a Ki 1024."""

    most: int

    @classmethod
    def parse(cls, text: str) -> Self:
        if match := _AMOUNT.fullmatch(text):
            number, prefix, binary = match.groups("")
            unit = (1024 if binary else 1000) ** _POWERS.get(prefix.lower(), 0)
            if most := int(float(number) * unit):
                return cls(most)
        raise ValueError("must be a number of bytes, such as 200k or 1.5M")

    def __str__(self) -> str:
        return str(self.most)


@dataclass(frozen=True)
class Budget:
    """Writes files of one format that are no longer than a limit, and still look decent.

    Attributes:
        encode: ``encode(frames, options, file)`` stores frames that are fitted to the codec.
    """

    limit: ByteCount
    codec: Codec
    options: Mapping[str, Any]
    encode: Callable[[Sequence[Image], Mapping[str, Any], BinaryIO], None]

    def fill(self, frames: Sequence[Image], file: BinaryIO) -> None:
        """Fill a file with the options; or, if that is too long, with a lower ``quality``."""
        if (length := self._attempt(frames, None, file)) <= self.limit.most:
            return
        lowest = self._find_lowest_quality(frames)
        if lowest and lowest != self.options["quality"]:
            at_first, length = length, self._attempt(frames, lowest, file)
            lowest = None if length == at_first else lowest  # as in a PDF of black and white
        if not lowest or length > self.limit.most:
            raise ImproError(self._explain(frames, lowest, length, file))
        # Bisect between a quality that fits and one that does not.
        fits, too_long = lowest, self.options["quality"] or _HIGHEST_QUALITY_TRIED + 1
        while too_long - fits > 1:
            middle = (fits + too_long) // 2
            length = self._attempt(frames, middle, file)
            fits, too_long = (middle, too_long) if length <= self.limit.most else (fits, middle)
        if length > self.limit.most:
            self._attempt(frames, fits, file)

    def _attempt(self, frames: Sequence[Image], quality: int | None, file: BinaryIO) -> int:
        """Fill the file anew, and return its length."""
        file.seek(0)
        file.truncate()
        self.encode(frames, {**self.options, "quality": quality} if quality else self.options, file)
        return file.seek(0, os.SEEK_END)

    def _find_lowest_quality(self, frames: Sequence[Image]) -> int | None:
        """None if there is none to lower, or if any loss would spoil a mask, labels or numbers."""
        if "quality" not in self.options:
            return None
        if given := self.options["quality"]:
            return int(min(given, self.codec.least_quality))
        is_exact = not (self.codec.holds and self.codec.holds.lossy)
        return None if is_exact and all(f.is_data for f in frames) else self.codec.least_quality

    def _explain(
        self, frames: Sequence[Image], quality: int | None, length: int, file: BinaryIO
    ) -> str:
        """Say why the file is too long, and what would make it fit."""
        most, fixed, percent = self.limit.most, 0, None
        with drop_notes(), suppress(ImproError):  # a failure of the advice must not hide this one
            tiny = self._shrink(frames, _PROBE_SIDE / max(max(frame.size) for frame in frames))
            fixed = self._attempt(tiny, quality, file)
            percent = self._find_percent(frames, quality, length, fixed, file)
        cause = f"it takes {length:,} bytes" + (f" at quality {quality}" if quality else "")
        cause += ", the lowest that looks decent" if quality == self.codec.least_quality else ""
        advice = ["put `resize` first"]
        if percent:
            width, height = _scale(frames[0].size, percent / 100)
            advice[0] += f" (`resize {percent}%` gives {width}x{height}, which fits)"
        if "quality" not in self.options:
            advice[0] += ", or write a lossy format"
        if fixed > max(most * _NOTABLE_SHARE, _BARE_HEADER_BYTES):
            advice = advice if fixed < most else ["no `resize` would be enough"]
            if self.codec.holds and self.codec.holds.only_sequences:
                advice.append(f"its headers and any sound take {fixed:,}")
            else:
                advice.append(f"its tags and headers take {fixed:,}, and `strip` drops the tags")
        return f"{cause}, over {most:,}: {'; '.join(advice)}"

    def _find_percent(
        self, frames: Sequence[Image], quality: int | None, length: int, fixed: int, file: BinaryIO
    ) -> int | None:
        """A size that was tried and fits. ``fixed`` is the length that no resizing saves."""
        percent, aim = 100, self.limit.most * _AIM - fixed
        for _ in range(_MOST_SIZES_TRIED):
            if aim <= 0 or length <= fixed:
                break
            share = (aim / (length - fixed)) ** (1 / _GROWTH)
            if not (percent := min(int(percent * share), percent - 1)):
                break
            length = self._attempt(self._shrink(frames, percent / 100), quality, file)
            if length <= self.limit.most * _SURE_FIT:
                return percent
        return None

    def _shrink(self, frames: Sequence[Image], share: float) -> list[Image]:
        from impro.kit.geometry import resize

        small = (resize(frame, _scale(frame.size, min(share, 1))) for frame in frames)
        return [fit(frame, self.codec, keep_location=True)[0] for frame in small]


def _scale(size: Size, share: float) -> Size:
    return Size(*(max(round(side * share), 1) for side in size))
