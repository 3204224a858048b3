"""A trained model: eigenfaces, a matcher for the chosen method, and calibrated thresholds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from facepro.maths import Array, ridge, trials
from facepro.maths.eigenspace import Eigenspace
from facepro.maths.matchers import Cosine, Fisher, Matcher, Nearest, Network
from facepro.maths.trials import Trials

Method: TypeAlias = Literal["eigen", "mlp", "fisher", "gabor"]

TOO_FAR = "farther than the threshold"
FACE_COSINE = 0.30  # to the mean Gabor vector, below which a picture is not a face
# Few people give too few strangers to trust a calibration alone. So a face must also come this
# close to one of the named person's pictures, and the pixel methods need `gabor` to agree.
_COSINE_FLOORS = {2: 0.75, 3: 0.73, 5: 0.70, 7: 0.66, 8: 0.50}
_VERY_FEW_PEOPLE, _FEW_PEOPLE = 7, 14
_LEAVE_ONE_OUT_LIMIT = 400  # pictures; beyond it people are left out in folds
_FOLDS = 5


class Gallery(NamedTuple):
    """The known faces.

    Attributes:
        pixels: M grey faces of one size.
        vectors: Their Gabor vectors.
        labels: Shape (M,): the people, numbered from 0.
        trains: Shape (M,): whether a face is in the training set of the eigenfaces.
        components: How many eigenfaces are asked for; None for the default.
    """

    pixels: Sequence[Array]
    vectors: Sequence[Array]
    labels: Array
    trains: Array
    components: int | None = None


# A method fits a matcher, and says how to run its trials, which only calibration needs.
Fitter: TypeAlias = Callable[[Gallery, Eigenspace], tuple[Matcher, Callable[[], Trials]]]


def _on_eigenfaces(
    fit: Callable[[Array, Array], Matcher], gallery: Gallery, space: Eigenspace, *, is_quick: bool
) -> tuple[Matcher, Callable[[], Trials]]:
    pixels, _, labels, trains, components = gallery
    folds = len(labels) if is_quick and len(labels) <= _LEAVE_ONE_OUT_LIMIT else _FOLDS
    run = partial(trials.by_refitting, fit, pixels, labels, trains, components, folds)
    return fit(space.project(pixels), labels), run


def _on_gabor(gallery: Gallery, space: Eigenspace) -> tuple[Matcher, Callable[[], Trials]]:
    if gallery.labels.max() >= 2:
        linear, tried = ridge.fit(gallery.vectors, gallery.labels)
        return linear, lambda: tried
    cosine = Cosine.fit(np.array(gallery.vectors), gallery.labels)
    return cosine, partial(trials.by_nearest_other, cosine.gallery, gallery.labels)


METHODS: dict[Method, Fitter] = {
    "eigen": partial(_on_eigenfaces, Nearest.fit, is_quick=True),
    "mlp": partial(_on_eigenfaces, Network.fit, is_quick=False),
    "fisher": partial(_on_eigenfaces, Fisher.fit, is_quick=True),
    "gabor": _on_gabor,
}


@dataclass(frozen=True, eq=False)
class Model:
    """A method, fitted to a gallery.

    Attributes:
        threshold: The distance e within which a face is known.
        mean_vector: The gallery's mean Gabor vector, of unit length.
        accuracy: Of left-out pictures, the share whose nearest person was right.
        identified: The share that was also within the threshold.
        witness: With few people, the `gabor` model that must agree.
        misfiled: Pairs of pictures that seem to show one person under two names.
    """

    method: Method
    space: Eigenspace
    matcher: Matcher
    people: int
    threshold: float
    mean_vector: Array
    accuracy: float | None = None
    identified: float | None = None
    witness: "Model | None" = None
    misfiled: Sequence[Sequence[int]] = ()

    @classmethod
    def fit(
        cls,
        method: Method,
        gallery: Gallery,
        space: Eigenspace,
        false_accept: float | None,
        threshold: float | None = None,
    ) -> "Model":
        """Fit a method. With a false-accept rate, run the trials and calibrate e unless given."""
        matcher, run_trials = METHODS[method](gallery, space)
        people = int(gallery.labels.max()) + 1
        mean_vector = mean_direction(gallery.vectors)
        if false_accept is None:
            return cls(method, space, matcher, people, threshold or 0, mean_vector)
        strangers, members = run_trials()
        misfiled = (
            trials.misfiled(gallery.vectors, gallery.labels, strangers) if strangers.size else []
        )
        if misfiled:
            strangers = strangers[~np.isin(gallery.labels, gallery.labels[np.ravel(misfiled)])]
        members, witness = members[~np.isnan(members)], None
        if method != "gabor" and people <= _FEW_PEOPLE:
            witness = cls.fit("gabor", gallery, space, false_accept)
        if threshold is None:
            farthest = 255 * space.mean.size**0.5 if method == "eigen" else 2.0
            threshold = _calibrated(
                method, people, Trials(strangers, members), false_accept, farthest
            )
        rates = [
            float(np.mean(members.astype(float) <= e)) if members.size else None
            for e in (1e300, threshold)
        ]
        return cls(
            method,
            space,
            matcher,
            people,
            threshold,
            mean_vector,
            rates[0],
            rates[1],
            witness,
            misfiled,
        )

    def distances(self, weights: Array, vectors: Array) -> Array:
        """From N probes, given as eigenface weights and as Gabor vectors, to each person."""
        return self.matcher.distances(vectors if self.method == "gabor" else weights)

    def doubt(self, vector: Array, person: int, distance: float, cosine: float) -> str | None:
        """Why a probe is not the person nearest to it, by the calibrated rules; None if it is.

        ``cosine`` is between its Gabor vector and that person's nearest picture.
        """
        if distance > self.threshold:
            return TOO_FAR
        if cosine <= cosine_floor(self.people):
            return "too unlike that person's pictures"
        if self.witness:
            distances = self.witness.matcher.distances(vector[None])[0]
            if distances.argmin() != person or self.witness.doubt(
                vector, person, distances[person], cosine
            ):
                return f"gabor does not agree, as it must with {_FEW_PEOPLE} people or fewer"
        return None


def _calibrated(
    method: Method, people: int, tried: Trials, false_accept: float, farthest: float
) -> float:
    if method == "gabor" and not tried.strangers.size:  # no one to play the stranger
        return 1 - cosine_floor(people)
    if method == "gabor" or (people > _VERY_FEW_PEOPLE and tried.strangers.size):
        return trials.threshold(tried.strangers, false_accept, fit_tail=method == "gabor")
    # The witness keeps strangers out here. Among so few people a left-out one always lands near
    # somebody, and a threshold from that alone would turn the members away too.
    right = tried.members[np.isfinite(tried.members)]
    if not tried.strangers.size or not right.size:
        return farthest
    strict = trials.threshold(tried.strangers, false_accept, fit_tail=False)
    return max(strict, float(np.quantile(right, 0.95, method="higher")))


def mean_direction(vectors: Sequence[Array]) -> Array:
    mean = np.zeros(vectors[0].size, np.float32)
    for vector in vectors:
        mean += vector
    return np.asarray(mean / (np.linalg.norm(mean) or 1))


def cosine_floor(people: int) -> float:
    return float(np.interp(people, list(_COSINE_FLOORS), list(_COSINE_FLOORS.values())))
