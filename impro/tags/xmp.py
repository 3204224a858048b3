"""Reading the properties of an XMP packet, and taking some out."""

import re
from collections.abc import Callable
from typing import Any
from xml.dom import minidom
from xml.parsers.expat import ExpatError

from impro.metadata import Change
from impro.notes import note

# Each pattern is matched against a property's namespace and name, joined by a space.
_LOCATION = (
    r"(?i) (gps.*|.*(latitude|longitude|longtitude|altitude).*|.*target(lat|lon|alt)"
    r"|.*coordinates|footprintwkt)$|wgs84_pos#|georss"
)
# A position within a text: as a tag that was copied, a machine keyword, a URI or in ISO 6709.
POSITION_IN_TEXT = re.compile(
    r"(?i)GPS ?(Lat|Lon|Position|Coordinates)|geo:(lat|lon|-?\d)|(latitude|longitude)\W{1,3}\d"
    r"|[+-]\d{2,6}\.\d+[+-]\d{3,7}\.\d+"
)
# What describes a video or a map that followed the picture, which a new file never has.
_APPENDED = (
    r"google\.com/photos/1\.0/(container/|camera/ (MotionPhoto|MicroVideo))"
    r"|hdr-gain-map|HasExtendedXMP$"
)
_UNTRUE_AFTER = {
    Change.DETAIL: r" (Thumbnails|PageInfo)$|google\.com/photos/1\.0/(image|depthmap)/",
    Change.MOVED: (
        r" (Image(Width|Length|Height)|Pixel[XY]Dimension|Orientation|Subject(Area|Location))$"
        r"| (Regions|RegionInfo|ImageRegion)$|google\.com/photos/1\.0/panorama/"
    ),
    Change.SCALE: r" (FocalPlane)?([XY]Resolution|ResolutionUnit)$",
    Change.COLORS | Change.CHANNELS: r" (ICCProfile|ColorMode|ColorSpace)$",
}


def still_true(packet: bytes, changed: Change) -> bytes | None:
    patterns = [pattern for change, pattern in _UNTRUE_AFTER.items() if change & changed]
    return without(packet, "|".join([_APPENDED, *patterns]))


def without_location(packet: bytes) -> bytes | None:
    return without(packet, _LOCATION, POSITION_IN_TEXT.search)


def text_of(packet: bytes, pattern: str) -> str:
    """The first such property's text, with the items of a list joined."""
    try:
        document = minidom.parseString(packet.rstrip(b"\0"))
        elements = () if document.doctype else document.getElementsByTagName("*")
    except (ExpatError, RecursionError, LookupError, ValueError):
        return ""
    for element in elements:
        for node in (element, *element.attributes.values()):
            if re.search(pattern, f"{node.namespaceURI} {node.localName}"):
                items: list[Any] = (
                    element.getElementsByTagNameNS("*", "li") if node is element else []
                )
                items = items[:1] if element.getElementsByTagNameNS("*", "Alt") else items
                texts = ("".join(c.nodeValue or "" for c in i.childNodes) for i in items or [node])
                return "; ".join(texts).strip()
    return ""


def without_people(packet: bytes) -> bytes | None:
    """Without the properties that say who is shown."""
    return without(packet, r" (Regions|RegionInfo|ImageRegion|PersonInImage\w*|People)$")


def without(
    packet: bytes, pattern: str, is_unwanted: Callable[[str], object] = lambda text: False
) -> bytes | None:
    """Without the properties whose namespace and name match, or whose text is unwanted."""
    try:
        document = minidom.parseString(packet.rstrip(b"\0"))
        if document.doctype:
            raise ExpatError
        elements = document.getElementsByTagName("*")
    except (ExpatError, RecursionError, LookupError, ValueError):
        note("the XMP data is damaged, and was dropped")
        return None
    is_changed = False
    for element in elements:
        for node in (element, *element.attributes.values()):
            if "xmlns" in (node.prefix, node.nodeName):
                continue
            text = "".join(child.nodeValue or "" for child in node.childNodes)
            if re.search(pattern, f"{node.namespaceURI} {node.localName}") or is_unwanted(text):
                is_changed = True
                if isinstance(node, minidom.Attr):
                    element.removeAttributeNode(node)
                elif element.parentNode:
                    element.parentNode.removeChild(element)
    return "".join(n.toxml() for n in document.childNodes).encode() if is_changed else packet
