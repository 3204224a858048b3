"""Groups of copies and of edits. The first of each group is its best."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from impro import Array, kit
from impro_ops.photos.deduplicating import copies, edits, ranking, search
from impro_ops.photos.deduplicating.fingerprints import Fingerprint
from impro_ops.photos.deduplicating.ranking import Choice

Group = list[Fingerprint]

_LEAST_FOR_COPIES, _MOST_FOR_COPIES = 0.9, 64
_MOST_THREADS = 4  # each holds two whole pictures
_LEAST_FOR_EDITS, _MOST_FOR_EDITS = 0.45, 4


def group_copies(prints: Sequence[Fingerprint]) -> list[Group]:
    """Groups in which each picture is a plain copy of the best."""
    are_copies, choose_best = cache(copies.are_copies), cache(ranking.choose_among_copies)

    def find_source(copy: Fingerprint, near: Sequence[Fingerprint]) -> Fingerprint | None:
        sources = [each for each in copies.list_likeliest(copy, near) if are_copies(each, copy)]
        return copies.choose_closest(copy, sources) if sources else None

    def gather(waiting: Sequence[Fingerprint]) -> list[tuple[Choice, Group]]:
        outlines = np.array([each.outline for each in waiting])
        found = _gather(waiting, outlines, _LEAST_FOR_COPIES, _MOST_FOR_COPIES, find_source)
        several = [frozenset(group) for group in found if len(group) > 1]
        choices = iter(list(kit.parallel_map(choose_best, several, most_threads=_MOST_THREADS)))
        return [(next(choices) if group[1:] else Choice(group[0], ()), group) for group in found]

    done, waiting = [], sorted(prints, key=ranking.order_leaders)
    while waiting:
        found = gather(waiting)
        # Two crude copies may each resemble their original, but not each other. So it must lead.
        if promoted := {best for (best, _), members in found if _is_new(best, members[0])}:
            found = gather(sorted(waiting, key=lambda each: each not in promoted))
        waiting = []
        for choice, members in found:
            group = [best := choice.best]
            for each in (each for each in members if each is not best):
                fits = members[0] in (best, each) or are_copies(best, each)
                (group if fits and _may_replace(choice, each) else waiting).append(each)
            done.append(group)
    return done


def join_edits(groups: Sequence[Group]) -> list[Group]:
    """Join the groups whose best pictures are edits of one another."""
    done = [group for group in groups if not edits.may_have_edits(group[0])]
    group_of = {group[0]: list(group) for group in groups}
    bests = sorted(group_of.keys() - {group[0] for group in done}, key=ranking.order_leaders)
    hashes = np.array([edits.describe(each) for each in bests])
    for members in _gather(bests, hashes, _LEAST_FOR_EDITS, _MOST_FOR_EDITS, edits.find_source):
        choice = ranking.choose_among_edits(members)
        best = choice.best
        for each in (each for each in members if each is not best):
            if _may_replace(choice, each):
                group_of[best] += group_of[each]
            else:
                done.append(group_of[each])
        done.append(group_of[best])
    return done


def _is_new(best: Fingerprint, leader: Fingerprint) -> bool:
    return best is not leader and not copies.have_same_coding(best, leader)


def _may_replace(choice: Choice, other: Fingerprint) -> bool:
    holds_enough = choice.best.has_more_content or not other.has_more_content
    says_enough = choice.best.provenance.annotations >= other.provenance.annotations
    return holds_enough and says_enough and other not in choice.doubtful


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
