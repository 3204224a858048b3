"""TIFF by GDAL, slides by OpenSlide. Lab and inks are converted by littleCMS.

tifffile, on which IMPRO rests, is asked only for the values of tags.
"""

import io
import tempfile
import warnings

import numpy as np
import openslide
import PIL.Image
import rasterio
import skimage.color
import tifffile
from PIL import ImageCms
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from impro_formats.support import inks
from references import Misread, NoReference, expect_close, expect_same, output_of

READER = "GDAL, OpenSlide, libtiff"
EXTENSIONS = ("tif", "tiff", "btf", "svs", "ndpi", "scn", "bif", "qptiff", "lsm", "stk")

_LOG_LUV = (PHOTOMETRIC.LOGL, PHOTOMETRIC.LOGLUV)
_TURNS = {
    2: lambda a: a[:, ::-1],
    3: lambda a: a[::-1, ::-1],
    4: lambda a: a[::-1],
    5: lambda a: a.swapaxes(0, 1),
    6: lambda a: np.rot90(a, -1),
    7: lambda a: a[::-1, ::-1].swapaxes(0, 1),
    8: lambda a: np.rot90(a),
}


def judge(path, images):
    is_slide = openslide.OpenSlide.detect_format(path) not in (None, "generic-tiff")
    (judge_slide if is_slide else judge_pages)(path, images)


def judge_pages(path, images):
    with tifffile.TiffFile(path) as tiff, warnings.catch_warnings(action="ignore"):
        pages = [page.aspage() for page in tiff.pages]
        pages = [page for page in pages if not page.subfiletype & 0b101] or pages[:1]
        if pages[0].imagedepth > 1:
            raise NoReference("GDAL reads no volumes")
        if "ExifTag" in pages[0].tags and [page.shape for page in pages[1:]] == [(120, 160, 3)]:
            del pages[1]  # a camera's thumbnail, by the EXIF standard
        if tiff.is_qpi:
            pages = [page for page in pages if "FullResolution" in page.description]
        if tiff.is_ome or tiff.is_imagej or tiff.is_qpi or tiff.is_lsm or tiff.is_fluoview:
            judge_stack(path, images, pages)
            return
        expect_same("frames", len(images), len(pages))
        for image, page in zip(images, pages, strict=True):
            judge_page(path, image, page)


def judge_slide(path, images):
    try:
        slide = openslide.OpenSlide(path)
    except openslide.OpenSlideError as error:
        raise NoReference(f"OpenSlide fails: {error}") from None
    with slide:
        expect_same("frames", len(images), 1)
        whole = zip(("x", "y", "width", "height"), (0, 0, *slide.dimensions), strict=True)
        scanned = [int(slide.properties.get(f"openslide.bounds-{k}", n)) for k, n in whole]
        theirs = np.asarray(slide.read_region(scanned[:2], 0, scanned[2:]))[..., :3]
        expect_close(images[0].pixels, theirs, mean=0.5)  # two builds of libjpeg
        if microns := slide.properties.get("openslide.mpp-x"):
            stated = images[0].metadata.resolution
            ours = stated and round(1 / stated.per("um").x, 6)
            expect_same("microns a pixel", ours, round(float(microns), 6))


def judge_stack(path, images, pages):
    """GDAL knows no axes, so this shows only that each plane is there once."""

    def planes(pictures):
        every = (plane for each in pictures for plane in np.moveaxis(np.atleast_3d(each), 2, 0))
        return sorted(plane.astype(float).tobytes() for plane in every)

    theirs = planes(samples_of(path, page)[0] for page in pages)
    ours = planes(image.pixels for image in images)
    expect_same("planes", len(ours), len(theirs))
    if ours != theirs:
        raise Misread("the planes differ")


def samples_of(path, page):
    """Rows x columns x samples, and the palette. Only YCbCr is converted."""
    raw = "" if page.photometric == PHOTOMETRIC.YCBCR else "GTIFF_RAW:"
    try:
        with rasterio.open(f"{raw}GTIFF_DIR:off:{page.offset}:{path}") as dataset:
            samples = np.moveaxis(dataset.read(), 0, 2)
            is_indexed = page.photometric == PHOTOMETRIC.PALETTE
            palette = np.array(list(dataset.colormap(1).values())) if is_indexed else None
    except (rasterio.errors.RasterioError, ValueError) as error:
        raise NoReference(f"GDAL fails: {error.__cause__ or error}") from None
    samples = samples[..., : page.samplesperpixel]
    if page.index == 0 and any(each.aspage().is_mask for each in page.parent.pages):
        with rasterio.open(path) as dataset:
            alpha = dataset.dataset_mask()[..., None]
        samples = np.dstack([samples * (alpha > 0), alpha])
    return samples, palette


def judge_page(path, image, page):
    ours, tolerance = np.atleast_3d(image.pixels), {}
    white = 2 ** int(np.max(page.bitspersample)) - 1 if page.dtype.kind in "bu" else 1
    theirs, palette = samples_of(path, page)
    if page.photometric in _LOG_LUV:  # which libtiff shows by its square root, cut to 8 bits
        ours, theirs = np.minimum(256 * ours.clip(0) ** 0.5, 255), shown(path)[..., : ours.shape[2]]
        tolerance = {"mean": 1, "most": 1.01}
    elif page.photometric == PHOTOMETRIC.CIELAB:
        ours, theirs = ours[..., :3] / image.maxval, from_lab(theirs, page)
        tolerance = {"mean": 0.005}  # littleCMS works from a table of 8-bit colours
    elif page.photometric == PHOTOMETRIC.PALETTE:
        theirs = palette[theirs[..., 0], : 3 if ours.shape[2] > 2 else 1]
        ours = ours[..., : theirs.shape[2]] * (255 / image.maxval)
        tolerance = {"mean": 1, "most": 1}  # GDAL cuts entries to 8 bits
    elif page.photometric == PHOTOMETRIC.SEPARATED:
        theirs = printed(np.round(theirs[..., :4] * (255 / white)).astype(np.uint8), page)
        ours, tolerance = ours[..., :3], {"mean": 0.5}  # 16 bits are rounded to 8
    elif page.tags.valueof("PhotometricInterpretation") == PHOTOMETRIC.MINISWHITE:
        theirs = np.dstack([white - theirs[..., :1], theirs[..., 1:]])
    if "ImageResources" in page.tags and page.extrasamples:  # Photoshop's saved selections
        has_alpha = page.extrasamples[0] != EXTRASAMPLE.UNSPECIFIED
        theirs = theirs[..., : page.samplesperpixel - len(page.extrasamples) + has_alpha]
    if page.extrasamples[:1] == (EXTRASAMPLE.ASSOCALPHA,) and ours.shape == theirs.shape:
        colors = page.samplesperpixel - len(page.extrasamples)
        cover = ours[..., colors : colors + 1] / white
        ours = np.dstack([ours[..., :colors] * cover, ours[..., colors:]])
        if page.dtype.kind == "u":  # light beyond its alpha has no place in straight colours
            theirs[..., :colors] = np.minimum(theirs[..., :colors], theirs[..., [colors]])
        tolerance = {"mean": 0.5, "most": 1}  # dividing by alpha rounds
    if page.photometric == PHOTOMETRIC.YCBCR or page.compression == COMPRESSION.JPEG:
        tolerance = {"mean": 1.5}  # libjpeg and libjpeg-turbo enlarge chroma differently
    theirs = _TURNS.get(page.tags.valueof("Orientation"), np.asarray)(theirs)
    if theirs.dtype.kind == "c":
        ours, theirs = (np.dstack([each.real, each.imag]) for each in (ours, theirs))
    expect_close(ours, theirs, **tolerance)


def shown(path):
    """The RGBA that libtiff's own program makes."""
    with tempfile.TemporaryDirectory() as folder:
        output_of("tiff2rgba", path, f"{folder}/shown.tif")
        return np.asarray(PIL.Image.open(f"{folder}/shown.tif"))


def from_lab(samples, page):
    """sRGB from 0 to 1. The white is D50, unless the page states D65."""
    x, whole, *_ = page.tags.valueof("WhitePoint", (1, 1))
    if round(x / whole, 3) == 0.313:
        lightness = samples[..., 0] * (100 / np.iinfo(samples.dtype).max)
        chroma = samples[..., 1:3].astype(f"i{samples.itemsize}") / 256 ** (samples.itemsize - 1)
        return skimage.color.lab2rgb(np.dstack([lightness, chroma]))
    high = (samples[..., :3] >> (page.bitspersample - 8)).astype(np.uint8)
    picture = PIL.Image.frombytes("LAB", high.shape[1::-1], high.tobytes())
    return np.asarray(picture.convert("RGB")) / 255


def printed(cmyk, page):
    """Inks without a profile have no agreed colours, so then only their decoding is judged."""
    if not page.iccprofile or page.iccprofile[16:20] != b"CMYK":
        return inks.to_rgb(cmyk, None)
    picture = PIL.Image.frombytes("CMYK", cmyk.shape[1::-1], cmyk.tobytes())
    profiles = io.BytesIO(page.iccprofile), ImageCms.createProfile("sRGB")
    return np.asarray(ImageCms.profileToProfile(picture, *profiles, outputMode="RGB"))
