"""What a crop keeps of its subject, and the time for a thumbnail: the centre, libvips and IMPRO.

python benchmarks/cropping.py PHOTOS MASKS

A photo's mask is the PNG of the same stem, as in the ECSSD set. Every second photo is used, as
the others served to choose the constants. Heads are found by FACEPRO, which needs its networks.
"""

import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import pyvips

import impro
import impro_ops as ops
from facepro.detectors.yunet import CLEAR_SCORE, find_all_faces

WAYS = "centre", "attention", "detail"


def mask_heads(rgb):
    """The heads of the main faces."""
    faces = [face for face in find_all_faces(rgb) if face.score >= CLEAR_SCORE]
    least = max([max(rgb.shape) / 25, *(0.6 * face.side for face in faces)])
    mask = np.zeros(rgb.shape[:2], bool)
    for face in faces:
        if face.side >= least:
            x, y, side = face.centre.real, face.centre.imag, face.side
            rows = slice(max(int(y - 0.7 * side), 0), int(y + side / 2))
            mask[rows, max(int(x - side / 2), 0) : int(x + side / 2)] = True
    return mask


def find_windows(rgb, proportion):
    """The rows and columns that each way keeps."""
    ours = ops.crop(rgb, proportion, at="detail")
    (width, height), move = ours.size, ours.metadata.moves[-1]
    theirs = pyvips.Image.new_from_array(rgb, interpretation="srgb").smartcrop(width, height)
    corners = [
        ((rgb.shape[1] - width) // 2, (len(rgb) - height) // 2),
        (-theirs.xoffset, -theirs.yoffset),
        (round(move.x0 * rgb.shape[1]), round(move.y0 * len(rgb))),
    ]
    return [np.s_[y : y + height, x : x + width] for x, y in corners]


def measure_kept(mask, windows):
    return np.array([mask[window].sum() / mask.sum() for window in windows])


def cut_off_centre(mask):
    """The columns that leave a narrow subject near one edge, or None for a wide one."""
    (height, width), used = mask.shape, np.flatnonzero(mask.any(axis=0))
    if width <= height or np.ptp(used) >= 0.55 * width:
        return None
    if used[0] < width - used[-1]:
        return slice(max(used[0] - width // 16, 0), width)
    return slice(0, used[-1] + width // 16)


def score(photos, masks):
    results = defaultdict(list)
    for path in photos:
        rgb = impro.convert.to_rgb(impro.read(path)).pixels
        subject = np.atleast_3d(impro.read(masks / f"{path.stem}.png").pixels)[..., 0] > 0
        heads, narrow = mask_heads(rgb), "2:3" if rgb.shape[1] >= len(rgb) else "16:9"
        for name, proportion in ("square", "1:1"), ("narrow", narrow):
            windows = find_windows(rgb, proportion)
            results[f"subject kept, {name}"].append(measure_kept(subject, windows))
            if heads.any():
                results[f"heads whole, {name}"].append(measure_kept(heads, windows) > 0.9)
        if columns := cut_off_centre(subject):
            part = np.ascontiguousarray(rgb[:, columns])
            windows = find_windows(part, f"{0.56 * part.shape[1]:.0f}:{len(part)}")
            results["subject kept, off centre"].append(measure_kept(subject[:, columns], windows))
    for name, shares in sorted(results.items()):
        means = zip(WAYS, np.mean(shares, axis=0), strict=True)
        print(f"{name} ({len(shares)}):", ", ".join(f"{way} {mean:.1%}" for way, mean in means))


def time_thumbnails(photos):
    line = impro.Pipeline.parse("resize 200x200 --fit cover --at detail")
    pyvips.cache_set_max(0)
    start = time.process_time()
    for path in photos:
        pyvips.Image.thumbnail(str(path), 200, crop="attention").write_to_memory()
    middle = time.process_time()
    for result in line.run(photos, jobs=1):
        _ = result.image.pixels
    ratio = (time.process_time() - middle) / (middle - start)
    print(f"CPU time for thumbnails: {ratio:.2f} of pyvips'")


if __name__ == "__main__":
    chosen = sorted(Path(sys.argv[1]).glob("*.jpg"))[1::2]
    time_thumbnails(chosen)
    score(chosen, Path(sys.argv[2]))
