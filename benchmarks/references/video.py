"""Films, against the ffmpeg program. From version 7.1 on it applies a container's crop.

The number of frames and every frame's time are compared, and the samples of about six frames.
"""

import json
import re
import subprocess
from fractions import Fraction

import numpy as np

from references import Misread, NoReference, expect_close, expect_same, output_of

READER = "ffmpeg"
EXTENSIONS = ("mp4", "m4v", "mov", "webm", "mkv", "avi")
TAKES_ITERATOR = True
# In levels of 255. swscale's white is a level too dark in 16 bits, and both sides round.
MEAN_LEVELS = 1.25
# AVI has no times of its own for reordered frames, so ffmpeg's may lag by a few frames.
SECONDS, SECONDS_IN_AVI = 0.0011, 0.2
SITINGS = {"left": (-1, 0), "topleft": (-1, -1)}


def judge(path, images):
    times, kept, step = [], {}, 1
    for index, image in enumerate(images):
        times.append(image.fields["time"])
        kept[index] = image
        if index >= 6 * step:
            step *= 2
        kept = {n: each for n, each in kept.items() if n % step == 0 or n == index}
    their_times, frames = decode(path, list(kept), kept[0].dtype)
    expect_same("frames", len(times), len(their_times))
    slack = SECONDS_IN_AVI if path.suffix.lower() == ".avi" else SECONDS
    if (lag := np.abs(times - (their_times - their_times[0])).max()) > slack:
        raise Misread(f"times differ by up to {lag:.3g} s")
    for image, theirs in zip(kept.values(), frames, strict=True):
        ours = np.atleast_3d(image.pixels) * np.float32(255 / image.maxval)
        theirs = theirs * np.float32(255 / image.maxval)
        if image.colors == 1:
            ours = ours[..., [0, 0, 0, 1][: image.channels + 2]]
        if not image.has_alpha:
            expect_same("opaque", True, bool(theirs[..., 3].min() > 254))
        expect_close(ours, theirs[..., : ours.shape[2]], mean=MEAN_LEVELS)


def decode(path, chosen, dtype):
    """The times of all frames, and the chosen frames in RGBA of a type."""
    streams = json.loads(output_of("ffprobe", "-show_streams", "-of", "json", path))["streams"]
    films = [
        s for s in streams if s["codec_type"] == "video" and not s["disposition"]["attached_pic"]
    ]
    if not films:
        raise NoReference("ffmpeg finds no video")
    film = max(films, key=lambda stream: stream["disposition"]["default"])
    has_alpha = {key.lower(): text for key, text in film.get("tags", {}).items()}.get("alpha_mode")
    decoder = {"vp8": "libvpx", "vp9": "libvpx-vp9"}[film["codec_name"]] if has_alpha else None
    selection = "+".join(f"eq(n,{index})" for index in chosen)
    filters = f"showinfo=checksum=0,select='{selection}',{scale_filter(film)}"
    command = ["ffmpeg", "-nostdin", *(["-c:v", decoder] if decoder else []), "-i", str(path)]
    command += ["-map", f"0:{film['index']}", "-vf", filters, "-fps_mode", "passthrough"]
    command += ["-pix_fmt", "rgba" if dtype == np.uint8 else "rgba64le", "-f", "rawvideo", "-"]
    done = subprocess.run(command, capture_output=True)
    log = done.stderr.decode(errors="replace")
    size = re.search(r"Video: rawvideo.*rgba.*?, (\d+)x(\d+)", log)
    if done.returncode or not size:
        raise NoReference(f"ffmpeg fails: {log[-120:]!r}")
    tick = Fraction(re.search(r"config in time_base: (\d+/\d+)", log)[1])
    times = np.array([float(int(pts) * tick) for pts in re.findall(r" n: *\d+ pts: *(-?\d+)", log)])
    return np.sort(times), np.frombuffer(done.stdout, dtype).reshape(
        -1, int(size[2]), int(size[1]), 4
    )


def scale_filter(film):
    """What players do and ffmpeg leaves undone: square pixels, and BT.709 for untagged HD."""
    sides = [side for side in film.get("side_data_list", []) if "displaymatrix" in side]
    rows = re.findall(r": +(\S+) +(\S+)", sides[0]["displaymatrix"])[:2] if sides else np.eye(2)
    turn = np.sign(np.array(rows, float))
    size = "round(iw*sar):ih" if turn[0, 0] else "iw:round(ih/sar)"
    # ffmpeg turns the planes before this filter, and so the place of chroma turns too.
    x, y = 128 + 128 * (SITINGS.get(film.get("chroma_location"), (0, 0)) @ turn)
    is_sited = "420" in film.get("pix_fmt", "") and sides
    siting = f"in_h_chr_pos={x:.0f}:in_v_chr_pos={y:.0f}"
    if not is_sited:
        siting = f"in_chroma_loc={film.get('chroma_location', 'center')}"
    is_hd = film["width"] >= 1280 or film["height"] > 576
    guesses = is_hd and "color_space" not in film and film["codec_name"] != "vp8"
    matrix = ":in_color_matrix=bt709" if guesses else ""
    if not re.search(r"1[0246][lb]e", film.get("pix_fmt", "")):
        # 8 bits become RGB in its default way, which it leaves if it scales in the same pass.
        return f"scale=iw:ih{matrix},format=rgba,scale={size}"
    return f"scale={size}:interl=-1:{siting}:flags=bicubic+accurate_rnd+full_chroma_int{matrix}"
