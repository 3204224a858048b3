"""Everyday jobs on awkward sizes, as whole processes, beside the best script in OpenCV or pyvips.

python benchmarks/everyday.py [JOB...] [--runs N] [--folder DIR]

IMPRO runs each from the shell, from Python, and on a Dask cluster of two workers that are waiting.
"""

import argparse
import math
import os
import shlex
import shutil
import statistics
import tempfile
from contextlib import contextmanager
from pathlib import Path

import cv2
import folders
from distributed import LocalCluster
from speed import UNSET, describe_machine, measure
from timing import decibels

SCRIPTS = Path(__file__).with_name("scripts").absolute()
WAYS = ("shell", "Python", "Dask")
LEAST_DECIBELS = 24  # in a mask, four pixels in a thousand

# Each job's folder of inputs, and what follows `read`.
JOBS = {
    "thumbnails": ("phone", "resize 400x400 --fit inside then write {out}/"),
    "progressive": ("web", "resize 1600x1600 --fit inside then write {out}/"),
    "portraits": ("sideways", "resize 1000x1000 --fit inside then write {out}/"),
    "logo": ("camera", "overlay logo.png --at 50,40 then sharpen then write {out}/"),
    "tones": ("camera", "levels 5% 90% then gamma 1.3 then write {out}/"),
    "straighten": ("camera", "rotate 3 --keep-size then crop 2701x1701 then write {out}/"),
    "to_png": ("few", "write {out}/ --format png"),
    "to_webp": (
        "camera",
        "resize 701x701 --fit inside then write {out}/ --format webp --quality 80",
    ),
    "cutouts": ("alpha", "resize 777x777 --fit inside --filter lanczos then write {out}/"),
    "flatten": ("alpha", "flatten then write {out}/ --format jpeg"),
    "pages": ("scans", "gray then median 3 then threshold adaptive --offset 20 then write {out}/"),
    "flat_field": (
        "cells",
        "subtract dark.tif then divide flat.tif then normalize then depth 16 then write {out}/",
    ),
    "count": (
        "cells",
        "keep raw then tophat 31 then threshold otsu then regions --intensity raw --csv",
    ),
    "bands": ("cells", "dog 1 3 then write {out}/"),
    "compress": ("lzw", "rotate 90 then write {out}/ --compression deflate"),
    "project": ("stacks", "max --by file then write {out}/"),
    "measure": ("camera", "stats --csv"),
    "dataset": ("small", "resize 224x224 --fit cover then write {out}/"),
    "poster": ("poster", "blur 1.5 then write {out}/"),
    "panorama": ("panorama", "sharpen then write {out}/"),
}


@contextmanager
def two_workers():
    """The address of a cluster on this machine."""
    for name in UNSET:
        os.environ.pop(name, None)
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    before = dict(os.environ)
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        os.environ.clear()  # of Dask's settings for its workers, which would slow all the others
        os.environ.update(before)
        yield cluster.scheduler_address


def commands(job, cluster):
    folder, steps = JOBS[job]
    line, rows = f"read {folder} then {steps}", "> {out}/rows"
    found = {
        "shell": f"impro {line} {rows}",
        "Python": f'python {shlex.quote(str(SCRIPTS / "by_impro.py"))} "{line}" {rows}',
        "Dask": f"impro {line} --cluster {cluster} {rows}",
    }
    for peer in ("OpenCV", "pyvips"):
        script = SCRIPTS / f"by_{peer.lower()}.py"
        if f"def {job}(" in script.read_text():
            found[peer] = f"python {shlex.quote(str(script))} {job} {folder} {{out}} {rows}"
    return found


def agreement(ours, theirs):
    """The worst PSNR and the share of the peer's bytes; or for a table, its length."""
    names = sorted(path.name for path in ours.iterdir() if path.name != "rows")
    if not names:
        own, other = (len((folder / "rows").read_text().splitlines()) for folder in (ours, theirs))
        assert math.isclose(own - 1, other, rel_tol=0.01), (theirs, own, other)
        return f"{other:,} rows"
    pairs = ([seen(folder / name) for folder in (ours, theirs)] for name in names[:8])
    worst = min(decibels(a, b, abs(a).max()) for a, b in pairs)
    assert worst >= LEAST_DECIBELS, f"{theirs}: {worst:.1f} dB"
    own, other = (sum((f / name).stat().st_size for name in names) for f in (ours, theirs))
    return f"{'equal' if worst > 150 else f'{worst:.0f} dB'}, {own / other:.0%} of its bytes"


def seen(path):
    """A file's samples, without the colours that alpha hides."""
    samples = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    return cv2.cvtColor(samples, cv2.COLOR_RGBA2mRGBA) if samples.shape[2:] == (4,) else samples


def run(job, runs, cluster):
    getattr(folders, JOBS[job][0])()
    taken = {who: [] for who in commands(job, cluster)}
    for _ in range(runs):
        for who, command in commands(job, cluster).items():
            shutil.rmtree(Path("out", who), ignore_errors=True)
            taken[who].append(measure(command, Path("out", who)))
    seconds = {who: statistics.median(s for s, _ in samples) for who, samples in taken.items()}
    ours = [seconds.pop(way) for way in WAYS]
    agreed = {peer: agreement(Path("out", "shell"), Path("out", peer)) for peer in seconds}
    for path in Path("out", "shell").iterdir():
        assert path.read_bytes() == Path("out", "Dask", path.name).read_bytes(), path
    peer, best = min(seconds.items(), key=lambda item: item[1])
    peak = max(megabytes for _, megabytes in taken["shell"] + taken["Python"])
    speeds = [best / own for own in ours]
    row = f"{ours[0]:.2f} | {peer} | {best:.2f} | " + " | ".join(f"{s:.2f}" for s in speeds)
    return speeds, f"| {job} | {row} | {peak:.0f} | {agreed[peer]} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"any of {', '.join(JOBS)}")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--folder", type=Path, help="keep the inputs here, for the next time")
    arguments = parser.parse_args()
    describe_machine()
    with tempfile.TemporaryDirectory() as scratch, two_workers() as cluster:
        folder = arguments.folder or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        os.chdir(folder)
        results = sorted(run(job, arguments.runs, cluster) for job in arguments.jobs or JOBS)
    speeds, rows = zip(*results, strict=True)
    print(f"\n| Job | Seconds | Best script | Seconds | {' | '.join(WAYS)} | Peak MB | Agreement |")
    print("|---|--:|---|--:|--:|--:|--:|--:|---|", *rows, sep="\n")
    for way, own in zip(WAYS, zip(*speeds, strict=True), strict=True):
        mean = statistics.geometric_mean(own)
        print(f"{way}: geometric mean {mean:.2f}, worst {min(own):.2f}, best {max(own):.2f}")


if __name__ == "__main__":
    main()
