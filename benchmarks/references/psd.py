"""Photoshop, by the pictures that psd-tools makes with Pillow, and by ImageMagick.

IMPRO takes the file's structure from psd-tools, but decodes the merged picture in another way.
Layers are drawn by psd-tools on both sides, so for those this only shows that it is called right.
"""

import io
import logging

import imagecodecs
import numpy as np
import PIL.Image
from psd_tools import PSDImage
from psd_tools.constants import ColorMode, Resource

from references import Misread, NoReference, expect_close, expect_same, output_of

READER = "psd-tools, with Little CMS; ImageMagick where it fails"
EXTENSIONS = ("psd", "psb")

logging.getLogger("psd_tools").setLevel(logging.CRITICAL)


def judge(path, images):
    expect_same("frames", len(images), 1)
    (image,) = images
    ours = np.atleast_3d(image.pixels) * (255 / (image.maxval or 1))
    try:
        document = PSDImage.open(path)
    except (OSError, ValueError):
        return _expect_same_look(ours, _by_imagemagick(path))
    mode, profile = document.color_mode, document.image_resources.get_data(Resource.ICC_PROFILE)
    if mode == ColorMode.MULTICHANNEL:
        return expect_close(ours, document.numpy() * 255, mean=0.001, most=0.001)  # float32
    if mode == ColorMode.CMYK and not profile:
        return _expect_similar_inks(ours, _by_imagemagick(path))
    if mode == ColorMode.LAB:
        return _expect_same_look(ours, _lab_as_rgba(document))
    if mode in (ColorMode.RGB, ColorMode.GRAYSCALE) and document.depth < 32:
        expect_same("profile", image.metadata.icc, profile)
    picture = document.composite(
        apply_icc=mode == ColorMode.CMYK, ignore_preview=_has_unmarked_transparency(document)
    )
    if Resource.VERSION_INFO not in document.image_resources and not np.any(picture):
        picture = document.composite(
            apply_icc=False, ignore_preview=True, alpha=1.0
        )  # a placeholder
    clear = document.image_resources.get_data(Resource.TRANSPARENCY_INDEX, 256)
    if picture.mode == "P" and clear < 256:  # psd-tools passes over the transparent colour
        picture.info["transparency"] = clear
    theirs = np.array(picture.convert("RGBA"))
    if mode == ColorMode.CMYK:
        # psd-tools leaves the white in the soft edges of inks, and cuts 16 bits down to 8.
        return _expect_same_look(ours, theirs, most=6, only_opaque=True)
    return _expect_same_look(ours.clip(0, 255), theirs)


def _expect_same_look(ours, theirs, most=3, only_opaque=False):
    """The same alpha, and the same colours times alpha, which shows a white fringe.

    psd-tools cuts off fractions where IMPRO rounds: of colours, of alpha and of their quotient.
    """
    ours, theirs = _as_rgba(ours), _as_rgba(theirs)
    expect_close(ours[..., 3], theirs[..., 3], mean=1, most=1.01)
    weight = theirs[..., 3:] == 255 if only_opaque else theirs[..., 3:] / 255
    expect_close(ours[..., :3] * weight, theirs[..., :3] * weight, mean=1, most=most)


def _expect_similar_inks(ours, theirs):
    """Without a profile, IMPRO shows inks as they print and ImageMagick as pure colours."""
    ours = _as_rgba(ours)
    expect_same("shape", ours.shape, theirs.shape)
    if np.abs(ours - theirs)[..., :3].mean() > 40:  # pure and printed cyan differ by 41
        raise Misread("the inks give other colours")


def _as_rgba(samples):
    channels = samples.shape[2]
    alpha = samples[..., -1:] if channels in (2, 4) else np.full((*samples.shape[:2], 1), 255)
    return np.dstack([samples[..., [0, 1, 2] if channels > 2 else [0, 0, 0]], alpha]).astype(float)


def _has_unmarked_transparency(document):
    """Some programs add an unnamed channel for it, which psd-tools drops. The layers have it."""
    resources = document.image_resources
    is_named = Resource.ALPHA_NAMES_PASCAL in resources or Resource.ALPHA_IDENTIFIERS in resources
    layers = document.low_level.layer_and_mask_information.layer_info
    has_spare = document.color_mode == ColorMode.RGB and document.channels == 4
    return bool(has_spare and not is_named and layers and layers.layer_count > 0)


def _lab_as_rgba(document):
    """psd-tools' planes through Little CMS."""
    planes = document.numpy().astype(float)
    alpha = planes[..., 3:4] if document.channels > 3 else np.ones_like(planes[..., :1])
    scale = 255 if document.depth == 8 else 65535 / 256
    lab = planes[..., :3] * (100, scale, scale) - (0, 128, 128)
    lab = (100, 0, 0) + (lab - (100, 0, 0)) / np.maximum(alpha, 1e-3)
    if document.depth == 8:  # unblended colours have the file's depth too
        lab = (lab * (2.55, 1, 1)).round() / (2.55, 1, 1)
    rgb = imagecodecs.cms_transform(
        lab.astype(np.float32),
        imagecodecs.cms_profile("lab4"),
        imagecodecs.cms_profile("srgb"),
        colorspace="lab",
        outcolorspace="rgb",
    )
    return np.dstack([rgb.clip(0, 1), alpha]) * 255


def _by_imagemagick(path):
    png = output_of("convert", f"{path}[0]", "-alpha", "off", "-colorspace", "sRGB", "png32:-")
    if not png:
        raise NoReference("ImageMagick gives nothing")
    return np.asarray(PIL.Image.open(io.BytesIO(png)))
