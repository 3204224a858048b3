"""The files that a `read` step finds, their thumbnails, and the folders around them."""

import hashlib
import os
from contextlib import suppress
from functools import lru_cache
from typing import Any

from impro import Origin, Pipeline, Size, UsageError, is_accessible
from impro_workbench.pictures import Picture
from impro_workbench.probes import Call, decode_for, probe, reading

_SIDE = 128


class Gallery:
    """Files go by an id, because a name need not be valid text."""

    def __init__(self, base: Pipeline) -> None:
        self.origins: dict[str, Origin] = {}
        self._base = base
        self._thumbnail = lru_cache(2000)(self._drawn)

    def listed(self, paths: list[str]) -> dict[str, Any]:
        every, in_a_run, problem = list[Origin](), set[Origin](), ""
        try:
            every = self._base.files(*paths, stills_only=False)
            with suppress(UsageError):  # there are only films and documents
                in_a_run.update(self._base.files(*paths))
        except UsageError as error:
            problem = str(error)
        ids = [hashlib.sha1(ascii(each).encode()).hexdigest()[:16] for each in every]
        self.origins.update(zip(ids, every, strict=True))
        files = [
            {
                "id": id,
                "name": each.name,
                "isLeftOut": each not in in_a_run,
            }
            for id, each in zip(ids, every, strict=True)
        ]
        return {"files": files, "problem": problem, "folders": _folders(paths)}

    def thumbnail(self, id: str) -> bytes:
        origin = self.origins[id]
        return self._thumbnail(origin, os.stat(origin.file).st_mtime_ns)

    def _drawn(self, origin: Origin, stamp: int) -> bytes:
        made: list[bytes] = []
        draw = Call(lambda image: made.append(Picture(image).thumbnail(_SIDE)))
        small = reading(self._base, None, origin, 0).then(decode_for, Size(_SIDE // 2, _SIDE // 2))
        for result in small.then(probe, draw).run(images=False):
            if result.error:
                raise result.error
        return made[0]


def _folders(paths: list[str]) -> list[tuple[str, str]]:
    """The names and paths of those that one can go to from the first path."""
    here = paths[0] if paths else os.curdir
    if os.path.isdir(here) and is_accessible(here):
        found = [(os.pardir, os.path.normpath(os.path.join(here, os.pardir)))]
        with suppress(OSError):
            names = sorted(e.name for e in os.scandir(here) if e.is_dir() and e.name[0] != ".")
            found += [(name, os.path.normpath(os.path.join(here, name))) for name in names]
    else:
        found = [(os.pardir, os.path.dirname(here) or os.curdir)]
    return [(name, path) for name, path in found if is_accessible(path)]
