"""Templates: words in which ``{field}`` stands for a field's value."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple, TypeAlias

from impro.errors import ImproError, UsageError

Field: TypeAlias = Callable[[str], Any]

PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([^\W\d]\w*)(?::([^{}/]*))?\}")
_DATE_FORMAT = re.compile("%-?[A-Za-z]")


class Template(NamedTuple):
    """Text in which ``{name}`` and ``{name:format}`` stand for fields, and ``{{`` for a brace."""

    text: str

    @property
    def needed_fields(self) -> tuple[str, ...]:
        return tuple(match[1] for match in PLACEHOLDER.finditer(self.text) if match[1])

    @property
    def is_one_field(self) -> bool:
        return self.needed_fields != () and PLACEHOLDER.fullmatch(self.text) is not None

    def fill(self, field: Field) -> str:
        """The text with each field's value, in which braces mean nothing."""
        return self.substituted(lambda match: formatted(match, field(match[1])))

    def substituted(self, text_for: Callable[[re.Match[str]], str]) -> str:
        return PLACEHOLDER.sub(lambda m: text_for(m) if m[1] else m[0][0], self.text)

    def __str__(self) -> str:
        return self.text


def is_date(placeholder: re.Match[str]) -> bool:
    """Whether a field has the format of a date, such as %Y."""
    return _DATE_FORMAT.search(placeholder[2] or "") is not None


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value)


def formatted(placeholder: re.Match[str], value: Any) -> str:
    if is_date(placeholder) and is_blank(value):
        return ""
    if value is None and placeholder[2]:
        name = placeholder[1]
        raise ImproError(
            f"it has no value for the field '{name}': `where {name}=` picks such images, "
            f"and `where {name}!=` the others"
        )
    if isinstance(value, str) and is_date(placeholder):
        with suppress(ValueError):
            value = datetime.fromisoformat(value)
    try:
        return format(value, placeholder[2] or "")
    except (TypeError, ValueError) as error:
        raise ImproError(f"{placeholder[0]} cannot format {value!r}: {error}") from error


def escaped(text: str) -> str:
    """The template that gives this very text."""
    return text.replace("{", "{{").replace("}", "}}")


def refuse_tilde(path: str) -> None:
    """Only a shell turns ~ into the home folder, and only outside quotes."""
    first = re.split(r"[/\\]", path)[0]
    if first != os.path.expanduser(first) and not os.path.lexists(first):
        raise UsageError(f"'{path}' would name a folder {first}: write {os.path.expanduser(path)}")
