"""IMPRO against its peers: wall time, peak memory and ratios, from interleaved whole processes.

    python benchmarks/speed.py [JOB...] [--runs N] [--folder DIR]

It needs ImageMagick, GraphicsMagick and GNU time on the path, and the extra `bench`.
"""

import argparse
import os
import platform
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path

import cookbook
import jobs

JOBS = jobs.JOBS | cookbook.JOBS

# The first two pin OpenBLAS to an older processor's code. The next would make an editable install
# compile its source at every start, and the last every script write its rows one by one.
UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED")


def environment():
    variables = {name: value for name, value in os.environ.items() if name not in UNSET}
    variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{variables['PATH']}"
    variables["PEERS"] = str(Path(__file__).with_name("peers.py").absolute())
    return variables


def measure(command, output):
    """Seconds and peak megabytes. A command that prints `seconds N` is timed by its own clock."""
    output.mkdir(parents=True)
    line = command.format(out=shlex.quote(str(output)))
    start = time.perf_counter()
    done = subprocess.run(
        [shutil.which("time"), "-f", "%M", "-o", "peak", "sh", "-c", line],
        env=environment(),
        capture_output=True,
        text=True,
    )
    seconds = time.perf_counter() - start
    if done.returncode:
        sys.exit(f"{line}\n{done.stderr}")
    if done.stdout.startswith("seconds "):
        seconds = float(done.stdout.split()[1])
    return seconds, int(Path("peak").read_text()) / 1024


def run(job, runs):
    for make in job.inputs:
        make()
    samples = {who: [] for who in job.commands}
    shutil.rmtree(Path("out"), ignore_errors=True)
    for turn in range(min(runs, job.most_runs)):
        # A new folder each time: just after many files are deleted, creating more is slow.
        outputs = {who: Path("out", f"{turn}-{index}") for index, who in enumerate(job.commands)}
        for who, command in job.commands.items():
            samples[who].append(measure(command, outputs[who]))
    ours = next(iter(job.commands))
    baseline = statistics.median(seconds for seconds, _ in samples[ours])
    for who, taken in samples.items():
        seconds, peak = statistics.median(s for s, _ in taken), max(p for _, p in taken)
        agreement = job.agree(outputs[ours], outputs[who]) if job.agree and who != ours else ""
        title = job.title if who == ours else ""
        print(
            f"| {title} | {who} | {seconds:.2f} | {peak:.0f} "
            f"| {seconds / baseline:.2f} | {agreement} |",
            flush=True,
        )


def describe_machine():
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    packages = ("numpy", "opencv-contrib-python-headless", "pillow", "pyvips-binary")
    print(", ".join(f"{package} {version(package)}" for package in packages))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"any of {', '.join(JOBS)}")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--folder", type=Path, help="keep the inputs here, for the next time")
    parser.add_argument(
        "--orl", type=Path, help="the ORL faces; without them, drawn faces stand in"
    )
    arguments = parser.parse_args()
    describe_machine()
    for command in ("convert -version", "gm version"):
        print(" ".join(subprocess.check_output(command.split(), text=True).split()[:4]))
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.folder or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        if arguments.orl and not (folder / "orl").exists():
            shutil.copytree(arguments.orl, folder / "orl")
        os.chdir(folder)
        print(
            "\n| Job | Program | Seconds | Peak MB | Time over IMPRO's | Agreement |\n"
            "|---|---|--:|--:|--:|---|"
        )
        for name in arguments.jobs or JOBS:
            run(JOBS[name], arguments.runs)


if __name__ == "__main__":
    main()
