"""CZI by czifile, whose tiles are joined here."""

import warnings
from collections import defaultdict

import numpy as np

from references import NoReference, expect_close, expect_same

with warnings.catch_warnings(action="ignore"):
    import czifile

READER = "czifile"
EXTENSIONS = ("czi",)


def judge(path, images):
    with czifile.CziFile(path) as file:
        series = defaultdict(list)
        for entry in file.subblock_directory:
            if entry.shape == entry.stored_shape:
                start = dict(zip(entry.axes, entry.start, strict=True))
                series[tuple(start.get(axis, 0) for axis in "SRIHVB")].append((start, entry))
        theirs = [frame for key in sorted(series) for frame in frames_of(series[key])]
        steps = {each["Id"]: each["Value"] for each in distances(file)}
    expect_same("frames", len(images), len(theirs))
    for image, frame in zip(images, theirs, strict=True):
        expect_close(image.pixels, frame)
    if steps.get("X"):
        expect_close(1e-6 / images[0].metadata.resolution.x / steps["X"], 1, mean=1e-9)


def distances(file):
    scaling = file.metadata(raw=False)["ImageDocument"]["Metadata"].get("Scaling") or {}
    found = (scaling.get("Items") or {}).get("Distance", [])
    return found if isinstance(found, list) else [found]


def frames_of(tiles):
    """Where tiles overlap, the one with the higher number lies on top."""
    left, top = (min(start[axis] for start, _ in tiles) for axis in "XY")
    width = max(start["X"] + entry.shape[-2] for start, entry in tiles) - left
    height = max(start["Y"] + entry.shape[-3] for start, entry in tiles) - top
    frames = defaultdict(dict)
    for start, entry in sorted(tiles, key=lambda tile: tile[1].mosaic_index or 0):
        try:
            tile = entry.data_segment().data().reshape(entry.shape[-3:])
        except (ValueError, KeyError) as error:
            raise NoReference(f"czifile fails: {error}") from None
        channels = frames[start.get("T", 0), start.get("Z", 0)]
        blank = np.zeros((height, width, tile.shape[2]), tile.dtype)
        plane = channels.setdefault(start.get("C", 0), blank)
        plane[start["Y"] - top :, start["X"] - left :][: len(tile), : tile.shape[1]] = tile
    return [np.dstack([planes[c] for c in sorted(planes)]) for _, planes in sorted(frames.items())]
