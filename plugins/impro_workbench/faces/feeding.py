"""A job on images that are in memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from impro import Image, Pipeline, Run
from impro_workbench.jobs import Job, Take


@dataclass(frozen=True, kw_only=True, repr=False)
class _Fed(Pipeline):
    """A pipeline that brings its own inputs."""

    images: Iterator[Image] = field(compare=False)

    def run(self, *inputs: Any, **options: Any) -> Run:
        return super().run(self.images, **options | {"processes": False})


class Feeding:
    """Runs a pipeline on some images in the background, and counts those that it has taken."""

    def __init__(self, pipeline: Pipeline, images: Sequence[Image], take: Take) -> None:
        self._done, self._total = 0, len(images)
        parts: dict[str, Any] = {n: getattr(pipeline, n) for n in ("registry", "steps", "settings")}
        self.job = Job(_Fed(**parts, images=self._count(images)), take=take)

    def status(self) -> dict[str, Any]:
        return self.job.status() | {"done": self._done, "total": self._total}

    def _count(self, images: Sequence[Image]) -> Iterator[Image]:
        for image in images:
            self._done += 1
            yield image
