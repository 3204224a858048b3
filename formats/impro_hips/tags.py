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
    parameters = header.parameters.items()
    told = {name: _plain(value) for name, value in parameters if not _RESERVED.fullmatch(name)}
    told |= {name: _shown(getattr(header, name)).strip() for name in _OWN}
    return told | {"artist": told["originator"], "title": told["name"]}


def with_texts(header: Header, texts: Iterable[tuple[str, str]]) -> Header:
    """Those that it has no line for become parameters."""
    own, parameters = dict[str, Any](), dict(header.parameters)
    for key, text in texts:
        stored = text.encode(errors="surrogateescape").decode("latin-1")
        name = _BY_TEXT.get(key, key)
        if name in _OWN:
            has_lines = name == "description" and stored
            own[name] = f"{stored}\n" if has_lines else " ".join(stored.splitlines())
            continue
        name = re.sub(r"[^!-~]", "_", f"text_{name}" if _RESERVED.fullmatch(name) else name)
        parameters.pop(name, None)
        if stored:
            parameters[name] = Value.of_text(stored)
    return dataclasses.replace(header, **own, parameters=parameters)


def _plain(value: Value) -> Any:
    """A text, a number, or a list of them."""
    if value.type == "c":
        return _shown(value.text)
    return value.elements.item() if value.elements.size == 1 else value.elements.tolist()


def _shown(stored: str) -> str:
    return stored.encode("latin-1").decode(errors="replace")
