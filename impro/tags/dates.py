"""When a picture was taken: local time, with its fraction of a second and its zone if known."""

import re
from contextlib import suppress
from datetime import datetime, timedelta, timezone

from PIL.ExifTags import IFD, Base

from impro.tags.exif import Tags, get_value, to_text_tag

TEXT = "Creation Time"  # PNG's keyword, which films use too
# The EXIF tags of one date: to the second, its fraction, and its zone.
ORIGINAL = Base.DateTimeOriginal, Base.SubsecTimeOriginal, Base.OffsetTimeOriginal
DIGITIZED = Base.DateTimeDigitized, Base.SubsecTimeDigitized, Base.OffsetTimeDigitized
MODIFIED = Base.DateTime, Base.SubsecTime, Base.OffsetTime

_DATE = re.compile(
    r"(\d{4})(?:[-:/.]?(\d\d)(?:[-:/.]?(\d\d)"
    r"(?:[T ]+(\d\d?)(?::?(\d\d)(?::?(\d\d)(?:[.,](\d+))?)?)?"
    r" ?(?:(Z|UTC)|([+-])(\d\d?):?(\d\d)?)?)?)?)?",
    re.ASCII,
)


def parse(text: str) -> datetime | None:
    """A date as ISO 8601, EXIF or IPTC spell it. A year or a month alone gives its start."""
    if not (match := _DATE.fullmatch(text.strip())):
        return None
    year, month, day, *clock, fraction, utc, sign, hours, minutes = match.groups("")
    hour, minute, second = (int(part or 0) for part in clock)
    offset = timedelta(hours=int(hours or 0), minutes=int(minutes or 0))
    with suppress(ValueError):  # such as the zeros of a clock that was never set
        zone = timezone(-offset if sign == "-" else offset) if utc or sign else None
        hour, micro = hour * (hour != 24), int(fraction.ljust(6, "0")[:6])  # 24 is Android's 0
        return datetime(
            int(year), int(month or 1), int(day or 1), hour, minute, second, micro, zone
        )
    return None


def read_exif(tags: Tags, kind: tuple[int, int, int]) -> datetime | None:
    """One of EXIF's three dates. Raw files may have it in their first directory."""
    both = tags | tags.get(IFD.Exif, {})
    values = (get_value(both, tag) for tag in kind)
    date, fraction, zone = (
        value.partition(b"\0")[0].decode("latin-1").strip() if isinstance(value, bytes) else ""
        for value in values
    )
    whole = f"{date}.{fraction}" if fraction.isdecimal() else date
    return parse(whole + zone) or parse(whole) or parse(date)


def with_original(tags: Tags, date: datetime | None) -> Tags:
    """These EXIF tags, with this as the time of taking, or with none."""
    kept = {tag: value for tag, value in tags.items() if tag not in ORIGINAL}
    inner = {k: v for k, v in tags.get(IFD.Exif, {}).items() if k not in (*ORIGINAL, *DIGITIZED)}
    if date:
        fraction = f"{date.microsecond:06}".rstrip("0")
        zone = date.isoformat()[-6:] if date.tzinfo else ""
        texts = zip(ORIGINAL, (f"{date:%Y:%m:%d %H:%M:%S}", fraction, zone), strict=True)
        inner |= {tag: to_text_tag(text) for tag, text in texts if text}
    return kept | {IFD.Exif: inner} if inner or IFD.Exif in tags else kept
