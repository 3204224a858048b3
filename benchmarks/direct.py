"""For each step, the direct calls that do its work in OpenCV, Pillow, pyvips and scikit-image.

NumPy and SciPy stand in where those have none. A peer takes the `Pictures`, here `p`, and gives
an array. It counts only on the kinds of picture for which it agrees with IMPRO.
"""

import io
from collections import defaultdict
from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import cv2
import numpy as np
import pyvips
import scipy.fft
import skimage
from inputs import GRAYS, KINDS
from PIL import Image, ImageCms
from scipy import ndimage

from impro import ColorSpace

pyvips.cache_set_max(0)  # or it would only look the last result up

UNTIMED = dict.fromkeys(("where", "frames", "strip", "stack"), "touches no sample")
UNTIMED["show"] = "waits for the terminal"
COLORS = [kind for kind in KINDS if kind not in GRAYS]
OPAQUE = [kind for kind in KINDS if kind != "rgba8"]
BYTES = ["gray8", "rgb8", "rgba8"]
REFLECT = cv2.BORDER_REFLECT


class Case(NamedTuple):
    title: str
    arguments: Callable
    options: dict
    peers: dict
    kinds: list
    agrees: Callable | None


CASES = defaultdict(list)


def case(words, *arguments, on=lambda p: p.a, options=None, kinds=KINDS, agrees=None, **peers):
    """`words` start with the step. An argument that is a function picks one of the pictures."""
    name, _, title = words.partition(" ")

    def given(p):
        return [each(p) if callable(each) else each for each in (on, *arguments)]

    CASES[name].append(Case(title, given, options or {}, peers, kinds, agrees))


def same_shape(ours, theirs):
    """For methods whose details every library chooses for itself."""
    return np.shape(ours) == np.shape(theirs)


def same_count(ours, theirs):
    return len(ours) == len(theirs)


def mostly_equal(ours, theirs):
    return same_shape(ours, theirs) and np.mean((ours != 0) == (theirs != 0)) > 0.9


def vips(array):
    is_srgb = array.ndim == 3 and array.dtype == np.uint8
    return pyvips.Image.new_from_array(array, interpretation="srgb" if is_srgb else None)


def flat(array):
    return array.reshape(len(array), -1)


def color(p, array=None):
    array = p.a if array is None else array
    return cv2.cvtColor(array, cv2.COLOR_RGBA2RGB) if p.has_alpha else array


def gray(p):
    return p.a if p.a.ndim == 2 else cv2.cvtColor(p.a, cv2.COLOR_RGB2GRAY)


def shown(p):
    """The colours on black."""
    return color(p, cv2.cvtColor(p.a, cv2.COLOR_RGBA2mRGBA)) if p.has_alpha else p.a


def beside_alpha(call):
    """For work on the colours alone: all the channels at once, and alpha put back."""

    def peer(p):
        result = call(p)
        if not p.has_alpha:
            return result
        result = result.reshape(*p.a.shape[:2], -1)
        if result.shape[2] in (1, 3):
            return cv2.merge([*cv2.split(result), cv2.extractChannel(p.a, 3)])
        cv2.mixChannels([p.a], [result], [3, 3])
        return result

    return peer


def in_range(call):
    """For a result that must stay between black and white, as integers do by themselves."""

    def peer(p):
        result = call(p).reshape(p.a.shape)
        return np.clip(result, 0, 1, out=result) if result.dtype.kind == "f" else result

    return beside_alpha(peer)


def mixing(call):
    """For OpenCV's work on neighbours, which leaves a fringe unless alpha weights them."""

    def peer(p):
        if not p.has_alpha:
            return call(p.a)
        return cv2.cvtColor(call(cv2.cvtColor(p.a, cv2.COLOR_RGBA2mRGBA)), cv2.COLOR_mRGBA2RGBA)

    return peer


def vips_mixing(call):
    def peer(p):
        image = vips(p.a)
        if not p.has_alpha:
            return call(image).numpy()
        return call(image.premultiply()).unpremultiply().cast("uchar").numpy()

    return peer


def curve(function):
    """A function of fractions of white: by a table, or for floats directly."""

    def peer(p):
        if p.a.dtype.kind == "f":
            return function(p.a)
        table = function(np.arange(p.white + 1) / p.white) * p.white
        return cv2.LUT(p.a, table.round().astype(p.a.dtype))

    return beside_alpha(peer)


def on_value(call):
    """For contrast that keeps hues: the V of HSV."""

    def peer(p):
        if p.a.ndim == 2:
            return call(p.a)
        hue, saturation, value = cv2.split(cv2.cvtColor(p.a, cv2.COLOR_RGB2HSV))
        return cv2.cvtColor(cv2.merge([hue, saturation, call(value)]), cv2.COLOR_HSV2RGB)

    return beside_alpha(peer)


def second(p):
    return p.b


def image(p):
    """With a range, which an array of floats does not have."""
    return p.image


def other_image(p):
    return p.other_image


def mask(p):
    return p.mask


def size(share):
    return lambda p: (int(p.width * share), int(p.height * share))


def extent(share):
    return lambda p: "{}x{}".format(*size(share)(p))


# Arithmetic

for name, call in (("add", cv2.add), ("subtract", cv2.subtract), ("difference", cv2.absdiff)):
    case(f"{name} IMAGE", second, opencv=beside_alpha(lambda p, f=call: f(p.a, p.b)))
    case(f"{name} 9", 9, opencv=lambda p, f=call: f(p.a, (9, 9, 9, 0)))
case(
    "multiply IMAGE",
    second,
    opencv=beside_alpha(lambda p: cv2.multiply(p.a, p.b, scale=1 / p.white)),
)
for name, number, factor in (("multiply", 1.3, 1.3), ("divide", 3, 1 / 3)):
    case(
        f"{name} {number}",
        number,
        opencv=beside_alpha(lambda p, k=factor: cv2.addWeighted(p.a, k, p.a, 0, 0)),
        numpy=lambda p, k=factor: np.multiply(p.a, k, dtype=p.a.dtype),
    )
case(
    "divide IMAGE",
    lambda p: p.flat_field,
    opencv=lambda p: cv2.divide(color(p), color(p, p.flat_field), dtype=cv2.CV_32F),
)
case("mask", mask, opencv=beside_alpha(lambda p: cv2.bitwise_and(p.a, p.a, mask=p.mask)))
case(
    "overlay --opacity",
    other_image,
    on=image,
    options={"opacity": 0.4},
    opencv=lambda p: None if p.has_alpha else cv2.addWeighted(p.a, 0.6, p.b, 0.4, 0),
    pyvips=lambda p: (
        vips(p.a).composite2((vips(p.b) * [1, 1, 1, 0.4]).cast("uchar"), "over").numpy()
    ),
)


def stamped(p):
    result = p.a.copy()
    place, cover = result[40:240, 50:350], p.logo[..., 3] / np.float32(255)
    logo = cv2.addWeighted(p.logo, p.white / 255, p.logo, 0, 0, dtype=p.depth)[..., :3]
    place[:] = cv2.blendLinear(logo.astype("f4"), place.astype("f4"), cover, 1 - cover)
    return result


def stamped_by_pillow(p):
    picture = Image.fromarray(p.a).copy()
    picture.alpha_composite(Image.fromarray(p.logo), (50, 40))
    return np.asarray(picture)


case(
    "overlay LOGO",
    lambda p: p.logo,
    on=image,
    options={"at": "50,40"},
    kinds=COLORS,
    opencv=stamped,
    pillow=stamped_by_pillow,
    pyvips=lambda p: vips(p.a).composite2(vips(p.logo), "over", x=50, y=40).numpy(),
)

# Several images


def several(p):
    return [p.a, p.b, p.a, p.b]


def total(p):
    sums = np.zeros(p.a.shape, np.float32)
    for each in several(p):
        cv2.accumulate(each, sums)
    return sums


def sheet(p):
    small = [cv2.resize(a, (160, 120), interpolation=cv2.INTER_AREA) for a in several(p)]
    return np.hstack(small)


case("sum", on=several, kinds=OPAQUE, opencv=total)
case("mean", on=several, kinds=OPAQUE, opencv=lambda p: total(p) / 4)
case("max", on=several, kinds=OPAQUE, opencv=lambda p: reduce(cv2.max, several(p)))
case("min", on=several, kinds=OPAQUE, opencv=lambda p: reduce(cv2.min, several(p)))
case("merge", on=lambda p: several(p)[:3], kinds=GRAYS, opencv=lambda p: cv2.merge(several(p)[:3]))
case("montage", on=several, agrees=lambda ours, theirs: True, opencv=sheet)

# Channels and colours


def flattened(p):
    picture = Image.fromarray(p.a)
    ground = Image.new("RGB", picture.size, "white")
    ground.paste(picture, mask=picture)
    return np.asarray(ground)


def tagged(p):
    return p.image.with_metadata(color_space=ColorSpace.from_icc(p.profile))


def converted(p):
    ours, srgb = ImageCms.ImageCmsProfile(io.BytesIO(p.profile)), ImageCms.createProfile("sRGB")
    return np.asarray(ImageCms.profileToProfile(Image.fromarray(p.a), ours, srgb, 1))


def converted_by_vips(p):
    picture = vips(p.a).copy(interpretation="srgb" if p.white == 255 else "rgb16")
    picture.set_type(pyvips.GValue.blob_type, "icc-profile-data", p.profile)
    return picture.icc_transform("srgb", embedded=True, depth=8 * p.a.itemsize).numpy()


def as_bytes(p, array):
    return array if p.white == 255 else cv2.convertScaleAbs(array, alpha=255 / p.white)


case("gray", kinds=COLORS, opencv=beside_alpha(gray))
case("rgb", kinds=GRAYS, opencv=lambda p: cv2.cvtColor(p.a, cv2.COLOR_GRAY2RGB))
case("channel", "green", kinds=COLORS, opencv=lambda p: cv2.extractChannel(p.a, 1))
case("split", kinds=COLORS, opencv=lambda p: cv2.split(p.a))
case(
    "flatten",
    kinds=["rgba8"],
    pillow=flattened,
    pyvips=lambda p: vips(p.a).flatten(background=255).numpy(),
)
case(
    "srgb", on=tagged, kinds=["rgb8", "rgba8", "rgb16"], pillow=converted, pyvips=converted_by_vips
)
case(
    "colormap",
    on=image,
    kinds=GRAYS,
    agrees=same_shape,  # OpenCV's is blue first
    opencv=lambda p: cv2.applyColorMap(as_bytes(p, p.a), cv2.COLORMAP_VIRIDIS),
)

# Tone


def standardized(p):
    mean, std = (value.item() for value in cv2.meanStdDev(flat(p.a)))
    return cv2.addWeighted(p.a, 1 / std, p.a, 0, -mean / std, dtype=cv2.CV_32F)


def percentile_stretch(p):
    if p.a.dtype.kind == "f":
        low, high = np.percentile(p.a, (1, 99))
    else:
        counts = cv2.calcHist([flat(color(p))], [0], None, [p.white + 1], [0, p.white + 1])
        ranks = np.cumsum(counts, dtype=float)
        low, high = np.searchsorted(ranks, ranks[-1] * np.array([0.01, 0.99]))
    gain = p.white / (high - low)
    return cv2.addWeighted(p.a, gain, p.a, 0, -low * gain)


def threshold(level, flags=0):
    return beside_alpha(lambda p: cv2.threshold(gray(p), level * p.white, p.white, flags)[1])


def above_mean(p):
    if p.white == 255:
        return cv2.adaptiveThreshold(gray(p), 255, 0, cv2.THRESH_BINARY, 31, 5.1)
    around = cv2.blur(gray(p), (31, 31), borderType=REFLECT)
    return cv2.compare(gray(p), cv2.subtract(around, 0.02 * p.white), cv2.CMP_GT)


def otsu_of_floats(p):
    return gray(p) > skimage.filters.threshold_otsu(gray(p))


case(
    "invert",
    on=image,
    opencv=lambda p: cv2.bitwise_xor(p.a, (255, 255, 255, 0)) if p.has_alpha else ~p.a,
    opencv_not=lambda p: cv2.bitwise_not(p.a),
    numpy=lambda p: p.white - p.a,
)
case("gamma", 2.2, on=image, opencv=curve(lambda x: cv2.pow(x, 1 / 2.2)))
case("log", on=image, opencv=curve(lambda x: cv2.log(x * 255 + 1) / float(np.log(256))))
case(
    "levels",
    "20%",
    "70%",
    on=image,
    opencv=in_range(lambda p: cv2.addWeighted(p.a, 2, p.a, 0, -0.4 * p.white)),
    opencv_table=curve(lambda x: np.clip(2 * x - 0.4, 0, 1)),
)
case(
    "normalize",
    opencv=beside_alpha(lambda p: cv2.normalize(color(p), None, 0, p.white, cv2.NORM_MINMAX)),
)
case("normalize --clip", options={"clip": 1}, opencv=in_range(percentile_stretch))
case("standardize", kinds=OPAQUE, opencv=standardized)
case(
    "equalize",
    on=image,
    agrees=same_shape,
    opencv=on_value(cv2.equalizeHist),
    pyvips=lambda p: vips(p.a).hist_equal().numpy() if p.a.dtype.kind == "u" else None,
    skimage=lambda p: skimage.exposure.equalize_hist(p.a) if p.a.dtype.kind == "f" else None,
)
case(
    "clahe",
    on=image,
    kinds=[*BYTES, "gray16"],
    agrees=same_shape,
    opencv=on_value(lambda plane: cv2.createCLAHE(2, (8, 8)).apply(plane)),
)
case(
    "match-histogram",
    second,
    kinds=OPAQUE,
    skimage=lambda p: skimage.exposure.match_histograms(
        p.a, p.b, channel_axis=2 if p.a.ndim == 3 else None
    ),
)
case("threshold 40%", "40%", on=image, agrees=mostly_equal, opencv=threshold(0.4))
case(
    "threshold otsu",
    "otsu",
    agrees=mostly_equal,
    opencv=threshold(0, cv2.THRESH_OTSU),
    skimage=otsu_of_floats,
)
case("threshold adaptive", "adaptive", kinds=OPAQUE, agrees=mostly_equal, opencv=above_mean)
case(
    "dither",
    on=image,
    kinds=GRAYS,
    agrees=same_shape,
    pillow=lambda p: np.asarray(Image.fromarray(as_bytes(p, p.a)).convert("1")),
)
for bits, depth, white in ((8, cv2.CV_8U, 255), (16, cv2.CV_16U, 65535), ("float", cv2.CV_32F, 1)):
    case(
        f"depth {bits}",
        bits,
        on=image,
        kinds=[kind for kind in KINDS if not kind.endswith(str(bits))],
        opencv=lambda p, d=depth, w=white: cv2.addWeighted(p.a, w / p.white, p.a, 0, 0, dtype=d),
        opencv_bytes=lambda p: cv2.convertScaleAbs(p.a, alpha=255 / p.white),
    )
case("depth plain", "plain", kinds=OPAQUE, numpy=lambda p: p.a.astype(np.float32))

# Filters

SHARPENING = np.array([[0, -1, 0], [-1, 5, -1], [0, -1, 0]], np.float32)


def gaussian(array, sigma):
    return cv2.GaussianBlur(array, (0, 0), sigma, borderType=REFLECT)


def edges(p):
    across, down = (cv2.Sobel(shown(p), cv2.CV_32F, x, 1 - x) for x in (1, 0))
    strength = cv2.magnitude(across, down)
    return cv2.addWeighted(strength, 32**-0.5, strength, 0, 0, dtype=p.depth)


def band(p):
    values = shown(p).astype(np.float32, copy=False)
    return cv2.subtract(gaussian(values, 1), gaussian(values, 3))


def noisy(p):
    grain = cv2.randn(np.empty(flat(p.a).shape, np.float32), 0, 0.05 * p.white)
    return cv2.add(flat(p.a), grain, dtype=p.depth)


def bilateral(array):
    step = 25.5 if array.dtype == np.uint8 else 6553.5 if array.dtype == np.uint16 else 0.1
    values = array if array.dtype == np.uint8 else array.astype(np.float32, copy=False)
    if values.shape[2:] == (4,):
        return cv2.merge([bilateral(plane) for plane in cv2.split(values)])
    return cv2.bilateralFilter(values, 13, step, 3).astype(array.dtype, copy=False)


for sigma in (2, 10):
    case(
        f"blur {sigma}",
        sigma,
        opencv=mixing(lambda a, s=sigma: gaussian(a, s)),
        pyvips=vips_mixing(lambda v, s=sigma: v.gaussblur(s, min_ampl=0.01)),
    )
case("sharpen", opencv=beside_alpha(lambda p: cv2.addWeighted(p.a, 2, gaussian(p.a, 1), -1, 0)))
for side in (3, 7):
    case(
        f"median {side}",
        side,
        opencv=mixing(lambda a, n=side: cv2.medianBlur(a, n)),
        pyvips=lambda p, n=side: vips(p.a).median(n).numpy() if p.white != 255 else None,
    )
case("bilateral", on=image, opencv=mixing(bilateral))
case(
    "denoise", kinds=["gray8", "rgb8"], opencv=lambda p: cv2.fastNlMeansDenoising(p.a, h=0.04 * 255)
)
case("convolve", "0,-1,0;-1,5,-1;0,-1,0", opencv=mixing(lambda a: cv2.filter2D(a, -1, SHARPENING)))
case("dog", 1, 3, opencv=band)
case("noise", on=image, agrees=same_shape, opencv=in_range(noisy))
case("sobel", opencv=beside_alpha(edges))
case("laplace", agrees=same_shape, opencv=lambda p: cv2.Laplacian(shown(p), cv2.CV_32F))
case(
    "canny",
    on=image,
    agrees=same_shape,
    opencv=beside_alpha(
        lambda p: cv2.Canny(gaussian(as_bytes(p, gray(p)), 1), 25, 51, L2gradient=True)
    ),
)

# Shapes

for name, operation, side in (
    ("erode", cv2.MORPH_ERODE, 5),
    ("dilate", cv2.MORPH_DILATE, 5),
    ("open", cv2.MORPH_OPEN, 5),
    ("close", cv2.MORPH_CLOSE, 5),
):
    square = np.ones((side, side), np.uint8)
    case(name, side, opencv=mixing(lambda a, o=operation, k=square: cv2.morphologyEx(a, o, k)))
case(
    "tophat",
    15,
    opencv=beside_alpha(
        lambda p: cv2.morphologyEx(shown(p), cv2.MORPH_TOPHAT, np.ones((15, 15), np.uint8))
    ),
)


def filled(p):
    framed = cv2.copyMakeBorder(p.mask, 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    cv2.floodFill(framed, None, (0, 0), 255)
    return cv2.bitwise_or(p.mask, ~framed[1:-1, 1:-1])


def measured_objects(p):
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(p.mask)
    np.bincount(labels.ravel(), p.a.ravel(), count)
    return boxes[1:]


masks = {"on": mask, "kinds": ["gray8"]}
case(
    "thin",
    **masks,
    agrees=mostly_equal,
    opencv=lambda p: cv2.ximgproc.thinning(p.mask, thinningType=cv2.ximgproc.THINNING_GUOHALL),
    skimage=lambda p: skimage.morphology.thin(p.mask),
)
case("fill-holes", **masks, opencv=filled, scipy=lambda p: ndimage.binary_fill_holes(p.mask) * 255)
case("distance", **masks, opencv=lambda p: cv2.distanceTransform(p.mask, cv2.DIST_L2, 0))
case("label", **masks, agrees=mostly_equal, opencv=lambda p: cv2.connectedComponents(p.mask)[1])
case(
    "regions",
    **masks,
    agrees=same_count,
    opencv=lambda p: cv2.connectedComponentsWithStats(p.mask)[2][1:],
)

# Geometry


def turning(p):
    return cv2.getRotationMatrix2D(((p.width - 1) / 2, (p.height - 1) / 2), -20, 1)


def warped(matrix, warp=cv2.warpAffine):
    def peer(p):
        whole = (p.width, p.height)
        return mixing(lambda a: warp(a, matrix(p), whole, flags=cv2.INTER_CUBIC))(p)

    return peer


def scaled(share, interpolation):
    return lambda p: mixing(lambda a: cv2.resize(a, size(share)(p), interpolation=interpolation))(p)


def scaled_by_vips(share):
    def peer(p):
        width, height = size(share)(p)
        return vips_mixing(lambda v: v.resize(width / p.width, vscale=height / p.height))(p)

    return peer


def shifted(p):
    result = np.zeros_like(p.a)
    result[15:, 30:] = p.a[:-15, :-30]
    return result


def trimmed(p):
    corner = np.atleast_1d(p.a[0, 0]).astype(float)
    left, top, width, height = cv2.boundingRect(~cv2.inRange(p.a, corner, corner))
    return p.a[top : top + height, left : left + width].copy()


def tiled(p):
    places = np.ndindex(-(-p.height // 256), -(-p.width // 256))
    return [p.a[256 * y : 256 * y + 256, 256 * x : 256 * x + 256].copy() for y, x in places]


for share in (0.13, 0.37, 0.7):
    case(
        f"resize {share:.0%}",
        extent(share),
        opencv=scaled(share, cv2.INTER_AREA),
        pyvips=scaled_by_vips(share),
        pillow=lambda p, s=share: np.asarray(Image.fromarray(p.a).resize(size(s)(p), 1)),
    )
case("resize 150%", extent(1.5), opencv=scaled(1.5, cv2.INTER_CUBIC))
case(
    "resize --filter nearest",
    extent(0.7),
    options={"filter": "nearest"},
    opencv=lambda p: cv2.resize(p.a, size(0.7)(p), interpolation=cv2.INTER_NEAREST_EXACT),
)
case(
    "resize --filter area",
    extent(0.37),
    options={"filter": "area"},
    opencv=scaled(0.37, cv2.INTER_AREA),
)
case(
    "crop",
    size(0.8),
    options={"at": "9,9"},
    numpy=lambda p: p.a[9 : 9 + size(0.8)(p)[1], 9 : 9 + size(0.8)(p)[0]].copy(),
)
case("pad", 20, opencv=lambda p: cv2.copyMakeBorder(p.a, *[20] * 4, cv2.BORDER_CONSTANT))
case(
    "pad --reflect",
    20,
    options={"reflect": True},
    opencv=lambda p: cv2.copyMakeBorder(p.a, *[20] * 4, REFLECT),
)
case("trim", opencv=trimmed)
case(
    "rotate 90",
    90,
    opencv=lambda p: cv2.rotate(p.a, cv2.ROTATE_90_CLOCKWISE),
    pyvips=lambda p: vips(p.a).rot90().numpy(),
)
case("rotate 180", 180, opencv=lambda p: cv2.flip(p.a, -1))
case("rotate 20", 20, options={"keep_size": True}, opencv=warped(turning))
case("flip", opencv=lambda p: cv2.flip(p.a, 1))
case("flip vertical", "vertical", opencv=lambda p: cv2.flip(p.a, 0))
case("transpose", opencv=lambda p: cv2.transpose(p.a))
case("shift", "30,15", numpy=shifted)
case(
    "warp",
    "1,0.1,0;0,1,0;0.0001,0,1",
    opencv=warped(lambda p: np.array([[1, 0.1, 0], [0, 1, 0], [1e-4, 0, 1]]), cv2.warpPerspective),
)
case("tiles", "256x256", agrees=same_count, numpy=tiled)

# Measurements


def statistics(p):
    samples = flat(color(p))
    return *cv2.minMaxLoc(samples)[:2], *(value.item() for value in cv2.meanStdDev(samples))


def counts(p):
    top, colors = p.white + (p.white > 1), range(min(np.atleast_3d(p.a).shape[2], 3))
    return np.concatenate([cv2.calcHist([p.a], [n], None, [256], [0, top]) for n in colors])


def similarity(p):
    axis = 2 if p.a.ndim == 3 else None
    metrics, pair = skimage.metrics, (color(p), color(p, p.b))
    ssim = metrics.structural_similarity(*pair, data_range=p.white, channel_axis=axis)
    return cv2.PSNR(*pair, p.white), ssim


case("stats", opencv=statistics)
case("histogram", on=image, agrees=same_count, opencv=counts)
case(
    "compare",
    other_image,
    on=image,
    agrees=lambda ours, theirs: np.allclose(ours[:2], theirs, rtol=0.05),
    skimage=similarity,
)

# Frequencies

PLANE = {"axes": (0, 1), "workers": -1}


def floats(p):
    return color(p).astype(np.float32, copy=False)


def fourier(p):
    return scipy.fft.fft2(floats(p), **PLANE)


def spectrum(p):
    strength = np.log1p(np.abs(scipy.fft.fftshift(fourier(p), (0, 1))))
    return strength / strength.max()


def butterworth(p):
    axis = 2 if p.a.ndim == 3 else None
    return skimage.filters.butterworth(floats(p), 0.06, False, channel_axis=axis)


case("fft", opencv=lambda p: cv2.dft(floats(p), flags=16).view(np.complex64), scipy=fourier)
case(
    "ifft",
    on=lambda p: p.coefficients,
    kinds=["float"],
    scipy=lambda p: scipy.fft.ifft2(p.coefficients, **PLANE).real,
)
case("spectrum", kinds=OPAQUE, scipy=spectrum)
case("dct", scipy=lambda p: scipy.fft.dctn(floats(p), norm="ortho", **PLANE))
case("idct", kinds=["float"], scipy=lambda p: scipy.fft.idctn(p.a, norm="ortho", **PLANE))
for name, *cutoffs in (
    ("lowpass", 0.06),
    ("highpass", 0.06),
    ("bandpass", 0.05, 0.15),
    ("bandreject", 0.05, 0.15),
):
    case(name, *cutoffs, kinds=OPAQUE, agrees=same_shape, skimage=butterworth)

# Patterns

drawn = {"on": extent(1), "kinds": ["gray8"], "agrees": same_shape}
case("blank", **drawn, numpy=lambda p: np.full((p.height, p.width), 0, np.uint8))
case(
    "gradient",
    **drawn,
    numpy=lambda p: np.tile(np.linspace(0, 255, p.width).astype(np.uint8), (p.height, 1)),
)
case(
    "checkers",
    **drawn,
    numpy=lambda p: np.bitwise_xor.outer(
        *((np.arange(side) // 16 % 2 * 255).astype(np.uint8) for side in (p.height, p.width))
    ),
)
case(
    "grating",
    **drawn,
    options={"angle": 30},
    pyvips=lambda p: pyvips.Image.sines(p.width, p.height, uchar=True, hfreq=99, vfreq=9).numpy(),
)
case(
    "zone-plate", **drawn, pyvips=lambda p: pyvips.Image.zone(p.width, p.height, uchar=True).numpy()
)
