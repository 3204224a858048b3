"""Every step, called from Python on arrays, beside the fastest direct call that does its work.

python benchmarks/steps.py [STEP...] [--size small|large] [--kind KIND] [--show N]
"""

import argparse
import dataclasses
import logging
import sys
from collections.abc import Iterator
from functools import partial

import direct_jobs  # noqa: F401 (it adds to the cases)
import numpy as np
from direct import CASES, UNTIMED
from inputs import KINDS, SIZES, Pictures
from timing import Ratio, decibels, race, report

import impro
from impro.registry import Registry

_LEAST_DECIBELS = 30
_BUNDLED = ("impro_ops", "impro_cells", "impro_pages")


def registered():
    """The functions of the bundled steps on pictures, by name."""
    plugins = Registry().plugins("operators")
    functions = (item for plugin in plugins for item in plugin.functions.items())
    return {name: f for name, f in functions if f.__module__.startswith(_BUNDLED)}


def finished(result):
    """All that a step gives, as arrays that a library could take, or as rows."""
    if isinstance(result, tuple):  # with fields
        return finished(result[0])
    if isinstance(result, Iterator):
        return [finished(each) for each in result]
    return np.ascontiguousarray(result.pixels) if isinstance(result, impro.Image) else result


def agrees(case, ours, theirs):
    if dataclasses.is_dataclass(ours):
        ours = dataclasses.astuple(ours)
    if case.agrees:
        return case.agrees(ours, theirs)
    return decibels(ours, theirs, np.abs(ours).max() or 1) >= _LEAST_DECIBELS


def measured(name, function, case, pictures):
    arguments = case.arguments(pictures)
    peers = {peer: partial(call, pictures) for peer, call in case.peers.items()}
    try:
        ours = lambda: finished(function(*arguments, **case.options))  # noqa: E731
        times = race(ours, peers, partial(agrees, case))
    except impro.ImproError:  # the step is not for this kind
        return None
    work = f"{name} {case.title}".strip()
    if times is None:
        print(f"no peer agrees with {work} on {pictures.kind}", file=sys.stderr)
    return times and Ratio(work, pictures.kind, *times)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("steps", nargs="*", metavar="STEP")
    parser.add_argument("--size", choices=SIZES, action="append")
    parser.add_argument("--kind", choices=KINDS, action="append")
    parser.add_argument("--show", type=int, default=30, help="how many of the worst to list")
    arguments, functions = parser.parse_args(), registered()
    if missing := functions.keys() - CASES.keys() - UNTIMED.keys():
        sys.exit(f"direct.py has no peer for: {', '.join(sorted(missing))}")
    logging.getLogger("impro").disabled = True
    for size in arguments.size or SIZES:
        ratios = []
        for kind in arguments.kind or KINDS:
            pictures = Pictures(kind, *SIZES[size])
            for name in arguments.steps or CASES:
                cases = (case for case in CASES[name] if kind in case.kinds)
                ratios += (measured(name, functions[name], case, pictures) for case in cases)
        report("Steps on {}x{}".format(*SIZES[size]), filter(None, ratios), arguments.show)


if __name__ == "__main__":
    main()
