import io
import pickle

import numpy as np
import pytest

import impro
from impro import Image, ImproError
from kit import load, noise, save


@pytest.mark.parametrize(
    ("dtype", "maxval"),
    [("uint8", 255), ("uint16", 65535), (">u2", 65535), ("int16", None), ("f4", None)],
)
def test_maxval_follows_from_the_type(dtype, maxval):
    image = Image(np.zeros((2, 3), dtype))
    assert image.maxval == maxval
    assert image.dtype.isnative


def test_is_immutable_and_leaves_the_callers_array_alone():
    array = np.zeros((2, 2), np.uint8)
    image = Image(array)
    array[0, 0] = 9
    assert image.pixels[0, 0] == 0
    for each in (image, pickle.loads(pickle.dumps(image))):
        with pytest.raises(ValueError, match="read-only"):
            each.pixels[0, 0] = 1
    with pytest.raises(AttributeError):
        image.maxval = 3


def test_with_values_rounds_clips_and_restores_alpha():
    image = Image(np.array([[[10, 7], [900, 8], [3, 9]]], np.uint16), 1023)
    result = image.with_values(image.values * 1.26 - 5)
    assert result.pixels.tolist() == [[[8, 7], [1023, 8], [0, 9]]]
    assert (result.dtype, result.maxval) == (np.uint16, 1023)


@pytest.mark.parametrize("dtype", ["int8", "int32", "uint32", "int64"])
def test_with_values_never_wraps(dtype):
    low, high = Image(np.zeros((1, 2), dtype)).with_values([[-1e30, 1e30]]).pixels[0]
    assert low == np.iinfo(dtype).min
    assert high > np.iinfo(dtype).max * 0.99


@pytest.mark.parametrize(
    ("array", "maxval"),
    [
        (np.zeros(3), None),
        (np.zeros((0, 3)), None),
        ([["a"]], None),
        (np.full((1, 1), 12, "u1"), 11),
    ],
)
def test_refuses_what_is_no_image(array, maxval):
    with pytest.raises(ImproError):
        Image(array, maxval)


def test_a_repeated_field_is_numbered():
    image = Image([[1]]).with_fields(a=1).with_fields(a=2).with_fields({"a": 3}, file="x")
    assert image.fields == {"a": 1, "a_2": 2, "a_3": 3, "file_2": "x"}


def test_a_notebook_gets_a_png():
    shown = load(io.BytesIO(Image(np.array([[-5.0, 5.0]]))._repr_png_()))
    assert shown.tolist() == [[0, 255]]


def test_python_reads_and_writes():
    array = save("a.png")
    image = impro.read("a.png")
    assert np.array_equal(np.asarray(image), array)
    assert image.source.name == "a.png"
    assert [str(path) for path in impro.write(image, "b.bmp")] == ["b.bmp"]
    assert np.array_equal(load("b.bmp"), array)
    with pytest.raises(ImproError, match="exists"):
        impro.write(image, "b.bmp")
    with pytest.raises(ImproError, match="qualty"):
        impro.write(image, "c.jpg", qualty=3)


def test_python_never_drops_a_frame():
    frames = [Image(noise(3, 4, seed=seed)) for seed in range(3)]
    impro.write(frames, "a.tif")
    with pytest.raises(ImproError, match="3 frames"):
        impro.read("a.tif")
    assert np.array_equal(impro.read("a.tif", frame=2), frames[2])
    with pytest.raises(ImproError, match="fewer frames"):
        impro.write(impro.read("a.tif", frame=0), "a.tif", overwrite=True)
