"""Peak memory of whole processes, on an input and on one ten times as long.

    python benchmarks/memory.py [--length N]

It needs GNU time, the extra `bench`, and 0.3 GB of temporary disk for each unit of length.
"""

import argparse
import contextlib
import shutil
import tempfile
from pathlib import Path

import inputs
from speed import measure

SHELL = "impro read {file} then {steps} --max-pixels 4000000000"
PYTHON = """python -c 'import impro; list(impro.Pipeline.parse("read {file} then {steps}")\
.run(max_pixels=4000000000))'"""
LINES = {
    inputs.long_tiff: [
        (SHELL, "info"),
        (SHELL, "pad 9 then resize 50% then sharpen then write {out}/ then stats"),
        (SHELL, "keep raw then blur 1 then difference raw then histogram"),
        (SHELL, "gray then normalize --clip 1 then threshold otsu then write {out}/a.png"),
        (PYTHON, "invert then write {out}/"),
    ],
    inputs.long_stack: [
        (SHELL, "frames last then write {out}/"),
        (SHELL, "mean then write {out}/a.tif"),
        (SHELL, "blur 1 then write {out}/"),
    ],
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--length", type=int, default=10, help="10 gives about a gigabyte")
    length = parser.parse_args().length
    print("| Input | Line after `read` | Peak MB | On a tenth of it |\n|---|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for make, lines in LINES.items():
            make("long.tif", length)
            make("tenth.tif", max(length // 10, 1))
            for command, steps in lines:
                peaks = []
                for file in ("long.tif", "tenth.tif"):
                    peaks.append(measure(command.format(file=file, steps=steps), Path("out"))[1])
                    shutil.rmtree("out")
                line = f"`{steps.format(out='out')}`" + (", from Python" * (command is PYTHON))
                kind = make.__name__.removeprefix("long_")
                print(f"| {kind} | {line} | {peaks[0]:.0f} | {peaks[1]:.0f} |", flush=True)


if __name__ == "__main__":
    main()
