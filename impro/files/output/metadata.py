"""Fitting metadata to a format. What is lost gets a note, and may forbid writing in place."""

from collections.abc import Iterable, Sequence
from typing import Any

from impro.codecs import Codec
from impro.image.color.space import SRGB
from impro.image.metadata import NAMES, Block, Metadata
from impro.image.words import WORDS_NAME, are_any
from impro.notes import note


def object_to_loss(names: Iterable[str], steps: str = "") -> str:
    """Why a result that lacks these things must not replace its source, or "" if it lacks none."""
    remedy = f", or put `{steps}` first to give that up" if steps else ""
    return f"would lose its {lost}: write it elsewhere{remedy}" if (lost := _join(names)) else ""


def report_hidden_location(name: str, with_note: bool = True) -> str:
    """Note that something private is left out, and return the objection to writing in place."""
    if with_note:
        note(f"left out the {name}; `write --keep-location` keeps that")
    remedy = "give --keep-location to keep that, or put `strip --location` first"
    return f"would lose its {name}: {remedy}"


class FittedMetadata:
    """The metadata that a codec gets: still true, not private, and of the kinds that it holds."""

    def __init__(
        self, metadata: Metadata, codec: Codec, keep_location: bool, in_place: bool
    ) -> None:
        self.metadata = metadata
        self.losses: list[str] = []  # what was given up, as phrases for a note
        self.lost_content: list[str] = []  # the names of lost content, which no step can excuse
        self.objection = ""  # why the result must not replace its source
        if not metadata.holds_any:
            return
        self._holds = codec.holds.metadata if codec.holds else ()
        self._dropped: list[str] = []
        self._drops_only_extras = True
        hides_location = (metadata.edited or metadata.hides_location) and not keep_location
        self._filter_blocks(codec.name, hides_location)
        if metadata.exif or metadata.xmp or metadata.iptc or metadata.texts:
            self._revise_tags(hides_location, in_place)
        self._drop_the_rest(codec)
        if self._dropped:
            self.losses.append(f"{_join(self._dropped)} dropped")
            self.objection = object_to_loss(self._dropped, self._suggest_steps(metadata.blocks))
        if are_any(metadata.words):
            self._report_words()
        self.objection = object_to_loss(self.lost_content) or self.objection

    def _report_words(self) -> None:
        words, are_held = self.metadata.words, "words" in self._holds
        assert words is not None
        if are_held and words.is_complete:
            if words and self.lost_content:
                self.losses.append("its words can still be searched")
            return
        if not are_held:
            self.losses.append(f"{WORDS_NAME} dropped")
        elif words:
            self.losses.append(f"some {WORDS_NAME} dropped, which may be hidden or too small")
        else:
            self.losses.append(f"{WORDS_NAME} dropped, as it may no longer show: put `ocr` last")
        if self.metadata.as_read.has_words:
            self.lost_content.append(WORDS_NAME)

    def _suggest_steps(self, blocks: Sequence[Block]) -> str:
        """The steps that would give up on purpose what was dropped."""
        if set(self._dropped) <= {block.name for block in blocks if block.is_location}:
            return "strip --location"
        if self._drops_only_extras:
            return "strip --extras"
        return "strip --extras then strip" if any(b.is_attachment for b in blocks) else "strip"

    def _filter_blocks(self, format: str, hides_location: bool) -> None:
        kept, untrue = [], []
        for block in self.metadata.blocks:
            is_untrue = block.untrue_after & self.metadata.changed
            if hides_location and block.is_private and format in block.formats:
                self.objection = report_hidden_location(block.name)
            elif format in block.formats and not is_untrue:
                kept.append(block)
            else:
                if block.is_content:
                    self.lost_content.append(block.name)
                if is_untrue and not block.is_precious:
                    untrue.append(block.name)
                else:
                    self._dropped.append(block.name)
                    self._drops_only_extras &= block.is_extra
        if untrue:
            self.losses.append(f"{_join(untrue)} no longer true, and dropped")
        self.metadata = self.metadata._replace(blocks=tuple(kept))

    def _revise_tags(self, hides_location: bool, in_place: bool) -> None:
        from impro import tags

        metadata = tags.drop_untrue(self.metadata)
        if hides_location:
            metadata, private = tags.without_location(metadata)
            anonymous = metadata if in_place else tags.without_serial_numbers(metadata)
            if anonymous != metadata:
                metadata, private = anonymous, [*private, "serial numbers"]
            if private:
                could_hold = not {"exif", "xmp", "texts"}.isdisjoint(self._holds)
                self.objection = report_hidden_location(" and ".join(private), with_note=could_hold)
        if "exif" in self._holds:
            metadata = tags.with_date_in_exif(metadata, has_texts="texts" in self._holds)
        if "texts" not in self._holds and "exif" in self._holds:
            metadata = tags.with_texts_in_exif(metadata, has_comments="comments" in self._holds)
        if "xmp" in self._holds:
            metadata = tags.with_keywords_in_xmp(metadata)
        self.metadata = metadata

    def _drop_the_rest(self, codec: Codec) -> None:
        metadata, count = self.metadata, len(self._dropped)
        gone = [n for n in NAMES if getattr(metadata, n) is not None and n not in self._holds]
        texts = metadata.texts
        if "texts" not in self._holds and "comments" in self._holds:
            texts = tuple(("Comment", v if k == "Comment" else f"{k}: {v}") for k, v in texts)
        elif "texts" not in self._holds:
            self._dropped += (f"text '{key}'" for key, _ in texts)
            texts = ()
        self._dropped += (NAMES[name] for name in gone)
        if metadata.color_space != SRGB and codec.holds is None:
            self._dropped.append(metadata.color_space.name)
        self._drops_only_extras &= len(self._dropped) == count
        emptied: dict[str, Any] = dict.fromkeys(gone)
        self.metadata = metadata._replace(texts=texts, **emptied)


def _join(names: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(names))
