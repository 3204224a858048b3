"""JPEG, by libjpeg-turbo's own program. ExifTool finds the orientation and the further views."""

import io
import json
import subprocess

import numpy as np
import PIL.Image
from PIL import ImageCms

from references import NoReference, expect_close, expect_same, output_of

READER = "djpeg, ExifTool"
EXTENSIONS = ("jpg", "jpeg", "mpo")
_TURNS = {
    2: np.fliplr,
    3: lambda pixels: np.rot90(pixels, 2),
    4: np.flipud,
    5: lambda pixels: pixels.swapaxes(0, 1),
    6: lambda pixels: np.rot90(pixels, -1),
    7: lambda pixels: np.rot90(pixels, 2).swapaxes(0, 1),
    8: np.rot90,
}


def judge(path, images):
    views = [path.read_bytes()]
    views += (output_of("exiftool", "-b", f"-MPImage{n + 1}", path) for n in range(1, len(images)))
    for image, view in zip(images, views, strict=True):
        tags = json.loads(_filtered(view, "exiftool", "-j", "-n", "-"))[0]
        is_cmyk = tags["ColorComponents"] == 4
        pixels = _printed(view) if is_cmyk else _decoded(view)
        expect_close(image.pixels, _TURNS.get(tags.get("Orientation"), np.asarray)(pixels))
        if not is_cmyk and "ProfileClass" in tags:
            profile = _filtered(view, "exiftool", "-b", "-ICC_Profile", "-")
            expect_same("has the profile", image.metadata.icc == profile, True)


def _filtered(data, *command):
    """A warning is no failure: djpeg has one for every harmless quirk."""
    done = subprocess.run(command, input=data, capture_output=True)
    if not done.stdout:
        raise NoReference(f"{command[0]} fails: {done.stderr[-120:]!r}")
    return done.stdout


def _decoded(data):
    return np.asarray(PIL.Image.open(io.BytesIO(_filtered(data, "djpeg"))))


def _printed(data):
    """By Pillow and Little CMS, since djpeg ignores the profile."""
    inks = PIL.Image.open(io.BytesIO(data))
    if not (profile := inks.info.get("icc_profile")):
        raise NoReference("inks without a profile have no defined colours")
    srgb = ImageCms.createProfile("sRGB")
    return np.asarray(ImageCms.profileToProfile(inks, io.BytesIO(profile), srgb, outputMode="RGB"))
