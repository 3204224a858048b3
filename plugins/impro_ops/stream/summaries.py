"""The step `summarize`, which makes one row of each group of rows."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from impro import Image, ImproError, OutputFile, RowWriter, operator
from impro_ops.arguments import FieldNames

_STATISTICS = ("mean", "median", "std", "sum")


@dataclass
class _Totals:
    pictures: int = 0
    count: int = 0
    values: dict[str, "array[float]"] = field(
        default_factory=lambda: defaultdict(lambda: array("d"))
    )

    def add(self, row: Image, names: Iterable[str]) -> None:
        self.count += 1
        for name in names:
            if (value := row.field(name)) in (None, ""):
                continue
            if not isinstance(value, int | float):
                raise ImproError(f"the {name} of {row.origin.file}, '{value}', is not a number")
            self.values[name].append(value)

    def compute_statistics(self, name: str) -> dict[str, float | None]:
        values = np.array(self.values[name])
        values = values[np.isfinite(values)]
        found = [None, None, None, 0.0]
        if values.size:
            std = float(values.std(ddof=1)) if values.size > 1 else None
            found = [float(values.mean()), float(np.median(values)), std, float(values.sum())]
        return {f"{name}_{kind}": value for kind, value in zip(_STATISTICS, found, strict=True)}


def _list_names(words: Iterable[FieldNames] | None) -> list[str]:
    return list(dict.fromkeys(name for word in words or () for name in word.needed_fields))


def _list_columns(field: Iterable[FieldNames], by: list[FieldNames] | None) -> list[str]:
    statistics = (f"{name}_{kind}" for name in _list_names(field) for kind in _STATISTICS)
    keys = _list_names(by)
    return [*keys, "pictures", "rows" if "count" in keys else "count", *statistics]


@operator(
    fields=("pictures", "count", *(f"*_{kind}" for kind in _STATISTICS)),
    columns=_list_columns,
    fields_only=True,
)
def summarize(
    images: Iterable[Image],
    *field: FieldNames,
    by: list[FieldNames] | None = None,
    rows: OutputFile | None = None,
) -> Iterator[dict[str, Any]]:
    """Give one row for each group of rows, such as a well's cells, with their count.

    After a step such as `regions`, the field pictures says how many it measured, and a group in
    which it found nothing has the count 0.

    Args:
        field: Also give its mean, median, sample standard deviation and sum: area gives area_mean,
            area_median, area_std and area_sum. Values that are not finite are left out.
        by: The fields that make a group, with commas between. Default: all rows are one.
        rows: Also write the rows themselves to this file, as CSV.

    Also: group by, aggregate, per well, average, pivot, table

    Example: threshold otsu then regions then summarize area
    """
    keys, names = _list_names(by), _list_names(field)
    groups: dict[tuple[Any, ...], _Totals] = defaultdict(_Totals)
    with ExitStack() as cleanup:
        if rows:
            file = cleanup.enter_context(open(rows, "w", encoding="utf-8", errors="replace"))
            table = cleanup.enter_context(closing(RowWriter("csv", file)))
        for image in images:
            if not image.is_heading:
                groups[_read_key(image, keys)].add(image, names)
                if rows:
                    table.add(image.row)
            elif image.has_fields(keys):
                groups[_read_key(image, keys)].pictures += 1
        if rows:
            table.head(["file", *keys, *names])
    counts_pictures = any(totals.pictures for totals in groups.values())
    for key, totals in groups.items():
        row = dict(zip(keys, key, strict=True))
        row |= {"pictures": totals.pictures} if counts_pictures else {}
        row["rows" if "count" in keys else "count"] = totals.count
        for name in names:
            row |= totals.compute_statistics(name)
        yield row


def _read_key(image: Image, names: list[str]) -> tuple[Any, ...]:
    values = map(image.field, names)
    return tuple(tuple(value) if isinstance(value, list) else value for value in values)
