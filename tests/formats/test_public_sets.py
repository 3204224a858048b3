"""Every public sample file, against a decoder that IMPRO does not use for it."""

import cv2
import numpy as np
import png
import pytest

import impro
from kit import load, pam_samples


@pytest.fixture
def sets(data):
    return data / "formats"


def fractions(image):
    return np.atleast_3d(image.pixels) / image.maxval


def test_pngsuite(sets):
    paths = sorted((sets / "pngsuite").glob("*.png"))
    assert len(paths) == 161
    for path in paths:
        reader = png.Reader(bytes=path.read_bytes())
        reader.preamble()
        reader.sbit = None  # or pypng drops the bits that the file calls insignificant
        width, height, rows, told = reader.asDirect()
        expected = np.array(list(map(list, rows))).reshape(height, width, -1) / (
            2 ** told["bitdepth"] - 1
        )
        image = impro.read(path)
        assert (image.maxval == 65535) == (told["bitdepth"] == 16), path.name
        assert np.allclose(fractions(image), expected, atol=1e-9), path.name


def test_bmpsuite(sets):
    for path in (sets / "bmpsuite-good").glob("*.bmp"):
        twin = path.with_name("rgb24.bmp") if path.name == "rgb32bf.bmp" else path  # one picture
        expected = cv2.imread(str(twin))[..., ::-1].astype(int)
        slack = 7 if "rgb16" in path.name else 0  # OpenCV shifts 5 bits where it should scale them
        assert np.abs(np.atleast_3d(impro.read(path)) - expected).max() <= slack, path.name


def test_tiffs(sets, netpbm):
    for path in [*(sets / "libtiff").glob("*.tiff"), *(sets / "colour-pillow").glob("*.tif*")]:
        image = impro.read(path)
        if image.layout == "gray-alpha":
            assert "alpha" in path.name
            continue
        if path.name in ("quad-tile.jpg.tiff", "tiff_16bit_RGB.tiff"):  # beyond tifftopnm
            expected = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)[..., 2::-1].astype(int)
            assert np.abs(image.pixels[..., :3] - expected).mean() < 1
            continue
        twins = list(path.parent.glob(f"{path.stem}.p?m"))
        portable = twins[0].read_bytes() if twins else netpbm("tifftopnm", "-byrow", path)
        samples, maxval = pam_samples(netpbm("pamtopam", input=portable))
        assert ("16" in path.name) <= (image.maxval == 65535), path.name
        slack = 1 / 255 if "palette" in path.name else 1e-9
        assert np.abs(fractions(image)[..., :3] - samples / maxval).max() <= slack, path.name


def test_a_tiff_with_alpha(sets):
    path = sets / "libtiff" / "minisblack-2c-8b-alpha.tiff"
    expected = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    assert (
        np.abs(impro.convert.flatten(impro.read(path), 0).pixels - expected.astype(int)).max() <= 1
    )


@pytest.mark.parametrize("shape", ["Landscape", "Portrait"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientations_come_out_upright_and_stay_so(sets, shape, orientation):
    path = sets / "exif-orientation" / f"{shape}_{orientation}.jpg"
    expected = cv2.imread(str(path))[..., ::-1].astype(int)
    impro.write(image := impro.read(path), "a.jpg")
    assert np.abs(image.pixels - expected).mean() < 0.5
    assert np.abs(cv2.imread("a.jpg")[..., ::-1] - expected).mean() < 4


def test_cmyk_is_rgb(sets):
    path = sets / "colour-pillow" / "pil_sample_cmyk.jpg"
    image = impro.read(path)
    assert (image.layout, image.metadata.icc, load(path).shape[2]) == ("rgb", None, 4)
    assert np.abs(image.pixels - cv2.imread(str(path))[..., ::-1].astype(int)).mean() < 20
