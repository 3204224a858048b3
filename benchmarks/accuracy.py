"""FACEPRO's accuracy on the ORL faces, where `face-evaluate` alone cannot measure it.

python benchmarks/accuracy.py ORL_FOLDER [TEST...]
"""

import logging
import sys
from pathlib import Path

import cv2
import numpy as np
import skimage.data

import impro
from facepro import Library, find_faces

BACKGROUNDS = "brick grass gravel moon page coins coffee rocket text hubble_deep_field"


def gray(name):
    return np.atleast_3d(impro.convert.to_gray(impro.Image(getattr(skimage.data, name)())))[..., 0]


def load(folder):
    """People x pictures x rows x columns."""
    return np.array(
        [[impro.read(folder / f"s{p}/{i}.pgm").pixels for i in range(1, 11)] for p in range(1, 41)]
    )


def flat(faces, first=0):
    names = [f"s{first + p + 1}" for p, pictures in enumerate(faces) for _ in pictures]
    return [picture for pictures in faces for picture in pictures], names


def score(library, pictures, names):
    answers = [library.recognize(picture) for picture in pictures]
    pairs = list(zip(answers, names, strict=True))
    return (
        f"nearest right {np.mean([a.nearest == n for a, n in pairs]):.1%}, "
        f"identified {np.mean([a.person == n for a, n in pairs]):.1%}, "
        f"wrong name {np.mean([a.status == 'known' and a.person != n for a, n in pairs]):.1%}"
    )


def in_scenes(pictures, seed):
    """Each face at 0.8 to 2.5 times its size, anywhere on a 640x480 photograph."""
    random = np.random.default_rng(seed)
    backgrounds = [cv2.resize(gray(name), (640, 480)) for name in BACKGROUNDS.split()]
    for picture in pictures:
        scene = backgrounds[random.integers(len(backgrounds))].copy()
        scale = random.uniform(0.8, 2.5)
        face = cv2.resize(picture, None, fx=scale, fy=scale)
        top, left = (random.integers(room) for room in np.subtract(scene.shape, face.shape))
        scene[top : top + face.shape[0], left : left + face.shape[1]] = face
        yield scene


def few_people(faces):
    for count in (1, 2, 3, 5):
        accepted, identified = [], []
        for draw in range(20):
            random = np.random.default_rng([count, draw])
            drawn = random.permuted(np.tile(np.arange(10), (40, 1)), axis=1)
            mixed = np.array([faces[p][drawn[p]] for p in random.permutation(40)])
            library = Library.train(*flat(mixed[:count, :5]), method="gabor")
            probes, names = flat(mixed[:count, 5:])
            identified += [
                library.recognize(p).person == n for p, n in zip(probes, names, strict=True)
            ]
            accepted += [library.recognize(p).status == "known" for p in flat(mixed[count:])[0]]
        yield (
            f"{count} enrolled",
            f"accepted {np.mean(accepted):.1%}, identified {np.mean(identified):.1%}",
        )


def enrolment(faces):
    for method in ("gabor", "eigen", "fisher", "mlp"):
        library = Library.train(*flat(faces[:30, :5]), method=method).enroll(
            *flat(faces[30:, :5], 30)
        )
        yield f"10 enrolled into 30, {method}", score(library, *flat(faces[30:, 5:], 30))


def non_faces(faces):
    random, crops = np.random.default_rng(0), []
    for picture in map(gray, [*BACKGROUNDS.split(), "cell", "clock", "logo", "retina"]):
        for side in random.integers(60, int(min(picture.shape) * 0.8), 20):
            top, left = (random.integers(room - side) for room in picture.shape)
            crops.append(picture[top : top + side, left : left + side])
    crops += [random.integers(0, 256, (112, 92), np.uint8) for _ in range(10)]
    crops += [np.full((112, 92), level, np.uint8) for level in range(0, 256, 28)]
    for method in ("gabor", "eigen", "fisher", "mlp"):
        library = Library.train(*flat(faces[:, :5]), method=method)
        statuses = [library.recognize(crop).status for crop in crops]
        known, refused = statuses.count("known"), statuses.count("not-a-face") / len(crops)
        yield f"{len(crops)} non-faces, {method}", f"known {known}, not-a-face {refused:.1%}"


def scenes(faces):
    (training, names), (probes, truth) = flat(faces[:, :5]), flat(faces[:, 5:])
    library = Library.train(in_scenes(training, 0), names, method="gabor")
    yield "trained on scenes, given scenes", score(library, in_scenes(probes, 1), truth)
    yield "trained on scenes, given tight pictures", score(library, probes, truth)


def framing(faces):
    (training, names), (probes, truth) = flat(faces[:, :5]), flat(faces[:, 5:])
    photos = list(in_scenes(probes, 1))
    boxes = [max(find_faces(photo), key=lambda b: b.votes, default=None) for photo in photos]
    crops = [box.cut(photo) if box else photo for box, photo in zip(boxes, photos, strict=True)]
    loose = [np.pad(probe, ((20, 20), (16, 16)), "edge") for probe in probes]
    for method in ("gabor", "eigen"):
        library = Library.train(training, names, method=method)
        given = {
            "tight pictures": probes,
            "scenes": photos,
            "detector crops": crops,
            "wider margins": loose,
        }
        for what, pictures in given.items():
            yield f"tight library, {method}, given {what}", score(library, pictures, truth)


def hardship(faces):
    """Simulated, by shading and covering the probes: a guide, not a stand-in for real sets."""
    library = Library.train(*flat(faces[:, :5]), method="gabor")
    probes, truth = flat(faces[:, 5:])
    shade = 0.04 + 0.96 / (1 + np.exp(np.linspace(-7, 7, 92)))
    yield (
        "half in deep shadow",
        score(library, [(p * shade).astype(np.uint8) for p in probes], truth),
    )
    for what, rows in {"eyes covered": slice(44, 58), "mouth covered": slice(78, None)}.items():
        covered = np.array(probes)
        covered[:, rows] = 30
        yield what, score(library, covered, truth)


TESTS = (few_people, enrolment, non_faces, scenes, framing, hardship)

if __name__ == "__main__":
    logging.getLogger("impro").setLevel(logging.ERROR)
    orl = load(Path(sys.argv[1]))
    for test in TESTS:
        if test.__name__ in sys.argv[2:] or len(sys.argv) == 2:
            for name, result in test(orl):
                print(f"{name:48} {result}", flush=True)
