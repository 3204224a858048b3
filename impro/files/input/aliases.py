"""One file is one input, however many links, hard links and arguments lead to it."""

import os
from collections import defaultdict
from collections.abc import Callable, Container
from functools import cache

import numpy as np

from impro.files.fingerprints import identify_file
from impro.files.input.companions import merge_companions
from impro.files.input.inputs import Input
from impro.image.origin import Origin


def drop_aliases(
    inputs: list[Input], repeatable: Container[Input], may_replace: Callable[[Origin], bool]
) -> list[Input]:
    """Keep each file under the first of its paths that has the fewest symbolic links in it.

    It gets the companions that lie beside any of those paths.
    The ``repeatable`` inputs all stay. So do the hard links of a file that the line may replace,
    because replacing one leaves the others as they were.
    """
    if len(inputs) < 2:
        return inputs
    # Only the few that look alike are asked for their device, or kept in a dictionary.
    looks = (hash(source.fingerprint.identity or source.path) for source in inputs)
    keys = np.fromiter(looks, np.int64, len(inputs))
    _, kinds, counts = np.unique(keys, return_inverse=True, return_counts=True)
    by_file = defaultdict(list)
    for index in np.flatnonzero(counts[kinds] > 1).tolist():
        if (source := inputs[index]) not in repeatable:
            name = os.path.realpath(source.path) if may_replace(source.origin) else ""
            by_file[identify_file(source.path), name].append(index)

    @cache
    def count_links(path: str) -> int:
        parent = os.path.dirname(path)
        return 0 if parent == path else os.path.islink(path) + count_links(parent)

    def rank(index: int) -> tuple[bool, int]:
        return os.path.islink(inputs[index].path), count_links(inputs[index].folder.absolute)

    kept: list[Input | None] = list(inputs)
    for same in by_file.values():
        same.sort(key=rank)
        companions = merge_companions(inputs[index].companions for index in same)
        kept[same[0]] = inputs[same[0]]._replace(companions=companions)
        for index in same[1:]:
            kept[index] = None
    return list(filter(None, kept))
