"""Rows for the page, which shows the first, and for a download, which has them all."""

import io
import json
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar
from weakref import WeakValueDictionary

from impro import RowWriter

_CHUNK = 1 << 20


class Table:
    SHOWN = 20_000
    by_id: ClassVar[WeakValueDictionary[str, "Table"]] = WeakValueDictionary()

    def __init__(self, rows: Iterable[dict[str, Any]] = ()) -> None:
        self.id, self.count, self._lines = uuid.uuid4().hex, 0, io.StringIO()
        self.by_id[self.id] = self
        self._file = tempfile.SpooledTemporaryFile(_CHUNK, "w+", encoding="utf-8", errors="replace")  # noqa: SIM115
        self._first, self._all = RowWriter("json", self._lines), RowWriter("csv", self._file)  # type: ignore[arg-type]
        for row in rows:
            self.add(row)

    def add(self, row: dict[str, Any]) -> None:
        self.count += 1
        self._all.add(row)
        if self.count <= self.SHOWN:
            self._first.add(row)

    def to_json(self) -> dict[str, Any] | None:
        rows = list(map(json.loads, self._lines.getvalue().splitlines()))
        columns = list(dict.fromkeys(name for row in rows for name in row))
        cells = [list(map(row.get, columns)) for row in rows]
        table = {"id": self.id, "columns": columns, "rows": cells, "count": self.count}
        return table if rows else None

    def to_csv(self) -> Iterator[str]:
        """Yield all rows as `--csv` prints them. No row may be added afterwards."""
        if not self._file.tell():
            self._all.close()
        self._file.seek(0)
        return iter(lambda: self._file.read(_CHUNK), "")
