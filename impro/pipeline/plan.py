"""A pipeline: a checked line, ready to run."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

from impro.errors import UsageError
from impro.pipeline.building import Builder
from impro.pipeline.builtin import Read
from impro.pipeline.grammar import parse_line, split_words
from impro.pipeline.run import Run
from impro.pipeline.settings import Settings
from impro.pipeline.stages import Stage, Step, Store
from impro.registry import Registry


@dataclass(frozen=True)
class Pipeline:
    """A source and the stages that follow it. Nothing is read until it runs."""

    source: Read | Step
    stages: tuple[Stage, ...]
    settings: Settings
    registry: Registry

    @classmethod
    def parse(cls, line: str | Sequence[str]) -> Self:
        """Check a line, given as text or as words. It may hold run options, such as ``--jobs``."""
        words = split_words(line) if isinstance(line, str) else [str(word) for word in line]
        settings, phrases = parse_line(words)
        registry = Registry(settings.plugin or ())
        source, *stages = Builder(registry, settings).build(phrases)
        assert isinstance(source, Read | Step)
        pipeline = cls(
            source, tuple(s for s in stages if not isinstance(s, Read)), settings, registry
        )
        pipeline._check_standard_streams()
        return pipeline

    def run(self, *, images: bool = True, **settings: Any) -> Run:
        """The results, in input order, computed as they are asked for.

        Args:
            images: Whether results carry their image. Without, huge pictures can run in strips.
            settings: Run options by their Python names, such as ``jobs=4`` or ``dry_run=True``.
        """
        chosen = dataclasses.replace(self.settings, **settings)
        return Run(self.source, self.stages, self.registry, chosen, images)

    @property
    def steps(self) -> Iterator[Step]:
        return (stage for stage in (self.source, *self.stages) if isinstance(stage, Step))

    @property
    def measures(self) -> bool:
        return any(step.operator.measures for step in self.steps)

    @property
    def has_fields(self) -> bool:
        """Whether a step declares fields, though none may be a measurement."""
        return any(step.operator.fields for step in self.steps)

    @property
    def has_effect(self) -> bool:
        """Whether it writes or prints anything besides rows."""
        return any(isinstance(stage, Store) for stage in self.stages) or any(
            step.operator.ends_pipeline or step.operator.declared.prints or step.files
            for step in self.steps
        )

    @property
    def takes_stdout(self) -> bool:
        """Whether pictures go to standard output, so that rows cannot."""
        return self._stdout_users > 0

    @property
    def _stdout_users(self) -> int:
        writes = sum(isinstance(s, Store) and s.sink.target.is_stdout for s in self.stages)
        return writes + any(step.operator.declared.prints for step in self.steps)

    def _check_standard_streams(self) -> None:
        wants_rows = self.settings.json or self.settings.csv
        if self._stdout_users + (wants_rows and self.measures) > 1:
            raise UsageError("standard output takes rows or pictures, not both: write to a file")
        reads_stdin = isinstance(self.source, Read) and "-" in self.source.paths
        writes_stdout = any(isinstance(s, Store) and s.sink.target.is_stdout for s in self.stages)
        if self.settings.cluster and (reads_stdin or writes_stdout):
            raise UsageError("a cluster cannot reach standard input or output: use files")
