"""`impro workbench`: choosing the first steps, and starting and stopping the server."""

import os
import secrets
import socket
import tempfile
import webbrowser
from contextlib import suppress
from pathlib import Path
from types import FrameType

import uvicorn

from impro import Pipeline, UsageError, confined_to
from impro_workbench import examples
from impro_workbench.drafts import to_cards
from impro_workbench.guard import HOST, Guard
from impro_workbench.lines import Lines
from impro_workbench.server import Workbench
from impro_workbench.tabs import Json


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, bench: Workbench, address: str, browser: bool):
        super().__init__(config)
        self._bench, self._address, self._browser = bench, address, browser

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        """Announce the address only now, when Ctrl+C stops the server cleanly."""
        await super().startup(sockets)
        print(f"The workbench is at {self._address}\nCtrl+C stops it.", flush=True)
        if self._browser:
            webbrowser.open(self._address)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if any(job.is_running for job in self._bench.abandon()):
            print("Finishing the steps in hand.", flush=True)
        super().handle_exit(sig, frame)


def serve(base: Pipeline, path: Path | None, recipe: Path | None, port: int, browser: bool) -> None:
    """Serve until interrupted. ``base`` is an empty pipeline with the command's run options."""
    with _listen(port) as listener, tempfile.TemporaryDirectory(prefix="impro-") as scratch:
        samples = None
        if path is None:
            path = samples = Path(scratch, "samples")
            examples.make_samples(samples)
        state = _make_first_state(base, samples / "photos" if samples else path, recipe)
        bench = Workbench(base, state, examples.describe(base, samples))
        key, port = secrets.token_urlsafe(24), listener.getsockname()[1]
        config = uvicorn.Config(
            Guard(bench.make_app(key), port, key), log_level="error", lifespan="off", ws="none"
        )
        address = f"http://{HOST}:{port}/{key}/"
        with confined_to([Path(), path if path.is_dir() else path.parent]):
            try:
                with suppress(KeyboardInterrupt):
                    _Server(config, bench, address, browser).run([listener])
            finally:
                for job in bench.abandon():
                    job.wait()
                if command := bench.spell_edited_command():
                    print(f"Your steps were:\n{command}", flush=True)


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise UsageError(f"cannot listen on port {port}: {cause}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def _make_first_state(base: Pipeline, path: Path, recipe: Path | None) -> Json:
    """The recipe's steps, after a `read` of the path unless it has a source of its own."""
    state: Json = {"cards": [], "options": []}
    steps = base.then_words(["recipe", "--", str(recipe)]).steps if recipe else ()
    if recipe:  # which is valid, then; this adds the steps that are off
        opened = Lines(base).read_recipe(str(recipe), recipe.read_bytes())
        state = {name: opened[name] for name in state}
    if not any(step.operator.is_source for step in steps):
        state["cards"][:0] = to_cards(base.then_words(["read", "--", str(path)]).steps)
    return state | {"selected": len(state["cards"]) - 1}
