"""The local time of a film that states only UTC, from its device, its name and its position."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from impro import note
from impro.tags import dates

OFFSET_KEY = "com.samsung.android.utc_offset"
ISO_6709_KEYS = ("location", "com.apple.quicktime.location.iso6709")
_DEGREES = re.compile(r"([+-]\d\d?(?:\.\d+)?)([+-]\d{1,3}(?:\.\d+)?)(?![\d.])")
_TIME_IN_NAME = re.compile(
    r"(?<!\d)(\d{4})[-_]?(\d\d)[-_]?(\d\d)(?:[-_ T]| at )?(\d\d)[-_.]?(\d\d)[-_.]?(\d\d)"
)
_NAMED_IN_UTC = "PXL_"  # by Google's phones
_TIMECODE = re.compile(r"(?!00:00:00)(\d\d):(\d\d):(\d\d)")

# These two are searched in lines of KEY=VALUE. Sony's cameras are left out: their UTC is true.
_PHONE = re.compile(r"(?m)^com\.android\.|make=Apple$|^handler_name=(Core Media|VideoHandle$)")
_CAMERA = re.compile(
    r"(?im)^(.*make|handler_name|encoder|vendor_id|compatible_brands|original_format)=.*"
    r"(gopro|dji|ambarella|novatek|icatch|canon|caep|casio|fuji|koda|leica|niko|olym|pana|pent"
    r"|ricoh|sanyo)|^comment=.*digital camera"
)

_QUARTER, _WIDEST_OFFSET, _DAY = timedelta(minutes=15), timedelta(hours=14), timedelta(days=1)
# A timecode at 29.97 frames a second falls behind the clock by up to 86 seconds.
_SLACK = timedelta(minutes=2)
# A time of day fits two zones a day apart. This prefers Hawaii's -10 and New Zealand's +13.
_LOWEST_OFFSET = timedelta(hours=-10.125)


class Clues(NamedTuple):
    """What a film tells besides its dates. The keys of tags are in lower case."""

    name: str
    length: timedelta
    tags: Mapping[str, str]
    track_tags: Sequence[Mapping[str, str]]


def to_local(utc: datetime, clues: Clues) -> datetime:
    """The time on the clock of that place. It has no zone if only the clock is known."""
    every = (clues.tags, *clues.track_tags)
    lines = "\n".join(f"{key}={text}" for tags in every for key, text in tags.items())
    is_phone, clock = bool(_PHONE.search(lines)), utc.replace(tzinfo=None)
    match = _TIME_IN_NAME.search(clues.name)
    named = dates.parse("{}{}{} {}{}{}".format(*match.groups())) if match else None
    if named and abs(named - clock) > _WIDEST_OFFSET + clues.length + _SLACK:
        named = None  # the name tells of something else, such as an export
    # A name has the time of the start, but Android dates a film at its end.
    offset = find_offset([named - clock + clues.length, named - clock], _SLACK) if named else None
    if named and offset is not None:
        utc = named.replace(tzinfo=timezone(offset))
    if _NAMED_IN_UTC in clues.name:
        named = offset = None
    if not is_phone and (_CAMERA.search(lines) or offset == timedelta(0)):
        return utc if offset else _read_camera_clock(clock, clues.track_tags)
    if zone := _read_stated_zone(clues.tags) or _find_zone_at_position(clues.tags):
        return utc.astimezone(zone)
    return utc if offset else named or utc.astimezone()


def find_offset(differences: Sequence[timedelta], slack: timedelta) -> timedelta | None:
    """The offset of a zone that is nearest to any of these differences from UTC, if one is near."""
    rounded = ((round(each / _QUARTER) * _QUARTER, each) for each in differences)
    offset, difference = min(rounded, key=lambda pair: abs(pair[0] - pair[1]))
    return offset if abs(offset) <= _WIDEST_OFFSET and abs(difference - offset) < slack else None


def _read_camera_clock(clock: datetime, track_tags: Sequence[Mapping[str, str]]) -> datetime:
    """Cameras call their own time UTC. A GoPro whose UTC is true has its own as the timecode."""
    own = (tags for tags in track_tags if "GoPro" in tags.get("handler_name", ""))
    if match := next(filter(None, (_TIMECODE.match(t.get("timecode", "")) for t in own)), None):
        hours, minutes, seconds = map(int, match.groups())
        ahead = timedelta(
            hours=hours - clock.hour, minutes=minutes - clock.minute, seconds=seconds - clock.second
        )
        if offset := find_offset([(ahead - _LOWEST_OFFSET) % _DAY + _LOWEST_OFFSET], _SLACK):
            return clock.replace(tzinfo=UTC).astimezone(timezone(offset))
    return clock


def _read_stated_zone(tags: Mapping[str, str]) -> tzinfo | None:
    zoned = dates.parse(f"2000-01-01 00:00{tags.get(OFFSET_KEY, '')}")
    return zoned.tzinfo if zoned else None


def _find_zone_at_position(tags: Mapping[str, str]) -> tzinfo | None:
    match = next(filter(None, (_DEGREES.match(tags.get(key, "")) for key in ISO_6709_KEYS)), None)
    if not match or not any(map(float, match.groups())):  # a phone without a fix writes zeros
        return None
    try:
        import tzfpy
    except ImportError:
        note('the zone of a film\'s position needs tzfpy; run pip install "impro-platform[video]"')
        return None
    with suppress(ZoneInfoNotFoundError, ValueError):  # a position off the globe has no zone
        return ZoneInfo(tzfpy.get_tz(lng=float(match[2]), lat=float(match[1])))
    return None
