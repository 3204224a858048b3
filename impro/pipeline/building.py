"""Turning phrases into stages, and finding every mistake that the words alone reveal."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any

from impro.arguments import Frames, OutputFile
from impro.codecs import STACK_FIELDS
from impro.errors import ImproError, PluginError, UsageError, describe, suggest
from impro.files.reading import Reader
from impro.files.staging import Existing
from impro.files.targets import Target
from impro.files.writing import Copier
from impro.image import NAME_FIELDS, Image
from impro.operators import Gives, Operator, Takes
from impro.parameters import REQUIRED, Deferred, Parameter
from impro.pipeline.binding import bind
from impro.pipeline.builtin import Context, Read
from impro.pipeline.grammar import Phrase, at
from impro.pipeline.settings import Settings
from impro.pipeline.stages import ImageFile, Keep, Stage, Step, Store, Use
from impro.pipeline.vocabulary import BY, OVERWRITE, Entry, Vocabulary
from impro.registry import Registry
from impro.synopsis import Synopsis


class Builder:
    """Builds the stages of one line in order, knowing what the earlier ones provide."""

    def __init__(self, registry: Registry, settings: Settings) -> None:
        self._vocabulary = Vocabulary(registry)
        self._settings = settings
        self._stages: list[Read | Stage] = []
        self._kept: set[str] = set()
        self._fields: list[str] | None = [*NAME_FIELDS, *STACK_FIELDS]  # None: cannot be known

    def build(self, phrases: Iterable[Phrase]) -> list[Read | Stage]:
        for phrase in phrases:
            with at(phrase.place):
                entry = self._entry(phrase)
                with at(phrase.name):
                    self._check_place(entry)
                    stage = self._stage(entry, phrase.words)
                    self._follow(stage)
                self._stages.append(stage)
        if not self._stages:
            raise UsageError("the recipe holds no steps")
        return self._stages

    def _entry(self, phrase: Phrase) -> Entry:
        if not self._stages and ("." in phrase.name or "/" in phrase.name):
            raise UsageError(
                f"a line starts with a step, as in `impro read {phrase.name} then info`"
            )
        entry = self._vocabulary.entry(phrase.name, all_codecs=False)
        labels = {parameter.label for parameter in entry.synopsis.parameters}
        if any(w.startswith("--") and w.partition("=")[0] not in labels for w in phrase.words):
            return self._vocabulary.entry(phrase.name)
        return entry

    def _check_place(self, entry: Entry) -> None:
        operator = entry.operator
        starts = operator.takes is Takes.NOTHING if operator else entry.synopsis.name == "read"
        if starts and self._stages:
            raise UsageError("it starts a pipeline, so it must be the first step")
        if not starts and not self._stages:
            raise UsageError("it needs images: start with `read FILE then`")
        last = self._stages[-1] if self._stages else None
        if isinstance(last, Step) and last.operator.ends_pipeline:
            raise UsageError(f"it cannot follow `{last.operator.name}`, which ends a pipeline")

    def _stage(self, entry: Entry, words: Sequence[str]) -> Read | Stage:
        try:
            arguments = bind(entry.synopsis, words)
            if entry.operator:
                return self._step(entry.operator, entry.synopsis, arguments)
            return self._builtin(entry, arguments)
        except UsageError as error:
            steps = self._vocabulary.names(installed=False)
            for before, word in zip(["", *words], words, strict=False):
                if word in steps and not before.startswith("--") and not os.path.lexists(word):
                    raise UsageError(f"{error}. Is a `then` missing before '{word}'?") from error
            raise
        except ImproError:
            raise
        except Exception as error:  # from a parameter's `parse`, or a declared check
            raise PluginError(f"the plugin {entry.plugin} failed: {describe(error)}") from error

    def _builtin(self, entry: Entry, arguments: dict[str, Any]) -> Read | Stage:
        assert entry.builder
        positional: list[Any] = []
        options = {}
        for parameter in Synopsis.of(entry.builder, skip=1).parameters:
            value = arguments.pop(parameter.name)
            if parameter.is_option:
                options[parameter.name] = value
            else:
                positional += value if parameter.is_variadic else [value]
        context = Context(self._vocabulary.registry, self._settings.max_pixels, arguments)
        stage: Read | Stage = entry.builder(context, *positional, **options)
        return stage

    def _step(self, operator: Operator, synopsis: Synopsis, given: dict[str, Any]) -> Step:
        added = [p for p in (BY, OVERWRITE) if p in synopsis.parameters]
        engine = {parameter.name: given.pop(parameter.name) for parameter in added}
        operator.check(given)
        arguments = {name: self._argument(value, operator) for name, value in given.items()}
        existing = Existing.OVERWRITE if engine.get("overwrite") else Existing.REFUSE
        return Step(operator, arguments, _text(operator, given), engine.get("by"), existing)

    def _argument(self, value: Any, operator: Operator) -> Any:
        if isinstance(value, Path) and self._settings.cluster:
            return value.absolute()  # a worker has its own working folder
        if not isinstance(value, Deferred):
            return value
        per_image = operator.takes is Takes.IMAGE
        if value.type is Frames or (value.type is Image and per_image and value.text in self._kept):
            return value
        target = Target.parse(value.text)
        if target.is_stdout or not (target.is_fixed or per_image):
            raise UsageError(f"'{target}' must name one file")
        if value.type is OutputFile:
            if target.is_folder:
                raise UsageError(f"'{target}' is a folder; name a file")
            return target
        file = ImageFile(target, Reader(self._vocabulary.registry, self._settings.max_pixels))
        if target.is_fixed and not os.path.isfile(value.text):
            hint = suggest(value.text, self._kept)
            raise UsageError(f"'{value.text}' is neither a file nor a kept image.{hint}")
        return file

    def _follow(self, stage: Read | Stage) -> None:
        """Check what a stage needs from the earlier ones, and record what it provides."""
        if isinstance(stage, Keep):
            self._kept.add(stage.name)
        elif isinstance(stage, Use) and stage.name not in self._kept:
            hint = suggest(stage.name, self._kept)
            raise UsageError(f"no image is kept as '{stage.name}' at this point.{hint}")
        elif isinstance(stage, Store):
            self._need(name for name in stage.sink.target.needed_fields if name != "index")
            is_made_up = any(isinstance(s, Step) and s.sums_up for s in self._stages)
            if isinstance(stage.sink, Copier) and is_made_up:
                raise UsageError("generated images have no file to copy: use `write`")
        elif isinstance(stage, Step):
            self._need([stage.by] if stage.by else [])
            for value in stage.arguments.values():
                self._need(getattr(value, "needed_fields", ()))
            if not stage.is_per_image:
                self._kept.clear()
            self._provide(stage)

    def _need(self, names: Iterable[str]) -> None:
        for name in names:
            if self._fields is not None and name not in self._fields:
                hint = suggest(name, self._fields)
                raise UsageError(f"no earlier step gives the field '{name}'.{hint}")

    def _provide(self, step: Step) -> None:
        if self._fields is None or step.operator.fields is None:
            self._fields = None
            return
        if step.operator.takes is Takes.STREAM and step.operator.gives is Gives.IMAGE:
            self._fields = [*NAME_FIELDS, *filter(None, [step.by])]
        for name in step.operator.fields:
            taken = sum(known.rstrip("_0123456789") == name for known in self._fields)
            self._fields += [name] if name not in self._fields else [f"{name}_{taken + 1}"]


def _text(operator: Operator, arguments: Mapping[str, Any]) -> str:
    """A step's words, the same however it was typed, and without folders."""
    words = [operator.name]
    for parameter in operator.parameters:
        value = arguments[parameter.name]
        is_default = parameter.default is not REQUIRED and (
            value is parameter.default or (value == parameter.default) is True
        )
        if value is None or (parameter.is_option and is_default):
            continue
        if parameter.is_flag:
            words.append(parameter.label if value else f"--no-{parameter.label[2:]}")
            continue
        for each in value if parameter.repeats else [value]:
            words += [parameter.label] * parameter.is_option + [_word(parameter, each)]
    return " ".join(words)


def _word(parameter: Parameter, value: Any) -> str:
    if isinstance(value, Deferred):
        value = PurePath(value.text)
    word = parameter.spell(value)
    if " at 0x" in word:  # an object with no text of its own
        return parameter.name.upper()
    names_a_file = isinstance(value, PurePath) or os.path.isabs(word) or os.path.exists(word)
    return PurePath(word).name if names_a_file else word
