"""Keeping the import of IMPRO short, since it is most of a run on one small file."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing() -> Iterator[None]:
    """Around the imports, which leave no garbage that would be worth searching for."""
    # Before NumPy loads OpenBLAS, whose idle threads would otherwise spin after each fork.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    if not gc.isenabled() or gc.get_freeze_count():  # the program manages that itself
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()  # with the next line, this makes all objects old without looking at them
        gc.unfreeze()
        gc.enable()
