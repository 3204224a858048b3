"""Gathering pictures around leaders, which are found by the product of two vectors."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from impro import Array

_QUERIES, _LEADERS = 512, 2048  # the products of so many stay in the cache


def gather(
    vectors: Array, least: float, most: int, choose: Callable[[int, Sequence[int]], int | None]
) -> list[list[int]]:
    """Put each item into the group of an earlier leader, or else make it a leader.

    Items are compared only with leaders, so a slow change over many pictures does not join them.

    Args:
        vectors: Items x dimensions, each of length 1.
        least: The product with an item's vector that makes a leader a candidate.
        most: How many candidates an item gets at most, the nearest first.
        choose: Gives the candidate whose group an item joins, or None.
    """
    groups: dict[int, list[int]] = {}
    is_leader = np.zeros(len(vectors), bool)
    leading = np.empty_like(vectors)  # the leaders' vectors, side by side
    for start in range(0, len(vectors), _QUERIES):
        queries, earlier = vectors[start : start + _QUERIES], np.flatnonzero(is_leader)
        found = _find_nearest(queries, leading[: len(earlier)], least, most)
        are_near = np.tril(queries @ queries.T >= least, -1)
        for index, (rows, is_near) in enumerate(zip(found, are_near, strict=True), start):
            recent = start + np.flatnonzero(is_near)
            near, leader = np.concatenate([earlier[rows], recent[is_leader[recent]]]), None
            if near.size:
                order = np.argsort(-(vectors[near] @ vectors[index]), kind="stable")
                leader = choose(index, near[order[:most]].tolist())
            if leader is None:
                leading[len(groups)], is_leader[index] = vectors[index], True
                groups[index] = [index]
            else:
                groups[leader].append(index)
    return list(groups.values())


def _find_nearest(queries: Array, known: Array, least: float, most: int) -> Iterator[Array]:
    """For each query, the rows of the known vectors that are nearest to it."""
    rows = np.full((len(queries), most), -1)
    products = np.full((len(queries), most), least, np.float32)
    for start in range(0, len(known), _LEADERS):
        block, worst = queries @ known[start : start + _LEADERS].T, products.min(axis=1)
        for query in np.flatnonzero(block.max(axis=1) > worst):
            new = np.flatnonzero(block[query] > worst[query])
            every = np.concatenate([products[query], block[query, new]])
            kept = np.argpartition(every, -most)[-most:]
            rows[query] = np.concatenate([rows[query], start + new])[kept]
            products[query] = every[kept]
    return (each[each >= 0] for each in rows)
