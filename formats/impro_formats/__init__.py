"""Every format that a library reads for IMPRO: a module or a package for each.

The catalogue imports nothing heavy. A format's module, and the library under it, loads when a
file of that format is first met.
"""

from impro import Codec, hookimpl
from impro_formats.catalogue import everyday, extras, newer


@hookimpl
def impro_codecs() -> list[Codec]:
    return [*everyday.CODECS, *newer.CODECS, *extras.codecs()]
