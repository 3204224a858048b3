"""Independent readers, one module for each format, and how their pictures are compared."""

import subprocess

import numpy as np


class Misread(Exception):
    """IMPRO gave something else than the independent reader."""


class NoReference(Exception):
    """The independent reader cannot read this file."""


def output_of(*command):
    """What a reference program prints."""
    done = subprocess.run([str(word) for word in command], capture_output=True)
    if done.returncode:
        raise NoReference(f"{command[0]} fails: {done.stderr.decode(errors='replace')[-120:]!r}")
    return done.stdout


def expect_same(what, ours, theirs):
    if ours != theirs:
        raise Misread(f"{what}: {ours}, not {theirs}")


def expect_close(ours, theirs, *, mean=0.0, most=None):
    """Arrays may differ by `mean` on average, and by `most` anywhere. By default they are equal."""
    ours, theirs = (np.atleast_3d(samples).astype(np.float64) for samples in (ours, theirs))
    expect_same("shape", ours.shape, theirs.shape)
    with np.errstate(invalid="ignore"):
        is_same = (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
        errors = np.where(is_same, 0, np.abs(ours - theirs))
    if not errors.mean() <= mean or (most is not None and errors.max() > most):
        raise Misread(f"samples differ by {errors.mean():.3g}, and by up to {errors.max():.3g}")
