"""Where an output goes: a file, a folder, a template or standard output."""

import glob
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any, Self

from impro.access import check_access, refuse_if_confined
from impro.errors import UsageError
from impro.image.origin import Origin, safe_name
from impro.notes import note
from impro.steps.templates import (
    PLACEHOLDER,
    Field,
    Template,
    formatted,
    is_blank,
    is_date,
    refuse_tilde,
)

_SEPARATORS = ("/", os.sep)
_NAME_FIELDS = {"file", "dir", "stem", "ext"}
_DATED_FOLDERS = re.compile(r"(?<!\{)(\{\w+:)%[^{}]*\}")  # {taken:%Y/%m} is {taken:%Y}/{taken:%m}
_ANY = "\U000f0000"  # a character for private use, which stands for any value of a field
_SOUGHT = "\U000f0001"  # another, for the field whose values are sought
_NO_DATE, _UNDATED = "\U000f0002", "undated"
_NO_DATES = re.compile(f"{_NO_DATE}(?:[-_./ ]?{_NO_DATE})*")  # a year and a month are one gap


class _AnyValue:
    def __format__(self, format: str) -> str:
        return _ANY


@dataclass(frozen=True)
class Target:
    """A path as the user wrote it, with the working folder in which it was written."""

    text: str
    is_folder: bool
    is_template: bool
    base: str

    @classmethod
    def parse(cls, text: str, base: str | None = None) -> Self:
        if not text:
            raise UsageError("the path is empty")
        if text == "-":
            refuse_if_confined("standard output")
        refuse_tilde(text)
        base, is_template = base or os.getcwd(), False
        if not os.path.lexists(os.path.join(base, text)):  # a name that exists means itself
            text = _DATED_FOLDERS.sub(lambda m: m[0].replace("/", f"}}/{m[1]}"), text)
            if set("{}") & set(PLACEHOLDER.sub("", text)):
                raise UsageError(f"'{text}' has a stray brace: write {{field}}, or double it")
            template = Template(text)
            is_template = bool(template.needed_fields)
            text = text if is_template else template.fill(str)
        check_access(os.path.join(base, text))
        is_folder = text.endswith(_SEPARATORS) or os.path.isdir(os.path.join(base, text))
        return cls(text, is_folder and text != "-", is_template, base)

    @property
    def is_stdout(self) -> bool:
        return self.text == "-"

    @property
    def is_fixed(self) -> bool:
        """Whether it is the same single file for every image."""
        return not (self.is_folder or self.is_template or self.is_stdout)

    @cached_property
    def needed_fields(self) -> tuple[str, ...]:
        return Template(self.text).needed_fields if self.is_template else ()

    @cached_property
    def extension(self) -> str:
        """The extension without its dot. A field there keeps its braces, but not its format."""
        bare = PLACEHOLDER.sub(lambda match: f"{{{match[1]}}}", self.text)
        return os.path.splitext(bare if self.is_template else self.text)[1][1:]

    @property
    def has_extension_field(self) -> bool:
        """Whether a field other than ``{ext}`` decides the extension, and so the format."""
        has_field = self.is_template and not self.is_folder and "{" in self.extension
        return has_field and self.extension != "{ext}"

    @cached_property
    def root(self) -> str:
        """The folder below which every path lies."""
        if self.is_template:
            return os.path.dirname(self.text.partition("{")[0])
        return os.path.dirname(f"{self.text}/" if self.is_folder else self.text)

    @cached_property
    def absolute_root(self) -> str:
        """The root as an absolute path that ends in a slash."""
        root = os.path.join(self.base, self.root)
        return os.path.join(os.path.realpath(root) if ".." in root else os.path.normpath(root), "")

    def below_root(self, path: str) -> str:
        """The part of one of its paths, or of its text, that follows the root."""
        if not path.startswith(self.root):
            return os.path.relpath(path, self.root)
        return path[len(self.root) :].lstrip("/" + os.sep).removeprefix("./")

    @cached_property
    def follows_from_name(self) -> bool:
        """Whether each source has just one output path, which depends only on its name."""
        return set(self.needed_fields) <= _NAME_FIELDS

    def predict(self, origin: Origin, suffix: str) -> str | None:
        """The path for a source's first image, unless that depends on what is measured."""
        known = {"file": origin.file, "frame": 0, "index": 0}
        is_known = self.follows_from_name or set(self.needed_fields) <= {*_NAME_FIELDS, *known}
        return self.path(origin, suffix, known.get) if is_known else None

    def may_lead_to_source(self, origin: Origin, suffix: str) -> bool:
        """Whether a path for a source is that very file, for some values of the other fields."""
        path = self.path(origin, suffix, lambda n: origin.file if n == "file" else _AnyValue())
        path, source = os.path.join(self.base, path), str(origin.path)
        if _ANY not in path:
            both_exist = os.path.exists(path) and os.path.exists(source)
            return both_exist and os.path.samefile(path, source)
        folder, name = os.path.split(source)
        spellings = (os.path.realpath(source), os.path.join(os.path.realpath(folder), name))
        pattern = glob.escape(os.path.realpath(path)).replace(_ANY, "*").casefold()
        return any(fnmatchcase(spelling.casefold(), pattern) for spelling in spellings)

    def files_it_may_name(self, values: Mapping[str, Any]) -> list[str]:
        """The existing files that it names, given some fields, for any values of the others."""
        return _find_paths(self._sketch_path(values))

    def find_files_by(
        self, field: str, pattern: str, values: Mapping[str, Any]
    ) -> Iterator[tuple[str, str]]:
        """The `files_it_may_name` in which a field matches a pattern, each after that value."""
        if field not in self.needed_fields:
            return
        sketch = os.path.normpath(self._sketch_path(values, sought=field))
        if not self.is_folder:  # pieces that would share a name get a number
            sketch = _ANY.join(os.path.splitext(sketch)).replace(f"{_ANY}{_ANY}.", f"{_ANY}.")
        slash = re.escape(os.sep)
        regex = re.escape(sketch).replace(_ANY * 2 + slash, f"(?:.*{slash})?").replace(_ANY, ".*?")
        regex = regex.replace(_SOUGHT, f"(?P<value>{pattern})", 1).replace(_SOUGHT, "(?P=value)")
        for path in sorted(set(_find_paths(sketch.replace(_SOUGHT, _ANY)))):
            if os.path.isfile(path) and (match := re.fullmatch(regex, path, re.DOTALL)):
                yield match["value"], path

    def _sketch_path(self, values: Mapping[str, Any], sought: str = "") -> str:
        """Its absolute path, with a mark for each unknown field, and two for any folders."""

        def substitute(match: re.Match[str]) -> str:
            is_folders = match[1] == "dir" and _is_whole_folder(match)
            if match[1] == sought:
                return _SOUGHT
            if match[1] not in values:
                return _ANY * 2 if is_folders else _ANY
            text = formatted(match, values[match[1]])
            return (text or ".") if is_folders else safe_name(text)

        path = Template(self.text).substituted(substitute) if self.is_template else self.text
        return os.path.join(self.base, path, *([_ANY * 2, _ANY] if self.is_folder else []))

    def path(self, origin: Origin, suffix: str, field: Field) -> str:
        """The path, relative to ``base``, for an image whose file would end in ``suffix``.

        A final ``{ext}`` is that extension; anywhere else it is the source's.
        """

        def substitute(match: re.Match[str]) -> str:
            name = match[1]
            if name == "dir":
                return _fill_dir(origin, is_whole_folder=_is_whole_folder(match))
            if name == "ext":
                return (suffix if match.end() == len(self.text) else origin.suffix)[1:]
            value = origin.stem if name == "stem" else field(name)
            if is_date(match) and is_blank(value):
                note(f"it has no date, so its path has '{_UNDATED}' in place of one")
                return _NO_DATE
            return safe_name(formatted(match, value))

        path = self.text
        if self.is_template:
            path = Template(path).substituted(substitute).replace("/./", "/")
            path = _NO_DATES.sub(_UNDATED, path) if _NO_DATE in path else path
        if self.is_folder:
            folder = os.path.join(path, origin.dir, "") if origin.dir or path[-1] != "/" else path
            path = folder + origin.stem + suffix
        check_access(os.path.join(self.base, path))
        return path

    def __str__(self) -> str:
        return self.text


def _find_paths(sketch: str) -> list[str]:
    return glob.glob(glob.escape(sketch).replace(_ANY, "*"), recursive=True)


def _is_whole_folder(match: re.Match[str]) -> bool:
    """Whether a field is the whole name of a folder, and not a piece of a name."""
    before, after = match.string[: match.start()], match.string[match.end() :]
    return (not before or before.endswith(_SEPARATORS)) and after.startswith(_SEPARATORS)


def _fill_dir(origin: Origin, is_whole_folder: bool) -> str:
    """The value of ``{dir}``. At the top it adds no level; within a name it is the top's name."""
    if origin.dir or is_whole_folder:
        return origin.dir or "."
    return safe_name(os.path.basename(os.path.dirname(origin.path or "")))
