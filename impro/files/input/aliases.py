"""One file is one input, however many links, hard links and arguments lead to it."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cache

import numpy as np

from impro.files.fingerprints import identify_file
from impro.files.input.companions import merge_companions
from impro.files.input.inputs import Input
from impro.image.origin import Origin


def drop_aliases(
    inputs: list[Input], repeats: Counter[str], may_replace: Callable[[Origin], bool]
) -> list[Input]:
    """Keep each file under the first of its paths that has the fewest symbolic links in it.

    It gets the companions beside any of those paths, and stays as often as ``repeats`` has that
    path. The hard links of a file that the line may replace all stay, because replacing one leaves
    the others as they were.
    """
    if len(inputs) < 2:
        return inputs
    # Only the few that look alike are asked for their device, or kept in a dictionary.
    looks = (hash(source.fingerprint.identity or source.path) for source in inputs)
    keys = np.fromiter(looks, np.int64, len(inputs))
    _, kinds, counts = np.unique(keys, return_inverse=True, return_counts=True)
    by_file = defaultdict(list)
    for index in np.flatnonzero(counts[kinds] > 1).tolist():
        source = inputs[index]
        name = os.path.realpath(source.path) if may_replace(source.origin) else ""
        by_file[identify_file(source.path), name].append(index)

    @cache
    def count_links(path: str) -> int:
        parent = os.path.dirname(path)
        return 0 if parent == path else os.path.islink(path) + count_links(parent)

    def rank(index: int) -> tuple[bool, int]:
        return os.path.islink(inputs[index].path), count_links(inputs[index].folder.absolute)

    kept: list[Input | None] = list(inputs)
    for (_, replaceable), same in by_file.items():
        same.sort(key=rank)
        companions = merge_companions(inputs[index].companions for index in same)
        first = inputs[same[0]]._replace(companions=companions)
        if replaceable:  # replacing one hard link changes the stamp of the others
            first = first._replace(fingerprint=first.fingerprint.with_digest(first.path))
        staying = [i for i in same if inputs[i].file == first.file][: repeats[first.file] or 1]
        for index in same:
            kept[index] = first if index in staying else None
    return list(filter(None, kept))
