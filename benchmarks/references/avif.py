"""AVIF, as FFmpeg reads it: its own parser, grids, crops, turns and matrices.

Grids need FFmpeg 8.1 or later. If the one on the PATH is older, set FFMPEG_FOLDER to the folder of
a newer `ffmpeg` and `ffprobe`. libheif's `heif-convert` stands in where FFmpeg fails, and for what
FFmpeg is known to get wrong: it moves crops to even places, and ignores layers and overlaid alpha.
"""

import json
import os
import re
import tempfile
from pathlib import Path

import imagecodecs
import numpy as np

from references import Misread, NoReference, expect_close, expect_same, output_of

READER = "FFmpeg, or else heif-convert or avifdec"
EXTENSIONS = ("avif", "avifs")
# In steps of 8 bits. Each reader rounds in its own way, and interpolates halved chroma in its own.
# A wrong matrix or range, or a shift by one pixel, gives 3 and more on most photos.
MEAN_ERROR = 2.0
_ALPHA_ERROR = 1.0  # FFmpeg dithers it to 8 bits
_MOST_PIXELS_COMPARED = 4_000_000  # of a larger picture, rows at even steps, to bound the memory
_TRANSFERS = {"smpte2084": 16, "arib-std-b67": 18}
_PRIMARIES = {"bt2020": 9, "smpte432": 12}


def judge(path, images):
    # Only avifdec heeds the choice of layers, and FFmpeg's scaler needs more than a few pixels.
    if re.search(rb"\0\0\0.a1op", path.read_bytes(), re.DOTALL) or max(images[0].size) < 8:
        _judge_by_program("avifdec", path, images)
    else:
        judge_by_either(_judge_by_ffmpeg, path, images)


def judge_by_either(by_ffmpeg, path, images):
    try:
        if re.search(rb"\0\0\0.(clap|lsel)|\0\0iovl", path.read_bytes(), re.DOTALL):
            raise NoReference
        by_ffmpeg(path, images)
    except NoReference:
        _judge_by_program("heif-convert", path, images)


def _judge_by_program(program, path, images):
    """Each frame is one of the pictures that it writes, which does not tell their order."""
    with tempfile.TemporaryDirectory() as folder:
        output_of(program, path, Path(folder, "a.png"))
        pictures = [imagecodecs.imread(each) for each in Path(folder).glob("*.png")]
    for image in images:
        sized = [each for each in pictures if each.shape[:2] == image.shape[:2]]
        expect_same("size", image.shape[:2], (sized or pictures)[0].shape[:2])
        step = _row_step(image)
        ours = _as_rgba(image.pixels[::step], image.maxval)
        candidates = (_as_rgba(each[::step], np.iinfo(each.dtype).max) for each in sized)
        theirs = min(candidates, key=lambda each: np.abs(each - ours).mean())
        expect_close(ours[..., :3], theirs[..., :3], mean=MEAN_ERROR)
        expect_close(ours[..., 3], theirs[..., 3], mean=_ALPHA_ERROR)


def _as_rgba(pixels, white):
    """From 0 to 255. A picture without alpha is the same as one that is opaque."""
    planes = list(np.moveaxis(np.atleast_3d(pixels) * np.float32(255 / white), 2, 0))
    cover = planes.pop() if len(planes) % 2 == 0 else np.full_like(planes[0], 255)
    return np.dstack([*planes * (3 // len(planes)), cover])


def _judge_by_ffmpeg(path, images):
    colors, alphas = pictures_in(path)
    films = [each for each in colors if int(each.get("nb_frames", 1)) > 1]
    if films:
        alphas = [each for each in alphas if each.get("nb_frames") == films[0]["nb_frames"]]
    compare(path, images, films[0] if films else primary_of(colors), alphas)


def pictures_in(path):
    """FFmpeg's colour pictures and its alpha planes. Each has the `selector` that decodes it."""
    options = ("-v", "error", "-of", "json", "-show_streams", "-show_stream_groups")
    listed = json.loads(output_of(_program("ffprobe"), *options, path))
    grids = [group for group in listed["stream_groups"] if group["type"] == "Tile Grid"]
    tiles = {stream["index"] for grid in grids for stream in grid["streams"]}
    pictures = [
        *(grid["streams"][0] | grid | {"selector": _grid_selector(grid)} for grid in grids),
        *(
            stream | {"selector": f"0:{stream['index']}"}
            for stream in listed["streams"]
            if stream["codec_type"] == "video" and stream["index"] not in tiles
        ),
    ]
    # FFmpeg does not say which grey picture is alpha, so any of them may be.
    return pictures, [each for each in pictures if each.get("pix_fmt", "").startswith("gray")]


def primary_of(pictures):
    primary = next((each for each in pictures if each["disposition"]["default"]), None)
    if not primary:
        raise NoReference("FFmpeg finds no primary picture")
    return primary


def compare(path, images, picture, alphas):
    """Require the same frames, colour space and alpha as FFmpeg gives for one of its pictures."""
    first, data = images[0], path.read_bytes()
    is_premultiplied = first.has_alpha and re.search(rb"\0\0\0.prem", data, re.DOTALL)
    try:
        _compare_colors(images, decode(path, picture), is_premultiplied)
    except Misread:  # the standards leave open how halved chroma is spread
        _compare_colors(images, decode(path, picture, "neighbor"), is_premultiplied)
    _compare_code_points(first, picture)
    names_alpha = re.search(rb"auxiliary:alpha|hevc:2015:auxid:1", data)
    planes = [decode(path, each) for each in alphas if names_alpha and each is not picture]
    planes = [each for each in planes if each.shape[:3] == (len(images), *first.shape[:2])]
    if planes and picture["disposition"]["default"]:
        expect_same("alpha", first.has_alpha, True)
    if planes and first.has_alpha:
        ours = np.concatenate([image.pixels[..., -1] * (255 / image.maxval) for image in images])
        theirs = (np.concatenate(each[..., 0]) for each in planes)
        nearest = min(theirs, key=lambda plane: np.abs(plane - ours).mean())
        expect_close(ours, nearest, mean=_ALPHA_ERROR)


def decode(path, picture, chroma="bilinear"):
    """Frames x rows x columns x RGB, in 8 bits."""
    # The range that the container states goes before the stream's, which the decoder would take.
    span, is_gray = picture.get("color_range", "auto"), picture.get("pix_fmt", "")[:4] == "gray"
    scale = f"scale=in_range={span}:flags={chroma}+accurate_rnd+full_chroma_int"
    data = output_of(
        *(_program("ffmpeg"), "-v", "error", "-i", path, "-fps_mode", "passthrough"),
        *("-filter_complex", f"[{picture['selector']}]{scale},format=rgb24"),
        *("-c:v", "ppm", "-f", "image2pipe", "-"),
    )
    if not (header := re.match(rb"P6\n(\d+) (\d+)\n\d+\n", data)):
        raise NoReference("FFmpeg gives no frame")
    frame = [("header", f"S{header.end()}"), ("pixels", "u1", (int(header[2]), int(header[1]), 3))]
    pixels = np.frombuffer(data, frame)["pixels"]
    if is_gray and span == "tv":  # the scaler takes all grey to have full range
        pixels = np.interp(np.arange(256), [16, 235], [0, 255]).round().astype("u1")[pixels]
    if picture.get("nb_streams") == 1:  # FFmpeg does not trim a grid of one tile
        (grid,) = picture["components"]
        return pixels[:, : grid["height"], : grid["width"]]
    return pixels


def _compare_colors(images, frames, is_premultiplied):
    expect_same("frames", len(images), len(frames))
    for image, theirs in zip(images, frames, strict=True):
        ours = np.atleast_3d(image.pixels)
        if theirs.shape[:2] == (image.height // 2 * 2, image.width // 2 * 2):
            ours = ours[
                : len(theirs), : theirs.shape[1]
            ]  # FFmpeg crops halved chroma to even sides
        expect_same("size", ours.shape[:2], theirs.shape[:2])
        step = _row_step(image)
        ours = ours[::step] * (255 / image.maxval)
        colors = ours[..., : image.colors].repeat(3 // image.colors, axis=2)
        cover = ours[..., -1:] / 255 if is_premultiplied else 1
        expect_close(colors * cover, theirs[::step], mean=MEAN_ERROR)


def _row_step(image):
    return 1 + image.width * image.height // _MOST_PIXELS_COMPARED


def _compare_code_points(image, picture):
    primaries, transfer = image.metadata.color_space.cicp or (None, None)
    if picture.get("color_transfer") in _TRANSFERS:
        expect_same("transfer", transfer, _TRANSFERS[picture["color_transfer"]])
    has_profile = "ICC" in str(picture.get("side_data_list"))
    if picture.get("color_primaries") in _PRIMARIES and image.colors > 1 and not has_profile:
        expect_same("primaries", primaries, _PRIMARIES[picture["color_primaries"]])


def _grid_selector(grid):
    return f"0:g:{grid.get('index', 0)}"


def _program(name):
    return os.path.join(os.environ.get("FFMPEG_FOLDER", ""), name)
