"""A header's texts and parameters, as the steps `tags` and `tag` name them."""

import dataclasses
import re
from collections.abc import Iterable
from typing import Any

from impro_hips.header import Header
from impro_hips.parameters import Value

_BY_TEXT = {"Description": "description", "Author": "originator", "Title": "name"}
_OWN = ("originator", "name", "date", "description")
_RESERVED = re.compile("impro_.*|depth|cmap|maplength")  # these say what the samples mean


def of(header: Header) -> dict[str, Any]:
    told: dict[str, Any] = {}
    for name, value in header.parameters.items():
        if not _RESERVED.fullmatch(name):
            numbers = value.elements.tolist()
            told[name] = (
                _shown(value.text)
                if value.type == "c"
                else numbers[0]
                if len(numbers) == 1
                else numbers
            )
    told |= {name: _shown(getattr(header, name)).strip() for name in _OWN}
    return told | {"artist": told["originator"], "title": told["name"]}


def with_texts(header: Header, texts: Iterable[tuple[str, str]]) -> Header:
    """Those that it has no line for become parameters."""
    own, parameters = dict[str, Any](), dict(header.parameters)
    for key, text in texts:
        stored, name = (
            text.encode(errors="surrogateescape").decode("latin-1"),
            _BY_TEXT.get(key, key),
        )
        if name in _OWN:
            own[name] = (
                f"{stored}\n" if name == "description" and stored else " ".join(stored.splitlines())
            )
            continue
        name = re.sub(r"[^!-~]", "_", f"text_{name}" if _RESERVED.fullmatch(name) else name)
        parameters.pop(name, None)
        parameters |= {name: Value.of_text(stored)} if stored else {}
    return dataclasses.replace(header, **own, parameters=parameters)


def _shown(stored: str) -> str:
    return stored.encode("latin-1").decode(errors="replace")
