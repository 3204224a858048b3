"""``write`` and ``copy``: from the images of one source to staged files."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, BinaryIO, ClassVar, TypeAlias

from impro.codecs import Codec
from impro.errors import ImproError, UsageError, describe, suggest
from impro.files import originals
from impro.files.budget import ByteCount, within
from impro.files.fitting import fit, suits
from impro.files.listing import BUFFER_BYTES
from impro.files.staging import Existing, Output, Staging, discard
from impro.files.targets import Target, numbered
from impro.image import Image
from impro.lazy import viewed
from impro.metadata import Origin
from impro.notes import note
from impro.registry import Registry

GENERATED_FORMAT = "png"

Numbered: TypeAlias = Mapping[int, Image]  # images of one source, by their {index}


@dataclass(frozen=True)
class Sink:
    """A place for files: a target, and a rule for those that exist."""

    target: Target
    existing: Existing
    may_replace_source: ClassVar[bool] = True

    def outputs(self, images: Numbered, staging: Staging) -> Iterator[Output]:
        """Stage the files for the images of one source."""
        raise NotImplementedError

    def suffix(self, origin: Origin) -> str:
        """The extension that a source's output has, as far as that is known before reading."""
        return origin.suffix

    def predict(self, origin: Origin) -> Output | None:
        """A source's first output, where its name does not depend on what is measured."""
        path = self.target.predict(origin, self.suffix(origin))
        return self.output(path, origin) if path else None

    def _path(self, image: Image, index: int, suffix: str) -> str:
        def value(name: str) -> Any:
            return index if name == "index" else image.field(name)

        return self.target.path(image.origin, suffix, value)

    def output(
        self, shown: str, origin: Origin, objection: str = "", concatenates: bool = False
    ) -> Output:
        folder = tempfile.gettempdir() if self.target.is_stdout else self.target.base
        path, source = os.path.join(folder, shown), origin.path if self.may_replace_source else None
        is_link = source and self.existing.replaces and os.path.islink(path)
        if is_link and os.path.realpath(path) == os.path.realpath(str(source)):
            path = os.path.realpath(path)  # in place, a link stays one
        return Output(shown, path, None, self.existing, source, objection, concatenates)

    def _staged(self, output: Output, staging: Staging, fill: Callable[[BinaryIO], Any]) -> Output:
        is_left = self.existing is Existing.SKIP and os.path.lexists(output.path)
        if staging.dry_run or is_left or staging.is_done(output):
            return output
        temporary = staging.temporary(output.path)
        # A picture on its way to a pipe waits in a folder that other users can see.
        opener = partial(os.open, mode=0o600) if self.target.is_stdout else None
        try:
            with open(temporary, "x+b", BUFFER_BYTES, opener=opener) as file:
                fill(file)
        except BaseException as error:
            discard(temporary)
            if isinstance(error, OSError):
                raise ImproError(f"cannot write {output.shown}: {describe(error)}") from error
            raise
        return output._replace(temporary=temporary)


class OwnFile(Sink):
    """A file that a step writes itself. It is no picture, so it never replaces a source."""

    may_replace_source = False

    def reserved(self, image: Image, staging: Staging) -> Output:
        """An output with a temporary name for the step to write to."""
        output = self.output(self._path(image, 0, image.origin.suffix), image.origin)
        if staging.dry_run:
            return output
        suffix = os.path.splitext(output.path)[1] or ".tmp"
        return output._replace(temporary=staging.temporary(output.path, suffix))


class Copier(Sink):
    """Copies a source file's own bytes, once per destination."""

    def outputs(self, images: Numbered, staging: Staging) -> Iterator[Output]:
        origin = next(iter(images.values())).origin
        if origin.path is None:
            raise UsageError("a generated image has no file to copy: use `write`")
        for image in images.values():  # a damaged file is named, not copied
            image.verify()
        paths = (self._path(image, index, origin.suffix) for index, image in images.items())
        for path in dict.fromkeys(paths):
            output = self._staged(self.output(path, origin), staging, partial(_copy, origin.path))
            if output.temporary and not self.target.is_stdout:
                shutil.copystat(origin.path, output.temporary)
            yield output


def _copy(path: str, file: BinaryIO) -> None:
    with open(path, "rb") as source:
        shutil.copyfileobj(source, file)


@dataclass(frozen=True)
class Writer(Sink):
    """Encodes images, in the ``codec`` and with the ``options`` that the line names, if it does."""

    registry: Registry
    codec: Codec | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    keep_location: bool = False
    max_bytes: ByteCount | None = None
    keep_times: bool = False

    def __post_init__(self) -> None:
        if self.codec and (unused := self._unused_options(self.codec)):
            raise UsageError(f"{self.codec.name} has no use for {unused}")

    def outputs(self, images: Numbered, staging: Staging) -> Iterator[Output]:
        every = list(images.values())
        for image in every if staging.dry_run else ():  # which finds what a real run would
            image.hold().verify()
        origin, usual = every[0].origin, self._codec_for(every)
        suffix = _suffix(origin, usual)
        groups: dict[str, list[Image]] = {}
        for index, image in images.items():
            groups.setdefault(self._path(image, index, suffix), []).append(image)
        for group_path, group in groups.items():
            codec = self._named_by(group_path) or usual
            if self.options and (unused := self._unused_options(codec)):
                note(f"written as {codec.name}, which has no use for {unused}")
            for path, objection, fill in self._contents(group_path, group, codec, len(every) > 1):
                output = self.output(path, origin, objection, codec.concatenates)
                output = self._staged(output, staging, fill)
                if self.keep_times and output.temporary and origin.path:
                    status = os.stat(origin.path)
                    os.utime(output.temporary, ns=(status.st_atime_ns, status.st_mtime_ns))
                yield output

    def _contents(
        self, path: str, images: list[Image], codec: Codec, are_many: bool
    ) -> Iterator[tuple[str, str, Callable[[BinaryIO], None]]]:
        """Each file's path, any objection to its replacing its source, and what fills it."""
        usual = {p.name: p.default for p in codec.write_options}
        options = usual | {name: self.options[name] for name in usual.keys() & self.options}
        options.update(codec.options_by_name(path) if codec.options_by_name else {})
        stored = images[0].stored
        is_as_stored = stored is not None and options == usual
        if stored and self.max_bytes:
            is_as_stored = is_as_stored and stored.stamp[0] <= self.max_bytes.most
        if is_as_stored and originals.is_unchanged(images, codec):
            yield path, "", partial(originals.copy, images)
            return
        fitted, loss = [], ""
        for image in images:
            image, objection = fit(image, codec, self.keep_location)
            fitted.append(image)
            loss = loss or objection
        for name, frames in self._files(path, fitted, codec):
            objection = loss
            if len(frames) < frames[0].origin.stored_frames:
                objection = "would be replaced by fewer frames than it has"
            is_intact = is_as_stored and originals.has_stored_samples(frames, codec)
            if is_intact and not codec.rewrite and codec.holds and codec.holds.lossy:
                note(f"written as {codec.name}: coded again with loss, for other metadata alone")
                objection = objection or "would be coded again with loss: give --quality to accept"
            if is_intact and codec.rewrite:
                yield name, objection, partial(originals.rewrite, frames[0], codec)
                continue
            frames = [frame.hold() for frame in frames] if self.max_bytes else frames
            encode = partial(_encode, codec, list(map(viewed, frames)) if are_many else frames)
            if self.max_bytes:
                yield name, objection, partial(within, self.max_bytes, options, encode)
            else:
                yield name, objection, partial(encode, options)

    def _unused_options(self, codec: Codec) -> str:
        """The options that were given, and that only other formats have."""
        own = {parameter.name for parameter in codec.write_options}
        unused = [name for name in self.options if name not in own]
        return ", ".join(f"--{name.replace('_', '-')}" for name in unused)

    def suffix(self, origin: Origin) -> str:
        return _suffix(origin, self.codec or self._inherited(origin)[0])

    def _codec_for(self, images: Sequence[Image]) -> Codec:
        """The named format; else the source's, or its first fallback that loses nothing."""
        if self.codec:
            return self.codec
        origin = images[0].origin
        codecs = self._inherited(origin)
        fitting = (codec for codec in codecs if _is_for(codec, images) and _suits(codec, images))
        codec = next(fitting, codecs[0]) if len(codecs) > 1 else codecs[0]
        source = self.registry.codec(origin.format or GENERATED_FORMAT)
        if source and not source.write:
            note(f"written as {codec.name}, because IMPRO does not write {source.name}")
        elif source and codec is not source:
            cause = "would alter it" if _is_for(source, images) else "is for sequences"
            note(f"written as {codec.name}, because {source.name} {cause}")
        return codec

    def _named_by(self, path: str) -> Codec | None:
        """The format of a path whose extension came from a field."""
        if self.codec or not _extension_is_field(self.target):
            return None
        return named_codec(os.path.splitext(path)[1][1:], self.registry)

    def _inherited(self, origin: Origin) -> list[Codec]:
        """A source's format and its fallbacks, as far as they can be written."""
        own = self.registry.codec(origin.format or GENERATED_FORMAT)
        codecs = [own, *map(self.registry.codec, own.fallbacks)] if own else []
        written = [codec for codec in codecs if codec and codec.write]
        return written or [named_codec(GENERATED_FORMAT, self.registry)]

    def _files(
        self, path: str, images: list[Image], codec: Codec
    ) -> Iterator[tuple[str, list[Image]]]:
        """Frames share a file where the format allows; pieces of one frame never do."""
        are_frames = len({image.frame for image in images}) == len(images)
        if len(images) == 1 or (are_frames and codec.joins and codec.joins(images)):
            yield path, images
            return
        for index, image in enumerate(images):
            number = image.frame if are_frames else index
            yield path if self.target.is_stdout else numbered(path, number), [image]


def _is_for(codec: Codec, images: Sequence[Image]) -> bool:
    if not (codec.holds and codec.holds.only_sequences and codec.joins):
        return True
    return len({image.frame for image in images}) == len(images) > 1 and codec.joins(images)


def _suits(codec: Codec, images: Sequence[Image]) -> bool:
    """A film is judged by its first frame, since looking at all would decode it twice."""
    is_film = codec.holds and codec.holds.only_sequences
    return all(suits(image, codec) for image in (images[:1] if is_film else images))


def _encode(
    codec: Codec, frames: Sequence[Image], options: Mapping[str, Any], file: BinaryIO
) -> None:
    assert codec.write
    try:
        codec.write(file, frames, **options)
    except (ImproError, OSError, MemoryError):
        raise
    except Exception as error:
        raise ImproError(f"the {codec.name} codec failed: {describe(error)}") from error


def named_codec(word: str, registry: Registry) -> Codec:
    """The format that a word names for writing."""
    codec = registry.codec(word)
    if codec is None:
        known = [codec.name for codec in registry.codecs() if codec.write]
        raise UsageError(f"'{word}' is not a format (see `impro formats`).{suggest(word, known)}")
    if codec.write is None:
        advice = f": {codec.advice}" if codec.advice and codec.holds else ""
        raise UsageError(f"IMPRO does not write {codec.description}{advice}")
    return codec


def asked_codec(target: Target, format: str | None, registry: Registry) -> Codec | None:
    """The format that ``--format`` or the target's extension names, if either does."""
    asked = named_codec(format, registry) if format else None
    extension = target.extension
    if target.is_folder or target.is_stdout or extension == "{ext}" or _extension_is_field(target):
        return asked
    if asked is None:
        if not extension:
            raise UsageError(
                f"'{target}' has no extension: end it with / for a folder, or give --format"
            )
        return named_codec(extension, registry)
    if extension.lower() not in asked.extensions and (other := registry.codec(extension)):
        raise UsageError(f"'{target}' is named as {other.name}, but --format says {asked.name}")
    return asked


def _extension_is_field(target: Target) -> bool:
    has_field = target.is_template and not target.is_folder and "{" in target.extension
    return has_field and target.extension != "{ext}"


def _suffix(origin: Origin, codec: Codec) -> str:
    """The source's own spelling, such as .JPEG, while it still names the format."""
    return (
        origin.suffix
        if origin.suffix[1:].lower() in codec.extensions
        else (f".{codec.extensions[0]}")
    )
