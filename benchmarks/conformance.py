"""How many files of each format are read right, refused or misread, by an independent reader.

python benchmarks/conformance.py FOLDER... [--only FORMAT] [--list]

Each module in `references/` judges one format. It has `READER`, the independent reader's name,
`EXTENSIONS`, and `judge(path, images)`, which raises `Misread` or `NoReference`, or else returns.
One with `TAKES_ITERATOR` gets the images one at a time, as a film's do not all fit in memory.
"""

import argparse
import importlib
import pkgutil
import sys
from collections import Counter
from pathlib import Path

import references
from references import Misread, NoReference

import impro

VERDICTS = ("right", "refused", "misread", "no reference")


def verdict_on(path, reference):
    """One of `VERDICTS`, and the reason for it."""
    try:
        images = impro.read_all(path)
        takes_iterator = getattr(reference, "TAKES_ITERATOR", False)
        reference.judge(path, images if takes_iterator else list(images))
    except impro.ImproError as error:
        return "refused", str(error).removeprefix(f"{path}: ")
    except Misread as difference:
        return "misread", str(difference)
    except NoReference as reason:
        return "no reference", str(reason)
    return "right", ""


def main():
    formats = [module.name for module in pkgutil.iter_modules(references.__path__)]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--only", action="append", choices=formats, help="one format; repeatable")
    parser.add_argument("--list", action="store_true", help="name each file that is not right")
    arguments = parser.parse_args()
    files = sorted({p for folder in arguments.folders for p in folder.rglob("*") if p.is_file()})
    misread = 0
    print("| Format | Compared with | Right | Refused | Misread | No reference |")
    print("|---|---|---|---|---|---|")
    for name in arguments.only or formats:
        reference = importlib.import_module(f"references.{name}")
        counts = Counter()
        for path in files:
            if path.suffix[1:].lower() in reference.EXTENSIONS:
                verdict, reason = verdict_on(path, reference)
                counts[verdict] += 1
                if verdict == "misread" or (arguments.list and reason):
                    print(f"{verdict}: {path}: {reason}", file=sys.stderr)
        if counts:
            numbers = " | ".join(str(counts[verdict]) for verdict in VERDICTS)
            print(f"| `{name}` | {reference.READER} | {numbers} |", flush=True)
        misread += counts["misread"]
    return 1 if misread else 0


if __name__ == "__main__":
    sys.exit(main())
