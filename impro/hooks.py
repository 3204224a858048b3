"""The two hooks that a plugin may implement."""

from collections.abc import Callable, Iterable

import pluggy

from impro.codecs import Codec

hookspec = pluggy.HookspecMarker("impro")
hookimpl = pluggy.HookimplMarker("impro")


@hookspec
def impro_operators() -> Iterable[Callable[..., object]] | None:
    """Return typed functions; each becomes the step of the same name."""


@hookspec
def impro_codecs() -> Iterable[Codec] | None:
    """Return the file formats that the plugin reads or writes."""
