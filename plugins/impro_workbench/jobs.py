"""A run over many files, on a thread of its own, which the page watches and may cancel."""

import threading
from collections.abc import Callable
from contextlib import closing
from typing import Any

from impro import ImproError, Pipeline, Result
from impro_workbench.tables import Table

_LISTED = 500


class _Cancelled(BaseException):
    """Like an interrupt, it leaves the files that are finished whole, and no part of another."""


class Job:
    """``take`` gets each result with its image. Without it, only rows are kept."""

    def __init__(
        self,
        pipeline: Pipeline,
        dry_run: bool = False,
        take: Callable[[Result], None] | None = None,
    ) -> None:
        self.table, self.is_dry, self.is_cancelled = Table(), dry_run, False
        self._run = pipeline.run(images=take is not None, dry_run=dry_run)
        self._run.on_progress, self._run.on_dry_run = self._advance, self._foresee
        operators = [step.operator for step in pipeline.steps]
        self._has_rows = not dry_run and any(op.measures or op.fields for op in operators)
        self._told: dict[str, Any] = {"done": 0, "total": 0, "error": ""}
        self._told |= {"plan": [], "planned": 0, "failures": []}
        self._thread = threading.Thread(target=self._follow, args=[take], daemon=True)
        self._thread.start()

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def status(self) -> dict[str, Any]:
        is_running = self.is_running
        told = self._told | {"isRunning": is_running, "isCancelled": self.is_cancelled}
        told |= {"isDry": self.is_dry, "written": self._run.written}
        if is_running:
            return told
        return told | {"notes": list(self._run.notes), "table": self.table.shown()}

    def cancel(self) -> None:
        """It ends once the files in hand are done."""
        self.is_cancelled = self.is_running or self.is_cancelled

    def wait(self) -> None:
        self._thread.join()

    def _follow(self, take: Callable[[Result], None] | None) -> None:
        try:
            with closing(self._run):
                for result in self._run:
                    self._go_on()
                    if result.error:
                        self._told["failures"].append(str(result.error))
                    elif take:
                        take(result)
                    elif self._has_rows and result.row:
                        self.table.add(result.row)
        except _Cancelled:
            pass
        except Exception as error:  # nobody else would see it on this thread
            self._told["error"] = str(error) if isinstance(error, ImproError) else repr(error)

    def _advance(self, done: int, total: int) -> None:
        self._told |= {"done": done, "total": total}
        self._go_on()

    def _foresee(self, text: str) -> None:
        self._told["planned"] += 1
        self._told["plan"] += [text] * (self._told["planned"] <= _LISTED)

    def _go_on(self) -> None:
        if self.is_cancelled:
            raise _Cancelled
