"""Finding values in a DICOM header."""

from typing import Any

from pydicom.multival import MultiValue


def frame_group(header: Any, index: int, group: str) -> Any:
    """The data set with a frame's values of one group: its own, the shared one, or the header."""
    own = header.get("PerFrameFunctionalGroupsSequence") or ()
    holders = [own[index]] if index < len(own) else []
    holders += header.get("SharedFunctionalGroupsSequence") or ()
    return next((holder.get(group)[0] for holder in holders if holder.get(group)), header)


def read_numbers(holder: Any, keyword: str) -> list[float]:
    """The numbers of an element that the picture can do without, or none if they are malformed."""
    try:
        value = holder.get(keyword)
        numbers = value if isinstance(value, MultiValue | list) else [value]
        return [float(number) for number in numbers]
    except (TypeError, ValueError):
        return []


def bits_stored(header: Any) -> int:
    return int(header.get("BitsStored") or header.BitsAllocated)


def photometric(header: Any) -> str:
    usual = "RGB" if header.get("SamplesPerPixel") == 3 else "MONOCHROME2"
    return str(header.get("PhotometricInterpretation") or usual)
