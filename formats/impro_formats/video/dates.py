"""When a film was made, by the clock of that place. Containers themselves state only UTC."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone

from impro.tags import dates

_UTC_KEY, _LOCAL_KEY = "creation_time", "date"
_LOCAL_KEYS = ("com.apple.quicktime.creationdate", _LOCAL_KEY)
_OFFSET_KEY = "com.samsung.android.utc_offset"
# Cameras put their clock's time among their own data: as EXIF spells it, or in Sony's XML.
_CAMERA_TIME = re.compile(rb'(\d{4}:\d\d:\d\d \d\d:\d\d:\d\d)|<CreationDate value="([^"]{19,32})"')
_LONGEST_DAY = len("2024-05-31")
_QUARTER, _WIDEST_OFFSET = timedelta(minutes=15), timedelta(hours=14)


def find_camera_time(data: bytes | memoryview) -> str:
    found = (match[1] or match[2] for match in _CAMERA_TIME.finditer(data))
    return next(filter(dates.parse, (text.decode("latin-1") for text in found)), "")


def is_date(key: str, text: str) -> bool:
    """Whether a tag says when the film was made. A year or a day alone is that of its release."""
    has_time = len(text) > _LONGEST_DAY and dates.parse(text) is not None
    return key in (_UTC_KEY, _OFFSET_KEY) or (key in _LOCAL_KEYS and has_time)


def read_date(tags: Mapping[str, str], camera_time: str) -> str | None:
    """The date as ISO 8601 has it. One that is known only in UTC gets this computer's zone."""
    utc = dates.parse(tags.get(_UTC_KEY, ""))
    stated = (tags[key] for key in _LOCAL_KEYS if is_date(key, tags.get(key, "")))
    local = next(filter(None, map(dates.parse, (*stated, camera_time))), None)
    if local and (local.tzinfo or not utc or not utc.tzinfo):
        return local.isoformat()
    if local and utc:
        return _add_zone(local, utc).isoformat()
    if utc and utc.tzinfo:
        zoned = dates.parse(f"2000-01-01 00:00{tags.get(_OFFSET_KEY, '')}")
        with suppress(OSError, OverflowError):  # Windows has no zones before 1970
            utc = utc.astimezone(zoned.tzinfo if zoned else None)
    return utc.isoformat() if utc else tags.get(_UTC_KEY)


def make_tags(text: str) -> dict[str, str]:
    """The tags from which `read_date` gives this date again."""
    if (date := dates.parse(text)) is None:
        return {_UTC_KEY: text}
    instant = date if date.tzinfo else date.replace(tzinfo=UTC)
    return {_UTC_KEY: instant.isoformat(), _LOCAL_KEY: date.isoformat()}


def _add_zone(local: datetime, utc: datetime) -> datetime:
    """Two equal times tell no zone: the camera may know none, and call its own time UTC."""
    difference = local - utc.replace(tzinfo=None)
    offset = round(difference / _QUARTER) * _QUARTER
    is_zone = offset and abs(offset) <= _WIDEST_OFFSET and abs(difference - offset).seconds < 5
    return local.replace(tzinfo=timezone(offset)) if is_zone else local
