"""The step `where`, and its ways to write a condition."""

import operator as compare
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any, NamedTuple, Self

from impro import Image, ImproError, UsageError, operator
from impro_ops.stream.periods import as_date, parse_period

_SPELLINGS: dict[Callable[[Any, Any], Any], str] = {
    compare.eq: "is = == eq equals",
    compare.ne: "is-not not != ne",
    compare.gt: "above > gt over greater-than more-than after",
    compare.lt: "below < lt under less-than before",
    compare.ge: "at-least >= ge",
    compare.le: "at-most <= le",
    compare.contains: "contains",
}
_COMPARISONS = {word: test for test, words in _SPELLINGS.items() for word in words.split()}
_UNORDERED = (compare.eq, compare.ne, compare.contains)


class Subject(NamedTuple):
    """A field's name, and the comparison and value if they are in the same word."""

    field: str
    rest: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        if match := re.fullmatch(r"([\w-]+) *([=!<>]=|[=<>]) *(.*)", text, re.DOTALL):
            return cls(match[1], (match[2], match[3]))
        field, *rest = text.split() or [""]
        return cls(field, tuple(rest))

    @property
    def needed_fields(self) -> tuple[str]:
        return (self.field,)

    def __str__(self) -> str:
        return " ".join([self.field, *self.rest])


def _parse_condition(field: Subject, comparison: Iterable[str]) -> tuple[Callable[..., Any], str]:
    *words, value = [*field.rest, *comparison] or [""]
    spelling = "-".join(words)
    test = _COMPARISONS.get(spelling) or _COMPARISONS.get(spelling.removeprefix("is-"))
    if test is None:
        known = ", ".join(words.split()[0] for words in _SPELLINGS.values())
        raise UsageError(f"write FIELD=VALUE, or FIELD COMPARISON VALUE with one of {known}")
    if test not in _UNORDERED and _as_number(value) is None and parse_period(value) is None:
        raise UsageError(f"'{value}' is not a number or a date")
    return test, value


@operator(check=_parse_condition, fields_only=True, fields=())
def where(image: Image, field: Subject, *comparison: str) -> Iterator[Image]:
    """Pass on only the images or rows whose field meets a condition.

    Args:
        field: FIELD=VALUE, or just the field: a measured one, or file, dir, stem, ext or frame.
        comparison: is, is-not, above, below, at-least, at-most or contains, and then the value.
            A date such as 2024-05-31, 2024-05 or 2024 means its whole span. What has no value is
            neither above nor below anything. Of keywords, `is` asks for one, in any case.

    Example: stats then where mean above 100
    Also: filter rows, select, condition, query, only if
    """
    test, wanted = _parse_condition(field, comparison)
    value, number = image.field(field.field), _as_number(wanted)
    value = "" if value is None else value
    date = as_date(value, is_expected=test not in _UNORDERED and number is None)
    if date and test is not compare.contains and (period := parse_period(wanted)):
        passes = test(period.place(date), 0)
    elif isinstance(value, datetime) and wanted and test is not compare.contains:
        raise ImproError(f"'{wanted}' is not a date such as 2024-05-31, 2024-05 or 2024")
    elif field.field == "keywords" and test in _UNORDERED:
        passes = _test_keywords(test, str(value).casefold(), wanted.casefold())
    elif test in _UNORDERED:
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        text = str(value).lower() if isinstance(value, bool) else str(value)
        by_number = is_number and number is not None and test is not compare.contains
        passes = test(value, number) if by_number else test(text, wanted)
    elif number is None or value == "":
        passes = False
    elif (actual := _as_number(value)) is None:
        raise ImproError(f"its {field.field}, '{value}', is not a number")
    else:
        passes = test(actual, number)
    if passes:
        yield image


def _test_keywords(test: Callable[..., Any], keywords: str, wanted: str) -> bool:
    if test is compare.contains:
        return wanted in keywords
    is_among = wanted in (keywords, *map(str.strip, re.split("[;,]", keywords)))
    return is_among == (test is compare.eq)


def _as_number(value: Any) -> float | None:
    try:
        return float(value)
    except (TypeError, ValueError):
        return None
