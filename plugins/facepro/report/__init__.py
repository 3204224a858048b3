"""The HTML report of `face-evaluate`: one page that needs no other file."""

import base64
from collections import Counter
from collections.abc import Sequence
from importlib.resources import files

import cv2
import jinja2
import numpy as np

from facepro.contents import Member
from facepro.evaluation import Study
from facepro.pictures import resized, viewable
from facepro.report import charts
from impro import Array, Size

_EIGENFACES_SHOWN = 13
_THUMBNAIL_HEIGHT = 88


def render(studies: Sequence[Study], protocol: str) -> str:
    by_size = {study.settings.size: study for study in reversed(studies)}
    aspect = float(np.median([picture.aspect for picture in studies[0].pictures]))
    size = Size(round(_THUMBNAIL_HEIGHT * aspect) or 1, _THUMBNAIL_HEIGHT)
    mistakes = [_mistakes(study) for study in studies]
    shown = {member.digest: member for found in mistakes for pair in found for member in pair[:2]}
    template = files(__name__).joinpath("page.html").read_text(encoding="utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(template).render(
        protocol=protocol,
        rows=[study.row() for study in studies],
        spaces={s: _eigenfaces(by_size[s], size) for s in reversed(by_size)},
        charts=[(title, text, _address(png)) for title, text, png in charts.all_of(studies)],
        mistakes=mistakes,
        numbers={digest: number for number, digest in enumerate(shown)},
        thumbnails=[_picture(member.pixels, size) for member in shown.values()],
        size=size,
    )


def _eigenfaces(study: Study, size: Size) -> list[tuple[str, str]]:
    """Captions and pictures: the mean face, then the strongest eigenfaces."""
    space, shape = study.model.space, study.settings.size[::-1]
    faces = [("mean", _picture(space.mean.reshape(shape).round().astype(np.uint8), size))]
    for index, axis in enumerate(space.axes[:_EIGENFACES_SHOWN]):
        caption = f"{index + 1}: {space.eigenvalues[index] / space.total_variance:.1%}"
        faces.append((caption, _picture(viewable(axis.reshape(shape)), size)))
    return faces


def _mistakes(study: Study) -> Counter[tuple[Member, Member, bool]]:
    """How often each probe was taken for each picture, and whether it was a stranger."""
    found: Counter[tuple[Member, Member, bool]] = Counter()
    for outcome in study.outcomes:
        probes = np.concatenate([outcome.split.members, outcome.split.strangers])
        is_stranger = ~outcome.is_member
        for place in np.flatnonzero(np.where(is_stranger, outcome.is_known, ~outcome.is_right)):
            person = outcome.people[outcome.distances[place].argmin()]
            enrolled = (study.pictures[index] for index in outcome.split.gallery)
            theirs = [member for member in enrolled if member.person == person]
            probe, name = study.pictures[probes[place]], study.settings.how.vector
            vectors = np.array([member.vectors[name] for member in theirs], np.float32)
            likest = theirs[np.argmax(vectors @ probe.vectors[name])]
            found[probe, likest, bool(is_stranger[place])] += 1
    return found


def _picture(gray: Array, size: Size) -> str:
    return _address(cv2.imencode(".png", resized(gray, size))[1].tobytes())


def _address(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"
