"""The step that sorts faces by person, with no names."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Annotated

import numpy as np

from facepro import networks
from facepro.alignment import ByLandmarks
from facepro.contents import Probe, Settings
from facepro.detectors import yunet
from facepro.groups.keeping import name_groups
from facepro.groups.numbering import Faces
from facepro.groups.record import digest_face
from facepro.maths.clustering import cluster
from facepro.methods import METHODS
from facepro.pictures import Photo, is_cut_out
from facepro.steps.detecting import BOX_FIELDS, cut_detection, describe_faceless, find_in_order
from impro import Array, Image, Range, Spool, kit, note, operator, parked

_THRESHOLD = 0.74
_CORE = 0.84  # of the threshold: the distance within which a group's closest two faces must be
_SHOWN_TWICE = 0.45  # within this, two faces in one picture may be one person, as in a collage


@operator(check=networks.require, fields=("person", *BOX_FIELDS))
def face_group(
    images: Iterable[Image],
    *,
    threshold: Annotated[float, Range(0, 2)] = _THRESHOLD,
    largest: bool = False,
) -> Iterator[Image]:
    """Sort faces by person, with no names: the field person is group-1, group-2 or unknown.

    Faces are cut out of photos as `face-detect` does. The largest group comes first, and a face
    that matches no other is unknown. When it is run again on more photos, each group keeps its name
    and its faces. It needs `face-models`.

    Args:
        threshold: The mean distance within which two groups are one. Lower it to part look-alikes.
        largest: Only the largest face of each photo.

    Example: read photos/ then face-group then write "groups/{person}/"
    Also: cluster faces, sort by person
    """

    def embed_faces(pair: tuple[Image, Photo]) -> tuple[Image, list[tuple[yunet.Detection, Array]]]:
        image, photo = pair
        return image, [(face, _embed(photo, face)) for face in find_in_order(photo, largest)]

    photos = ((image, Photo.from_any(image)) for image in images)
    spool, crops, digests, vectors = Spool(), [], [], []
    for image, faces in kit.parallel_map(embed_faces, photos):
        if not faces:
            note(describe_faceless(image))
        for face, vector in faces:
            crop = image if is_cut_out(image) else cut_detection(image, face)
            crops.append(parked(crop, spool))
            digests.append(digest_face(crop))
            vectors.append(vector)
    if not crops:
        return
    labels = cluster(
        np.array(vectors), threshold, _CORE * threshold, _pair_companions(crops, vectors)
    )
    names = name_groups(
        Faces(np.array(vectors), labels, threshold, digests, [crop.origin.file for crop in crops]),
        _embed_all,
        usual=_THRESHOLD,
    )
    for crop, name in zip(crops, names, strict=True):
        yield crop.with_fields(person=name)


def _pair_companions(crops: list[Image], vectors: list[Array]) -> dict[int, set[int]]:
    """For each face, the others in its photo, who are other people however alike they look."""
    photos = defaultdict(list)
    for index, crop in enumerate(crops):
        if crop.origin.path:
            photos[crop.origin.path, crop.frame].append(index)
    return {
        face: {other for other in faces if 1 - vectors[face] @ vectors[other] > _SHOWN_TWICE}
        for faces in photos.values()
        for face in faces
    }


def _embed_all(image: Image) -> list[Array]:
    photo = Photo.from_any(image)
    return [_embed(photo, face) for face in find_in_order(photo, largest=False)]


def _embed(photo: Photo, face: yunet.Detection) -> Array:
    deep = METHODS["deep"]
    return Probe.from_face(ByLandmarks().cut(photo, face), deep, Settings.size).refine(deep).vector
