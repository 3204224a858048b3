"""Each job's commands, IMPRO's first, and the check that their outputs agree."""

import json
from collections.abc import Callable
from typing import NamedTuple

import cv2
import inputs
import numpy as np


class Job(NamedTuple):
    title: str
    inputs: list[Callable[[], None]]
    commands: dict[str, str]
    agree: Callable | None = None
    most_runs: int = 99


def pictures_agree(least_decibels):
    def agree(ours, theirs):
        names = sorted(path.name for path in ours.iterdir())
        assert names == sorted(path.name for path in theirs.iterdir()), theirs
        pairs = (
            [cv2.imread(str(f / name), cv2.IMREAD_UNCHANGED) for f in (ours, theirs)]
            for name in names[:60]
        )
        worst = min(cv2.PSNR(*pair) for pair in pairs)
        assert worst >= least_decibels, f"{theirs}: {worst:.1f} dB"
        return f"{worst:.0f} dB"

    return agree


def variance_agrees(ours, theirs):
    """The eigenvalues found, summed."""
    ratio = np.load(ours / "values.npy").sum() / np.load(theirs / "values.npy").sum()
    assert abs(ratio - 1) < 0.01, ratio
    return f"{ratio:.1%} of its variance"


def names_agree(ours, theirs):
    answers = [
        [json.loads(line) for line in (f / "rows").read_text().splitlines()] for f in (ours, theirs)
    ]
    right = [np.mean([f"/{row['nearest']}/" in row["file"] for row in rows]) for rows in answers]
    assert len(answers[0]) == len(answers[1])
    assert right[0] >= right[1]
    return f"{right[1]:.1%} right; IMPRO {right[0]:.1%}"


PEER = 'python "$PEERS"'
EQUALIZE = "resize 128x128 then equalize then write {out}/"
MOGRIFY = "gm mogrify -output-directory ../{out} -resize 128x128! -equalize"
SHARPEN = "-1,-1,-1,-1,16,-1,-1,-1,-1"
MAGICK = "-shave 100x100 -filter triangle -resize 90%"
TRAIN = "impro read 'orl/*/[1-5].pgm' then face-train --method gabor"

JOBS = {
    "pgms": Job(
        "4,000 PGMs: resize, equalize",
        [inputs.pgms],
        {
            "IMPRO": f"impro read pgms then {EQUALIZE}",
            "gm mogrify": f"cd pgms && {MOGRIFY} *.pgm",
            "gm mogrify, a process per core": "cd pgms && ls | "
            f"OMP_NUM_THREADS=1 xargs -P $(nproc) -n 500 {MOGRIFY}",
        },
        pictures_agree(30),
    ),
    "more-pgms": Job(
        "40,000 such PGMs",
        [inputs.more_pgms],
        {"IMPRO": f"impro read more-pgms then {EQUALIZE}"},
        most_runs=1,
    ),
    "jpegs": Job(
        "60 JPEGs of 12 MP to 512x512",
        [inputs.jpegs],
        {
            "IMPRO": "impro read jpegs then resize 512x512 --fit inside then write {out}/",
            "mogrify with jpeg:size": "mogrify -path {out} -define jpeg:size=1024x1024 "
            "-resize 512x512 -quality 90 jpegs/*.jpg",
            "pyvips, threaded": f"{PEER} thumbnails {{out}}",
        },
        pictures_agree(32),
    ),
    "tiff": Job(
        "5000x5000 TIFF: crop, resize, convolve",
        [inputs.big_tiff],
        {
            "IMPRO": "impro read big.tif then crop 4800x4800 then resize 90% "
            "then convolve '-1,-1,-1;-1,16,-1;-1,-1,-1' --normalize then write {out}/a.tif",
            "ImageMagick": f"convert big.tif {MAGICK} -define convolve:scale=! "
            f"-morphology Convolve 3x3:{SHARPEN} {{out}}/a.tif",
            "GraphicsMagick": f"gm convert big.tif {MAGICK} -convolve {SHARPEN} {{out}}/a.tif",
            "pyvips": f"{PEER} sharpen {{out}}",
        },
        pictures_agree(35),
    ),
    "huge": Job(
        "20000x20000 PGM: blur, threshold",
        [inputs.huge_pgm],
        {
            "IMPRO": "impro read huge.pgm then blur 2 then threshold 128 then write {out}/a.pgm",
            "pyvips": f"{PEER} mask {{out}}",
        },
        pictures_agree(20),  # in a mask, one pixel in a hundred
    ),
    "one": Job(
        "One small PGM",
        [inputs.orl],
        {
            "IMPRO": f"impro read orl/s1/1.pgm then {EQUALIZE}",
            "import numpy, cv2": "python -c 'import numpy, cv2'",
        },
    ),
    "help": Job(
        "`impro --help`",
        [],
        {"IMPRO": "impro --help", "import numpy, cv2": "python -c 'import numpy, cv2'"},
    ),
    "eigenfaces": Job(
        "All eigenfaces of 400 faces, in process",
        [inputs.orl],
        {
            "IMPRO": f"{PEER} our_eigenfaces {{out}} orl 400",
            "cv2.face": f"{PEER} opencv_eigenfaces {{out}}",
        },
        variance_agrees,
    ),
    "many-eigenfaces": Job(
        "100 eigenfaces of 20,000 faces, in process",
        [inputs.crowd],
        {
            "IMPRO": f"{PEER} our_eigenfaces {{out}} crowd 100",
            "scikit-learn": f"{PEER} sklearn_eigenfaces {{out}}",
        },
        variance_agrees,
        most_runs=3,
    ),
    "train": Job(
        "`face-train`, 200 pictures",
        [inputs.orl],
        {"IMPRO": f"{TRAIN} {{out}}/a.faces", "cv2.face script": f"{PEER} opencv_train {{out}}"},
    ),
    "recognize": Job(
        "`face-recognize`, 200 pictures",
        [inputs.orl, inputs.models],
        {
            "IMPRO": "impro read 'orl/*/[6-9].pgm' 'orl/*/10.pgm' "
            "then face-recognize models/a.faces --json > {out}/rows",
            "cv2.face script": f"{PEER} opencv_recognize {{out}} > {{out}}/rows",
        },
        names_agree,
    ),
    "crowd": Job(
        "`face-train` at scale",
        [inputs.crowd],
        {
            "IMPRO, 2,000 pictures of 200": "impro read 'crowd/s0[01]*' crowd/s0200 "
            "then face-train {out}/a.faces --method gabor",
            "IMPRO, 20,000 of 2,000": "impro read crowd "
            "then face-train {out}/a.faces --method gabor",
        },
        most_runs=1,
    ),
}
