"""From pictures and their people to members."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from facepro import networks
from facepro.contents import Contents, Member, Probe
from facepro.finding import yunet
from facepro.framing import Aligned, Framing
from facepro.methods import METHODS, Method, MethodName
from facepro.naming import checked_name
from facepro.pictures import AnyPicture, Photo, as_image, in_parallel, start_of
from impro import Array, ImproError, Size, note

Labelled: TypeAlias = tuple[AnyPicture, str]
T = TypeVar("T")

_SAMPLE = 15
_SAMPLED_BYTES = 1 << 28  # of a long stream, only the start is held to sample from
_COMPARED = 100  # of a person's pictures, to choose among the faces in another
# One minus the cosine: within which two faces are one person, and beyond which they are two.
_ALIKE, _UNLIKE = 0.07, 0.11
_DOMINANT = 1.5  # times the prominence of the next face


class _Seen(NamedTuple):
    """A picture's person, and a view of the picture for each framing."""

    person: str
    views: list[Any]

    def size(self) -> int:
        return sum(view.nbytes for view in self.views)


class _Choice(NamedTuple):
    """The faces of one picture, of which one is the person's."""

    members: list[Member]
    prominences: list[float]

    @property
    def vectors(self) -> Array:
        return np.array([member.vectors["deep"] for member in self.members], np.float32)


def default_method(labelled: Iterable[Labelled]) -> tuple[MethodName, Iterable[Labelled]]:
    """`deep` if the networks are there and see faces in these pictures; and the pictures again."""
    if not networks.are_there():
        return "gabor", labelled
    sample, again = _sampled(iter(labelled), lambda pair: as_image(pair[0]).nbytes)
    needed = -(-len(sample) // 3)
    faces = filter(None, (yunet.main_face(Photo.of(picture)) for picture, _ in sample))
    if len(list(islice(faces, needed))) == needed:
        return "deep", again
    note("the networks find no face in most of these pictures, so the method is gabor")
    return "gabor", again


def founding(
    labelled: Iterable[Labelled], methods: Sequence[Method], size: Size
) -> list[tuple[Framing, list[Member]]]:
    """For each method, the framing that suits some pictures, and their members. It is one pass."""
    seen = _seen(labelled, [method.view for method in methods])
    sample, again = _sampled(seen, _Seen.size)
    framings = [m.framing([each.views[at] for each in sample]) for at, m in enumerate(methods)]
    del sample
    members = _gathered(again, list(zip(methods, framings, strict=True)), size, None)
    return list(zip(framings, members, strict=True))


def joining(labelled: Iterable[Labelled], library: Contents) -> list[Member]:
    """Members that are framed as a library's are."""
    # Among the faces of a photo, only the network can tell whose they are.
    finder, settings = library.finder, library.settings
    method = METHODS["deep"] if isinstance(finder, Aligned) else settings.how
    seen = _seen(labelled, [finder.view])
    return _gathered(seen, [(method, finder)], settings.size, library.members)[0]


def left_out(file: str, person: str, reason: str) -> str:
    return f"{file or f'a picture of {person}'} was left out: {reason}"


def _seen(
    labelled: Iterable[Labelled], viewers: Sequence[Callable[[AnyPicture], Any]]
) -> Iterator[_Seen]:
    for picture, person in labelled:
        yield _Seen(checked_name(str(person)), [view(picture) for view in viewers])


def _sampled(items: Iterator[T], size: Callable[[T], int]) -> tuple[list[T], Iterator[T]]:
    """A few items from all over the start of a stream, and the whole stream."""
    held = start_of(items, size, _SAMPLED_BYTES)
    if not held:
        raise ImproError("there are no pictures")
    places = np.unique(np.linspace(0, len(held) - 1, _SAMPLE).round().astype(int))
    sample = [held[place] for place in places]
    held.reverse()
    return sample, chain((held.pop() for _ in range(len(held))), items)


def _gathered(
    seen: Iterator[_Seen],
    ways: Sequence[tuple[Method, Framing]],
    size: Size,
    known: Sequence[Member] | None,
) -> list[list[Member]]:
    # What `face-members` gives out would be aligned otherwise the second time.
    stored = {hash(member.pixels.tobytes()): member for member in known or ()}

    def choice(person: str, view: Any, method: Method, framing: Framing) -> _Choice | str:
        is_sized = isinstance(view, Photo) and view.rgb.shape[1::-1] == size
        if is_sized and (twin := stored.get(hash(view.rgb[..., 0].tobytes()))):
            return _Choice([dataclasses.replace(twin, person=person, is_learnt=False)], [1])
        faces = framing.candidates(view, size, is_founding=known is None)
        if isinstance(faces, str):
            return left_out(view.name, person, faces)
        members = [
            Member.of(person, Probe.of(f, method, size), method, view.name) for f, _ in faces
        ]
        return _Choice(members, [prominence for _, prominence in faces])

    def choices(each: _Seen) -> list[_Choice | str]:
        return [choice(each.person, v, *way) for v, way in zip(each.views, ways, strict=True)]

    gathered = []
    for outcomes in zip(*in_parallel(choices, seen, _Seen.size), strict=True):
        members = []
        for chosen in _chosen(outcomes, known or ()):
            if isinstance(chosen, str):
                note(chosen)
            else:
                members.append(chosen)
        gathered.append(members)
    if not gathered or not all(gathered):
        raise ImproError("no picture shows one clear face")
    return gathered


def _chosen(outcomes: Sequence[_Choice | str], known: Sequence[Member]) -> Iterator[Member | str]:
    """Each picture's member, or why it has none."""
    by_person = defaultdict(list)
    for outcome in chain((_Choice([member], [1]) for member in known), outcomes):
        if isinstance(outcome, _Choice) and "deep" in outcome.members[0].vectors:
            by_person[outcome.members[0].person].append(outcome)
    for outcome in outcomes:
        if isinstance(outcome, str) or "deep" not in outcome.members[0].vectors:
            yield outcome if isinstance(outcome, str) else outcome.members[0]
            continue
        others = [each for each in by_person[outcome.members[0].person] if each is not outcome]
        others = [each for each in others if len(each.members) == 1] or others
        yield _most_alike(outcome, others[:: len(others) // _COMPARED + 1])


def _most_alike(choice: _Choice, others: list[_Choice]) -> Member | str:
    """The face that is in the person's other pictures too. Those are of them alone, if any are."""
    first, vectors = choice.members[0], choice.vectors
    distances = np.array([1 - (vectors @ other.vectors.T).max(axis=1) for other in others])
    are_alone = bool(others) and len(others[0].members) == 1
    if len(vectors) == 1:
        if are_alone and len(others) > 2 and distances.min() > _UNLIKE:
            note(f"{first.name or 'a picture'} is unlike the other pictures of {first.person}")
        return first
    if are_alone:
        usual = np.median(distances, axis=0)
        if usual.min() < _UNLIKE:
            return choice.members[int(usual.argmin())]
        return left_out(first.name, first.person, "no face in it is like their other pictures")
    shares = np.interp(distances, (_ALIKE, _UNLIKE), (1, 0)).mean(axis=0) if others else [0]
    # Where none comes again, one may stand out. Where two do, size and place tell nothing.
    scores, lead = (shares, 2) if max(shares) > 0.3 else (choice.prominences, _DOMINANT)
    best, second, *_ = np.argsort(np.negative(scores))
    if scores[best] >= lead * scores[second]:
        return choice.members[int(best)]
    cause = "several faces in it could be theirs: add a picture of them alone"
    return left_out(first.name, first.person, cause)
