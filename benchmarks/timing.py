"""Timing calls side by side in one process, and the table of ratios that every benchmark prints."""

import math
import statistics
import time
from contextlib import suppress
from typing import NamedTuple

import numpy as np

_SECONDS_EACH, _MOST_TURNS = 0.15, 40
_HOPELESS = 4  # a peer this much slower than another is not timed again


class Ratio(NamedTuple):
    """IMPRO's time beside the fastest peer's."""

    work: str
    kind: str
    ours: float
    peer: str
    theirs: float
    remark: str = ""

    @property
    def value(self):
        return self.ours / self.theirs


def timed(call):
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def race(ours, peers, agrees):
    """IMPRO's median seconds, and the name and seconds of the fastest peer that agrees with it.

    Peers that cannot take this kind of picture raise, and drop out.
    """
    own, expected = timed(ours)
    first = {}
    for name, call in peers.items():
        with suppress(Exception):
            seconds, result = timed(call)
            if agrees(expected, result):
                first[name] = seconds
    if not first:
        return None
    best = min(first.values())
    calls = {name: peers[name] for name in first if first[name] < _HOPELESS * best + 0.02}
    turns = int(
        np.clip(_SECONDS_EACH / max(own, best), 3 if max(own, best) < 1 else 1, _MOST_TURNS)
    )
    taken = {name: [] for name in ("", *calls)}
    for _ in range(turns):
        for name, call in {"": ours, **calls}.items():
            taken[name].append(timed(call)[0])
    medians = {name: statistics.median(seconds) for name, seconds in taken.items()}
    own = medians.pop("")
    return own, *min(medians.items(), key=lambda item: item[1])


def decibels(ours, theirs, white):
    """PSNR, with a border left out, where libraries differ by design."""
    ours, theirs = np.squeeze(ours), np.squeeze(theirs)
    if ours.shape != theirs.shape:
        return 0
    if ours.ndim > 1 and min(ours.shape[:2]) > 64:
        ours, theirs = ours[16:-16:3, 16:-16], theirs[16:-16:3, 16:-16]
    wide = np.result_type(ours, theirs, np.float32)
    error = np.mean(np.abs(np.subtract(ours, theirs, dtype=wide)) ** 2)
    return 10 * math.log10(float(white) ** 2 / error) if error else math.inf


def report(title, ratios, shown):
    """The worst first."""
    ratios = sorted(ratios, key=lambda ratio: -ratio.value)
    mean = statistics.geometric_mean(ratio.value for ratio in ratios)
    print(f"\n{title}: {len(ratios)} cases, IMPRO's time over the peer's: ", end="")
    print(f"geometric mean {mean:.2f}, worst {ratios[0].value:.2f}\n")
    print("| Work | On | IMPRO ms | Fastest peer | ms | Ratio | |\n|---|---|--:|---|--:|--:|---|")
    for ratio in ratios[:shown]:
        work, kind, ours, peer, theirs, remark = ratio
        print(
            f"| {work} | {kind} | {ours * 1e3:.2f} | {peer} | {theirs * 1e3:.2f} "
            f"| {ratio.value:.2f} | {remark} |"
        )
