"""Calibration: scoring pictures that a matcher has not seen, and setting a threshold from that.

Training pictures lie in their own face space, so their own distances are far too small.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from facepro.maths import Array
from facepro.maths.eigenspace import Eigenspace, Rows
from facepro.maths.matchers import Matcher

_COORDINATES = 600
_PICTURE_FOLDS = 5


class Scores(NamedTuple):
    """The impostor and genuine scores of pictures that were left out, as distances.

    Attributes:
        impostor: Each picture's distance to its best match, with its whole person left out.
        genuine: Its distance to its own person, with only a fold of pictures left out; infinite
            if it was taken for someone else, and NaN if the person has no other picture.
        typical: The median distance from a picture to another person, if the method uses that.
    """

    impostor: Array
    genuine: Array
    typical: float = np.inf


def cross_validate(
    fit: Callable[[Array, Array], Matcher],
    pixels: Rows,
    labels: Array,
    trains: Array,
    components: int | None,
    folds: int,
) -> Scores:
    """Score pictures by fitting anew without each fold of people, then each fold of pictures.

    ``trains`` marks the pictures that eigenfaces are computed from.
    """
    # Coordinates in the pictures' own span keep every distance, and make each refit small.
    coordinates = Eigenspace.fit(pixels, max(_COORDINATES, components or 0)).project(pixels)

    def match_left_out(left_out: Array) -> Iterator[tuple[Array, Array]]:
        basis = ~left_out & trains if np.sum(~left_out & trains) > 1 else ~left_out
        weights = Eigenspace.fit(coordinates[basis], components).project(coordinates)
        people, renumbered = np.unique(labels[~left_out], return_inverse=True)
        matcher = fit(weights[~left_out], renumbered)
        for probes in np.array_split(weights[left_out], left_out.sum() // 256 + 1):
            distances = matcher.distances(probes)
            yield people[distances.argmin(axis=1)], distances.min(axis=1)

    def score_folds(fold_of: Array) -> tuple[Array, Array]:
        named, distance = np.full(len(labels), -1), np.full(len(labels), np.nan)
        for fold in np.unique(fold_of[fold_of >= 0]) if coordinates.size else ():
            found = zip(*match_left_out(fold_of == fold), strict=True)
            named[fold_of == fold], distance[fold_of == fold] = map(np.concatenate, found)
        return named, distance

    _, impostor = score_folds(labels % folds if labels.max() >= 2 else np.full_like(labels, -1))
    has_others = np.bincount(labels)[labels] > 1
    named, distance = score_folds(np.where(has_others, rank_within(labels) % _PICTURE_FOLDS, -1))
    genuine = np.where(has_others & (named != labels), np.inf, distance)
    return Scores(impostor[~np.isnan(impostor)], genuine)


def score_by_nearest(vectors: Array, labels: Array) -> Scores:
    """Score unit vectors by their nearest other, where there are too few people for impostors."""
    distances = 1 - vectors @ vectors.T
    np.fill_diagonal(distances, np.inf)
    genuine = np.where(labels[distances.argmin(axis=1)] == labels, distances.min(axis=1), np.inf)
    return Scores(np.empty(0), np.where(np.bincount(labels)[labels] > 1, genuine, np.nan))


def rank_within(labels: Array) -> Array:
    """For each picture, how many of the same person come before it."""
    order = np.argsort(labels, kind="stable")
    ranks = np.empty(len(labels), int)
    ranks[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return ranks


def find_threshold(impostor: Array, false_accept: float, *, fit_tail: bool) -> float:
    """The distance within which the false-accept rate's share of the impostor scores falls.

    The best of many scores follows a Gumbel law, and fitting it steadies a small sample's tail.
    """
    quantile = float(np.quantile(impostor, false_accept, method="weibull"))
    if not fit_tail:
        return quantile
    scale = impostor.std() * np.sqrt(6) / np.pi
    tail = impostor.mean() + scale * (np.euler_gamma + np.log(-np.log1p(-false_accept)))
    return min(quantile, float(tail))
