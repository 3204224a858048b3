"""When a film was made, by the clock of that place. Containers themselves state only UTC."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone

from impro.tags import dates
from impro_formats.video.zones import OFFSET_KEY, Clues, find_offset, to_local

_UTC_KEY, _LOCAL_KEY = "creation_time", "date"
_APPLE_KEY = "com.apple.quicktime.creationdate"
_LOCAL_KEYS = (_APPLE_KEY, _LOCAL_KEY)
# Cameras put their clock's time among their own data: as EXIF spells it, or in Sony's XML.
_CAMERA_TIME = re.compile(rb'(\d{4}:\d\d:\d\d \d\d:\d\d:\d\d)|<CreationDate value="([^"]{19,32})"')
_LONGEST_DAY = len("2024-05-31")


def find_camera_time(data: bytes | memoryview) -> str:
    found = (match[1] or match[2] for match in _CAMERA_TIME.finditer(data))
    return next(filter(dates.parse, (text.decode("latin-1") for text in found)), "")


def is_date(key: str, text: str) -> bool:
    """Whether a tag says when the film was made. A year or a day alone is that of its release."""
    has_time = len(text) > _LONGEST_DAY and dates.parse(text) is not None
    return key in (_UTC_KEY, OFFSET_KEY) or (key in _LOCAL_KEYS and has_time)


def read_date(clues: Clues, camera_time: str) -> str | None:
    """The local date, as ISO 8601 has it."""
    tags = clues.tags
    texts = (tags[key] for key in (_UTC_KEY, _LOCAL_KEY) if key in tags and is_date(key, tags[key]))
    utc = next(filter(None, map(dates.parse, texts)), None)
    stated = (tags[key] for key in _LOCAL_KEYS if _is_local(key, tags.get(key, "")))
    local = next(filter(None, map(dates.parse, (*stated, camera_time))), None)
    if local and (local.tzinfo or not utc or not utc.tzinfo):
        return local.isoformat()
    if local and utc:
        return _add_zone(local, utc).isoformat()
    if utc and utc.tzinfo:
        with suppress(OSError, OverflowError):  # Windows has no zones before 1970
            utc = to_local(utc, clues)
    return utc.isoformat() if utc else tags.get(_UTC_KEY)


def make_tags(text: str, others: Mapping[str, str] = {}) -> dict[str, str]:
    """The tags from which `read_date` gives this date again, beside others that stay."""
    if (date := dates.parse(text)) is None:
        return {_UTC_KEY: text}
    instant = date if date.tzinfo else date.replace(tzinfo=UTC)
    is_taken = _LOCAL_KEY in others and not _is_local(_LOCAL_KEY, others[_LOCAL_KEY])
    local_key = _APPLE_KEY if is_taken else _LOCAL_KEY
    return {_UTC_KEY: instant.isoformat(), local_key: date.isoformat()}


def _is_local(key: str, text: str) -> bool:
    """Apps repeat UTC in `date`, with a Z. A place whose time is UTC has +00:00."""
    return is_date(key, text) and not (key == _LOCAL_KEY and text.endswith("Z"))


def _add_zone(local: datetime, utc: datetime) -> datetime:
    """Two equal times tell no zone: the camera may know none, and call its own time UTC."""
    offset = find_offset([local - utc.replace(tzinfo=None)], timedelta(seconds=5))
    return local.replace(tzinfo=timezone(offset)) if offset else local
