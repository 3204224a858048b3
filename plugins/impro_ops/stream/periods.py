"""A date in a condition, which means its whole span: a year, a month, a day, a minute."""

import re
from datetime import datetime
from typing import NamedTuple

_WRITTEN_IN_FULL = re.compile(r"\d{4}[-:/]\d\d[-:/]\d\d")
_ZONE = re.compile(r"(?<=[T ])([\d:.,]+) ?(Z|UTC|[+-][\d:]+)$")


class Period(NamedTuple):
    """From ``start`` to the end of its last part. ``digits`` says how exactly it was written."""

    start: datetime
    digits: int

    def place(self, date: datetime) -> int:
        """-1 for a date before it, 0 within it, and 1 after it.

        Dates are compared as their own clocks showed them, unless both have a zone.
        """
        if date.tzinfo and self.start.tzinfo:
            date = date.astimezone(self.start.tzinfo)
        own, other = (
            f"{each.year:04}{each:%m%d%H%M%S%f}"[: self.digits] for each in (self.start, date)
        )
        return (other > own) - (other < own)


def parse_period(text: str) -> Period | None:
    from impro.tags import dates

    if (start := dates.parse(text)) is None:
        return None
    numbers = re.findall(r"\d+", _ZONE.sub(r"\1", text.strip()))
    digits = sum(max(len(number), 2) for number in numbers[:6]) + len("".join(numbers[6:]))
    return Period(start, digits)


def as_date(value: object, is_expected: bool) -> datetime | None:
    """A field's value as a date. Unless one ``is_expected``, a text must name at least a day."""
    if isinstance(value, datetime):
        return value
    if not (is_expected or _WRITTEN_IN_FULL.match(str(value))):
        return None
    from impro.tags import dates

    return dates.parse(str(value))
