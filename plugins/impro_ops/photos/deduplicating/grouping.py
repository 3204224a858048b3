"""Groups of copies and of edits. The first of each group is its best."""

from collections.abc import Callable, Sequence

import numpy as np

from impro import Array
from impro_ops.photos.deduplicating import copies, edits, ranking, search
from impro_ops.photos.deduplicating.fingerprints import Fingerprint

Group = list[Fingerprint]

_LEAST_FOR_COPIES, _MOST_FOR_COPIES = 0.9, 64
_LEAST_FOR_EDITS, _MOST_FOR_EDITS = 0.45, 6


def group_copies(prints: Sequence[Fingerprint]) -> list[Group]:
    """Groups in which each picture is a plain copy of the best."""
    done, waiting = [], list(prints)
    while waiting:
        waiting.sort(key=_order_leaders)
        outlines = np.array([each.outline for each in waiting])
        found = _gather(waiting, outlines, _LEAST_FOR_COPIES, _MOST_FOR_COPIES, copies.find_source)
        waiting = []
        for members in found:
            best = ranking.choose_among_copies(members)
            group = [best]
            for each in (each for each in members if each is not best):
                # An enlarged leader may have drawn in all the frames of a burst.
                fits = members[0] in (best, each) or copies.are_copies(best, each)
                (group if fits else waiting).append(each)
            done.append(group)
    return done


def join_edits(groups: Sequence[Group]) -> list[Group]:
    """Join the groups whose best pictures are edits of one another."""
    done = [group for group in groups if not edits.may_have_edits(group[0])]
    group_of = {group[0]: group for group in groups}
    bests = sorted(group_of.keys() - {group[0] for group in done}, key=_order_leaders)
    hashes = np.array([edits.describe(each) for each in bests])
    for members in _gather(bests, hashes, _LEAST_FOR_EDITS, _MOST_FOR_EDITS, edits.find_source):
        best = ranking.choose_among_edits(members)
        done.append(group_of[best] + [m for o in members if o is not best for m in group_of[o]])
    return done


def _order_leaders(each: Fingerprint) -> tuple[object, ...]:
    """Give a sort key. What holds most leads, since a lesser one may resemble several pictures."""
    picture = each.picture
    holds = not each.thumbnail.is_gray, each.area, bool(picture.metadata.exif)
    size = picture.stored.stamp[0] if picture.stored else 0
    return *(-number for number in holds), -size, picture.origin.path or "", picture.frame


def _gather(
    prints: Sequence[Fingerprint],
    vectors: Array,
    least: float,
    most: int,
    find_source: Callable[[Fingerprint, Sequence[Fingerprint]], Fingerprint | None],
) -> list[Group]:
    def choose(index: int, near: Sequence[int]) -> int | None:
        candidates = {prints[leader]: leader for leader in near}
        source = find_source(prints[index], list(candidates))
        return candidates[source] if source else None

    return [[prints[i] for i in group] for group in search.gather(vectors, least, most, choose)]
