"""Any image that a lossless format can hold survives it."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import impro

PICTURES = ["gray", "gray-alpha", "rgb", "rgba"]
FULL = [("uint8", 255), ("uint16", 65535)]
ODD = [*FULL, ("uint8", 1), ("uint8", 11), ("uint16", 256), ("uint16", 4095)]
PLAIN = ["int8", "int16", "int32", "uint32", "float32", "float64", "complex64", "complex128"]
ANY = [
    *ODD,
    ("uint16", 200),
    ("float32", 1.0),
    ("float32", 255.0),
    *((dtype, None) for dtype in PLAIN),
]
HOLDS = {
    "hips": (ANY, [*PICTURES, "bands"], 3),
    "tif": (ANY, [*PICTURES, "bands"], 3),
    "pam": (ODD, [*PICTURES, "bands"], 3),
    "pnm": (ODD, ["gray", "rgb"], 3),
    "pbm": ([("uint8", 1)], ["gray"], 3),
    "pfm": ([("float32", 1.0), ("float32", 255.0)], ["gray", "rgb"], 3),
    "png": (FULL, PICTURES, 1),
    "bmp": (FULL[:1], ["gray", "rgb", "rgba"], 1),
    "gif": (FULL[:1], ["gray"], 3),
    "webp": (FULL[:1], ["rgb"], 3),
    "jxl": ([*FULL, ("float32", 1.0)], PICTURES, 3),
    "jp2": ([*FULL, ("uint8", 1), ("uint16", 4095), ("int16", None)], ["gray", "rgb"], 1),
    "fits": ([*ODD, *((dtype, None) for dtype in PLAIN[1:6])], ["gray", "rgb", "bands"], 3),
    "exr": ([("float32", None)], ["bands"], 1),
    "pdf": (FULL[:1], ["gray", "rgb"], 3),
    "npy": (FULL + [(dtype, None) for dtype in PLAIN], ["rgb"], 3),
}


@st.composite
def sequences(draw, ranges, layouts, most_frames):
    dtype, maxval = draw(st.sampled_from(ranges))
    layout = draw(
        st.sampled_from([name for name in layouts if maxval or name not in ("gray-alpha", "rgba")])
    )
    channels = draw(st.integers(2, 5)) if layout == "bands" else PICTURES.index(layout) + 1
    shape = (
        draw(st.integers(1, most_frames)),
        draw(st.integers(1, 9)),
        draw(st.integers(1, 9)),
        channels,
    )
    elements = {"min_value": 0, "max_value": maxval} if maxval else None
    return [
        impro.Image(frame, maxval, layout=layout)
        for frame in draw(arrays(dtype, shape, elements=elements))
    ]


@pytest.mark.parametrize("suffix", HOLDS)
@settings(max_examples=80)
@given(st.data())
def test_survives(suffix, data):
    frames = data.draw(sequences(*HOLDS[suffix]))
    impro.write(frames, f"a.{suffix}", overwrite=True)
    for before, after in zip(frames, impro.read_all(f"a.{suffix}"), strict=True):
        assert (after.dtype, after.maxval, after.layout) == (
            before.dtype,
            before.maxval,
            before.layout,
        )
        assert np.array_equal(after, before, equal_nan=True)


def test_npy_never_unpickles():
    np.save("a.npy", np.array([[{}]], object))
    with pytest.raises(impro.ImproError, match="not a picture"):
        impro.read("a.npy")


@pytest.mark.parametrize("suffix", [*HOLDS, "jpg", "avif", "webm"])
@pytest.mark.parametrize("size", ["1x1", "1x5", "5x1", "5x4"])
def test_a_view_of_any_shape_can_be_written(cli, suffix, size):
    cli(f"checkers 9x9 --cell 1 then crop {size} then rotate 180 then write a.{suffix}")
    image = impro.read(f"a.{suffix}")
    assert f"{image.width}x{image.height}" == size
