"""IMPRO within other people's programs and environments."""

import os
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import pytest
import skimage.data

import impro
import impro_ops as ops
from kit import IMPRO, apart, load, noise, photo, save

HOST = """
import logging, sys, warnings, impro
for path in sys.argv[1:]:
    impro.write(impro.read(path, frame=0), "out.tif", overwrite=True)
for library in ("PIL.Image", "pydicom.valuerep", "astropy.io.fits"):
    warnings.warn_explicit(f"from {library}", UserWarning, "host.py", 1, module=library)
for library in ("imagecodecs", "tifffile", "psd_tools", "pypdfium2"):
    logging.getLogger(library).warning(f"from {library}")
"""
PLAIN_OPENCV = "import cv2\ndel cv2.ximgproc, cv2.CascadeClassifier"


def run_after(setup, line):
    """Run a line in a process in which some code has run first."""
    Path("site").mkdir(exist_ok=True)
    Path("site/sitecustomize.py").write_text(setup)
    path = os.pathsep.join([os.path.abspath("site"), *sys.path[1:]])
    return subprocess.run(
        [*IMPRO, *line.split()],
        capture_output=True,
        text=True,
        env=os.environ | {"PYTHONPATH": path},
    )


def breaking(library):
    Path("site").mkdir(exist_ok=True)
    Path(f"site/{library}.py").write_text(f"raise ImportError('{library} does not load')")
    return ""


def test_the_host_still_hears_the_libraries_that_impro_has_used(cli, more):
    exif = PIL.Image.Exif()
    exif[271] = "Maker"
    save("a.jpg", photo(), exif=exif)
    cli("read a.jpg then write a.png then write a.pdf then write a.fits")
    files = ["a.jpg", "a.png", "a.pdf", "a.fits", more / "pydicom/CT_small.dcm"]
    files.append(next(more.rglob("*.psd")))
    told = subprocess.run([sys.executable, "-c", HOST, *files], capture_output=True, text=True)
    assert told.stderr.count("from ") == 7, told.stderr


def test_the_command_keeps_the_libraries_remarks_to_itself():
    save("a.jpg", photo(), exif=b"Exif\0\0II*\0\x08\0\0\0\x05\0\x0f\x01")
    assert "Warning" not in run_after("", "read a.jpg then invert then write b.jpg").stderr


def test_resizing_works_without_pic_scale():
    array = save("a.png", photo(300, 400))
    line = "read a.png then resize 100x then write b.png then invert then stats"
    done = run_after(breaking("pic_scale"), line)
    assert (done.returncode, done.stderr) == (0, "")
    expected = np.asarray(PIL.Image.fromarray(array).resize((100, 75), PIL.Image.LANCZOS))
    assert apart(load("b.png"), expected) < 0.002


@pytest.mark.parametrize("library", ["isal", "matplotlib", "scipy", "simplejpeg", "skimage"])
def test_a_library_that_does_not_load_costs_only_its_steps(library):
    save("a.pgm")
    line = "read a.pgm then blur 1 then invert then resize 50% then stats then write b.pgm"
    assert run_after(breaking(library), line).returncode == 0


def test_with_plain_opencv_thin_works_and_face_detect_names_the_remedy():
    save("a.png", photo(channels=1))
    assert run_after(PLAIN_OPENCV, "read a.png then threshold 50% then thin then stats").stdout
    told = run_after(PLAIN_OPENCV, "read a.png then face-detect").stderr
    assert "--force-reinstall --no-deps opencv-contrib-python-headless" in told


def test_with_plain_opencv_a_crop_by_detail_says_that_it_sees_no_faces():
    save("a.png")
    done = run_after(PLAIN_OPENCV, "read a.png then crop 1:1 --at detail then stats")
    assert done.returncode == 0 and "faces were not sought" in done.stderr


@pytest.mark.parametrize(
    "mask", [~skimage.data.horse(), skimage.data.camera() > 100, noise(300, 270) > 60]
)
def test_thinning_is_opencvs(mask):
    framed = np.pad(mask * np.uint8(255), 1)
    expected = cv2.ximgproc.thinning(framed, thinningType=cv2.ximgproc.THINNING_GUOHALL)
    assert np.array_equal(ops.thin(mask * np.uint8(255)), expected[1:-1, 1:-1])


@pytest.mark.parametrize(
    "use",
    [
        impro.Image,
        ops.invert,
        lambda array: ops.add(array[..., 0], array),
        lambda array: impro.write(array, "a.tif"),
        lambda array: impro.Pipeline.parse("invert")(array),
        lambda array: impro.Pipeline.parse("stats").run(array).table(),
    ],
)
def test_an_array_that_may_be_a_stack_is_not_taken_as_bands(use):
    with pytest.raises(impro.ImproError, match="31 frames or 57 bands"):
        use(noise(31, 61, 57))


def test_many_bands_that_are_declared_go_through_steps_and_files():
    array = noise(31, 61, 57)
    image = impro.Image(array, layout="bands")
    for operator in impro.Pipeline().operators():
        has_defaults = not any(parameter.is_required for parameter in operator.parameters)
        if operator.name in ops.__all__ and has_defaults and operator.name != "show":
            try:
                operator.function(*[image][: not operator.is_source and not operator.is_grouped])
            except (impro.ImproError, TypeError) as error:
                assert "may be" not in str(error), operator.name
    for suffix in ("tif", "hips", "pam", "fits"):
        (path,) = impro.write(ops.invert(image), f"a.{suffix}")
        assert np.array_equal(impro.read(path), 255 - array)
