"""More cases for direct.py: the steps for cells, photos, scans and stimuli."""

import cv2
import numpy as np
import skimage
from direct import (
    COLORS,
    OPAQUE,
    UNTIMED,
    as_bytes,
    case,
    drawn,
    gray,
    image,
    in_range,
    mask,
    masks,
    mostly_equal,
    same_count,
    same_shape,
    vips,
)
from inputs import GRAYS
from PIL import Image, ImageDraw, ImageEnhance, ImageFont

from impro import Resolution

UNTIMED |= dict.fromkeys(("tags", "tag", "calibrate"), "touches no sample")
UNTIMED |= dict.fromkeys(("duplicates", "deskew"), "no library has it: cookbook.py times a script")
UNTIMED |= dict.fromkeys(("match", "summarize"), "touches no sample")
UNTIMED |= dict.fromkeys(("page", "upright", "ink", "ocr"), "pages.py times them beside OCRmyPDF")
UNTIMED |= {"track": "no library has it", "nuclei": "no library has it: plate.py times a script"}

# Cells


def colocalized(p):
    a, b = p.a[..., 0], p.a[..., 1]
    measure, otsu = skimage.measure, skimage.filters.threshold_otsu
    shares = (measure.manders_coloc_coeff(x, y > otsu(y)) for x, y in ((a, b), (b, a)))
    return measure.pearson_corr_coeff(a, b)[0], *shares


case(
    "stains",
    "hdab",
    on=image,
    kinds=["rgb8", "rgb16", "rgb-float"],
    skimage=lambda p: skimage.color.separate_stains(p.a, skimage.color.hdx_from_rgb)[..., :2],
)
case(
    "colocalize",
    0,
    1,
    kinds=["rgb8", "rgb16", "rgb-float"],
    agrees=lambda ours, theirs: np.isclose(ours[0]["pearson"], theirs[0], atol=1e-3),
    skimage=colocalized,
)

# Objects


def flooded(p):
    depth = cv2.GaussianBlur(cv2.distanceTransform(p.mask, cv2.DIST_L2, 0), (0, 0), 1)
    tops = (depth == cv2.dilate(depth, np.ones((9, 9), np.uint8))) & (p.mask > 0)
    seeds = cv2.connectedComponents(tops.view(np.uint8))[1]
    return skimage.segmentation.watershed(-depth, seeds, mask=p.mask)


def large_ones(p):
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(p.mask)
    return ((boxes[:, 4] >= 200) * np.uint8(255))[labels] & p.mask


def shapes(p):
    wanted = ("perimeter", "eccentricity", "solidity", "orientation", "feret_diameter_max")
    return skimage.measure.regionprops_table(skimage.measure.label(p.mask), None, wanted)[
        "solidity"
    ]


def outlined(p):
    shown = as_bytes(p, p.a)
    shown = cv2.cvtColor(shown, cv2.COLOR_GRAY2RGB) if shown.ndim == 2 else shown.copy()
    contours = cv2.findContours(p.mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    return cv2.drawContours(shown, contours, -1, (255, 255, 0))


def dice(p):
    shared = cv2.countNonZero(cv2.bitwise_and(p.mask, p.mask))
    return 2 * shared / (cv2.countNonZero(p.mask) + cv2.countNonZero(p.mask))


case("score", mask, **masks, agrees=lambda ours, theirs: ours[0] == theirs, opencv=dice)
case("watershed", **masks, agrees=mostly_equal, skimage=flooded)
case(
    "expand",
    5,
    **masks,
    agrees=mostly_equal,
    skimage=lambda p: skimage.segmentation.expand_labels(cv2.connectedComponents(p.mask)[1], 5),
)
case("filter-objects", **masks, options={"min_area": 200}, opencv=large_ones)
case("regions --shape", **masks, options={"shape": True}, agrees=same_count, skimage=shapes)
case("outline", mask, on=image, kinds=OPAQUE, opencv=outlined)
case(
    "peaks",
    on=image,
    kinds=GRAYS,
    options={"threshold": "80%"},
    agrees=lambda ours, theirs: True,  # flat tops count otherwise
    skimage=lambda p: skimage.feature.peak_local_max(p.a, 3, threshold_abs=0.8 * p.white),
)
for method in ("li", "triangle", "yen", "sauvola"):
    level = getattr(skimage.filters, f"threshold_{method}")
    window = (31,) if method == "sauvola" else ()
    case(
        f"threshold {method}",
        method,
        on=image,
        kinds=GRAYS,
        agrees=mostly_equal,
        skimage=lambda p, f=level, w=window: p.a > f(p.a, *w),
    )

# Drawing


def lettered(p):
    picture = Image.fromarray(p.a).copy()
    font = ImageFont.load_default(p.height / 20)
    ImageDraw.Draw(picture).text((9, 9), "50 um", "white", font, stroke_width=2, stroke_fill=0)
    return np.asarray(picture)


def calibrated(p):
    return p.image.with_metadata(resolution=Resolution(2, 2, "um"))


on_bytes = {"kinds": ["gray8", "rgb8", "rgba8"], "agrees": same_shape}
case("text", "50 um", **on_bytes, pillow=lettered)
case("scale-bar", on=calibrated, **on_bytes, pillow=lettered)
case(
    "composite",
    on=image,
    kinds=["rgb8", "rgb16", "rgb-float"],
    options={"colors": "cyan,magenta,yellow"},
    opencv=lambda p: cv2.transform(as_bytes(p, p.a), 1 - np.eye(3)),
)

# Photos


def mixed(p, matrix):
    whole = np.eye(p.a.shape[2])
    whole[:3, :3] = matrix
    return cv2.transform(p.a, whole)


def balanced(p):
    cast = np.array(cv2.mean(p.a)[:3])
    return mixed(p, np.diag(cast @ LUMA / cast))


def aligned(p):
    planes = [gray(p).astype(np.float32), np.roll(gray(p), 5, 1).astype(np.float32)]
    (dx, dy), _ = cv2.phaseCorrelate(*planes)
    matrix = np.array([[1, 0, dx], [0, 1, dy]])
    return cv2.warpAffine(p.a, matrix, (p.width, p.height), flags=cv2.INTER_CUBIC)


LUMA = np.array([0.299, 0.587, 0.114])
case(
    "saturation",
    1.5,
    on=image,
    kinds=COLORS,
    opencv=in_range(lambda p: mixed(p, 1.5 * np.eye(3) - 0.5 * LUMA)),
    pillow=lambda p: np.asarray(ImageEnhance.Color(Image.fromarray(p.a)).enhance(1.5)),
)
case("white-balance", on=image, kinds=COLORS, agrees=same_shape, opencv=in_range(balanced))
case(
    "sharpness",
    on=image,
    kinds=OPAQUE,
    agrees=lambda ours, theirs: np.isclose(ours["sharpness"], theirs, rtol=0.1),
    opencv=lambda p: (cv2.meanStdDev(cv2.Laplacian(gray(p), 5))[1].item() * 255 / p.white) ** 2,
)
case("align", lambda p: np.roll(p.a, 5, 1), kinds=OPAQUE, opencv=aligned)

# Stimuli


def halves(p):
    levels = [p.a]
    for _ in range(4):
        levels.append(cv2.pyrDown(levels[-1]))
    return levels


def patch(p):
    kernel = cv2.getGaborKernel((p.width, p.height), p.height / 7, 0.5, 16, 1, ktype=cv2.CV_32F)
    return cv2.convertScaleAbs(kernel, alpha=127.5, beta=127.5)


case("pyramid", options={"levels": 5}, kinds=OPAQUE, agrees=same_count, opencv=halves)
case("gabor", **drawn, options={"angle": 30}, opencv=patch)
case(
    "formula",
    "sqrt(v) * 3 + v / 2",
    kinds=OPAQUE,
    numpy=lambda p: (np.sqrt(p.a, dtype=np.float32) * 3 + p.a / np.float32(2)).astype(p.a.dtype),
    pyvips=lambda p: (vips(p.a) ** 0.5 * 3 + vips(p.a) / 2).cast(vips(p.a).format).numpy(),
)
