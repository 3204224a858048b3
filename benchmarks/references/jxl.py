"""JPEG XL, by the conformance set's reference picture beside the file, or else by djxl."""

import tempfile
from pathlib import Path

import imagecodecs
import numpy as np
import PIL.Image
from PIL import ImageSequence

from impro import ColorSpace, Headroom, Image, Metadata, convert
from references import NoReference, expect_close, expect_same, output_of

READER = "the conformance pictures, djxl"
EXTENSIONS = ("jxl",)


# Its picture dates from 2021, before the set took up a new rule for blending in 2023.
_OUTDATED = "blendmodes"


def judge(path, images):
    if path.parent.name == _OUTDATED:
        raise NoReference("the conformance set has not renewed this picture")
    beside = [path.with_name(f"ref.{end}") for end in ("png", "apng")]
    reference = next(filter(Path.exists, beside), None)
    frames, profile = _frames(reference) if reference else _by_djxl(path)
    expect_same("frames", len(images), len(frames))
    for image, (theirs, duration) in zip(images, frames, strict=True):
        if duration is not None:
            expect_same("duration", round(image.metadata.duration), round(duration))
        if not image.maxval:
            expect_same("white", None, 1)
        if image.metadata.icc not in (None, profile):  # compare the colours that they stand for
            stated = Metadata(color_space=ColorSpace.from_icc(profile))
            picture = Image(theirs.astype(np.float32), Headroom(1), metadata=stated)
            theirs = convert.to_color_space(picture, image.metadata.color_space).pixels
        ours = _premultiplied(image.pixels / image.maxval)
        # Most references have 8 bits, and libjxl dithers those of a lossy file.
        mean, most = 0.5, 2
        if any(block.name == "CMYK inks" for block in image.metadata.blocks):
            mean, most = 1, 16  # another colour engine made that one, and tinted even its paper
        expect_close(ours, _premultiplied(theirs), mean=mean / 255, most=most / 255)


def _by_djxl(path):
    """As floats, since it gives some pictures in linear light."""
    with tempfile.TemporaryDirectory() as folder:
        written, profile = Path(folder, "a.npy"), Path(folder, "a.icc")
        output_of("djxl", path, written, f"--icc_out={profile}")
        return [(frame, None) for frame in np.load(written)], profile.read_bytes()


def _frames(path):
    """Each frame from 0 to 1 with its duration, and the profile."""
    try:
        picture = PIL.Image.open(path)
    except OSError as error:
        raise NoReference(str(error)) from error
    with picture:
        profile = picture.info.get("icc_profile")
        if picture.n_frames > 1:
            every = ImageSequence.Iterator(picture)
            return [(np.array(f.convert("RGBA")) / 255, f.info["duration"]) for f in every], profile
    samples = imagecodecs.png_decode(path.read_bytes())
    return [(samples / np.iinfo(samples.dtype).max, None)], profile


def _premultiplied(samples):
    """RGBA in which the colours under clear pixels do not count."""
    samples = np.atleast_3d(samples).clip(0, 1)
    has_alpha = samples.shape[2] in (2, 4)
    alpha = samples[..., -1:] if has_alpha else np.ones_like(samples[..., :1])
    colors = samples[..., : samples.shape[2] - has_alpha] * alpha
    return np.dstack([np.broadcast_to(colors, (*alpha.shape[:2], 3)), alpha])
