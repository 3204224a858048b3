"""Strips, reduced decoding, laziness and the memory gate."""

import threading
import tracemalloc
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import skimage.data
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from impro.pipeline import memory, strips
from skimage.metrics import peak_signal_noise_ratio

import impro
from impro.files.reading import Reader
from kit import noise, pgm, plugin, save, tree

STEPS = [
    *("blur 0.7", "blur 3", "sharpen", "median 3", "median 4", "sobel", "gray", "invert"),
    *(
        "erode 4",
        "close 5 --shape disk",
        "tophat 6",
        "threshold 40%",
        "threshold adaptive --window 9",
    ),
    *("convolve 1,2;3,4;5,6;7,8 --normalize", "gamma 2", "add 7", "depth float", "depth 16"),
]


def run(line, **options):
    results = list(impro.Pipeline.parse(line).run(**options))
    assert not [result.error for result in results if result.error]
    return results


def in_strips(line, strip_bytes=9000):
    """Run a line, and fail if it reads a whole picture."""
    with (
        mock.patch.multiple(strips, MIN_PICTURE_BYTES=0, STRIP_BYTES=strip_bytes),
        mock.patch.object(Reader, "frames", side_effect=AssertionError("read whole")),
    ):
        run(line, images=False)


@settings(max_examples=60)
@given(
    steps=st.lists(st.sampled_from(STEPS), max_size=3),
    source=st.sampled_from(["hips", "pam", "tif"]),
    target=st.sampled_from(["hips", "pam", "tif", "tif --compression lzw"]),
    kind=st.sampled_from([("uint8", 255), ("uint16", 1023)]),
    channels=st.integers(1, 5),
    strip_bytes=st.integers(1, 40000),
)
def test_strips_give_the_same_pixels(steps, source, target, kind, channels, strip_bytes):
    image = impro.Image(noise(263, 251, channels, dtype=kind[0], top=kind[1]), kind[1])
    impro.write(image, f"in.{source}", overwrite=True)
    line = " then ".join([f"read in.{source}", *steps, f"write {{}}.{target} --overwrite"])
    run(line.format("whole"))
    in_strips(line.format("strips"), strip_bytes)
    whole, parts = (impro.read(f"{name}.{target.split()[0]}") for name in ("whole", "strips"))
    assert (whole.dtype, whole.maxval, whole.layout) == (parts.dtype, parts.maxval, parts.layout)
    assert np.array_equal(whole, parts)


@pytest.mark.parametrize(
    "options",
    [
        {"tile": (32, 48)},
        {"tile": (64, 64), "compression": "lzw"},
        {"rowsperstrip": 7, "compression": "zlib", "predictor": True},
        {"byteorder": ">"},
    ],
)
def test_any_tiff_layout_streams(options):
    array = noise(150, 130, 3, dtype="uint16")
    tifffile.imwrite("a.tif", array, **options)
    in_strips("read a.tif then invert then write b.tif")
    assert np.array_equal(tifffile.imread("b.tif"), ~array)


def test_a_plugin_with_a_reach_streams_in_little_memory(cli):
    Path("a.pgm").write_bytes(pgm(np.tile(noise(100, 8000), (100, 1))))
    source = "@operator(reach=0)\ndef half(i: Image) -> Image: return i.with_pixels(i.pixels // 2)"
    tracemalloc.start()
    cli(f"read a.pgm then half then write b.pgm {plugin('p.py', source)}")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < Path("a.pgm").stat().st_size * 0.7
    assert np.array_equal(impro.read("b.pgm"), impro.read("a.pgm").pixels // 2)


def test_damage_late_in_a_streamed_file_leaves_no_output(cli):
    array = np.zeros((5000, 4000), np.uint8)
    array[-1, -1] = 101
    Path("a.pgm").write_bytes(pgm(array, 100))
    assert "maxval" in cli("read a.pgm then invert then write b.pgm", status=1).err
    assert tree() == ["a.pgm"]


@pytest.mark.parametrize("name", ["astronaut", "coffee", "gravel", "hubble_deep_field", "page"])
@pytest.mark.parametrize("reduction", [2, 4, 8])
def test_reduced_decoding_stays_above_40_decibels(name, reduction):
    array = getattr(skimage.data, name)()
    array = np.tile(
        array[: len(array) // 8 * 8, : array.shape[1] // 8 * 8], (2, 2, 1)[: array.ndim]
    )
    save("a.jpg", array, quality=92)
    size = f"resize {int(array.shape[1] / reduction / 1.91)}x"
    watch = plugin(
        "p.py", "@operator(needed_size=lambda: Size(1, 1))\ndef f(i: Image) -> Image: return i"
    )
    assert run(f"read a.jpg then f {watch}")[0].image.width == array.shape[1] // 8
    (reduced,), (full,) = run(f"read a.jpg then {size}"), run(f"read a.jpg then keep x then {size}")
    assert not np.array_equal(reduced.image, full.image)
    assert peak_signal_noise_ratio(full.image.pixels, reduced.image.pixels) > 40


def test_a_pipeline_is_lazy():
    for number in range(30):
        save(f"in/{number}.pgm")
    results = impro.Pipeline.parse("read in then write out/ --jobs 2").run()
    next(results)
    assert len(tree("out")) < 10
    results.close()
    assert tree("out") == ["0.pgm"]


def test_slow_steps_run_side_by_side(cli):
    for number in range(3):
        save(f"in/{number}.pgm")
    source = "import threading\nALL = threading.Barrier(3)\n"
    source += "def meet(i: Image) -> dict: return {'n': ALL.wait(20)}"
    rows = cli(f"read in then meet --jobs 3 --json {plugin('p.py', source)}").rows
    assert sorted(row["n"] for row in rows) == [0, 1, 2]


def test_huge_images_take_turns(monkeypatch):
    monkeypatch.setattr(memory, "available", lambda: 100 << 20)
    gate = memory.Gate()
    second = threading.Thread(target=gate.reserve, args=(1, 50 << 20))
    gate.reserve(0, 50 << 20)
    second.start(), second.join(0.1)
    assert second.is_alive()
    gate.release(0), second.join(20)
    assert not second.is_alive()
    with pytest.raises(impro.ImproError, match="do not fit in memory"):
        gate.reserve(1, 200 << 20)


def test_a_bitmap_stays_one_in_strips():
    bits = noise(900, 1001) > 99
    save("a.pbm", bits)
    in_strips("read a.pbm then write a.tif")
    assert tifffile.imread("a.tif").dtype == bool
    assert np.array_equal(tifffile.imread("a.tif"), bits)
