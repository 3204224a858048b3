"""A sample is the number that was measured."""

import struct
import zlib
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import tifffile
from scipy import ndimage

import impro
import impro_ops as ops
from kit import load, noise, photo, run, save, strips_of

RAMP = np.tile(np.arange(200, dtype=np.uint8), (10, 1))


def stats(cli, steps):
    return cli(f"read {steps} then stats --json").rows[0]


def test_an_imagej_table_is_for_display_and_is_written_back(cli):
    green = np.zeros((3, 256), np.uint16)
    green[1] = np.arange(256) * 256
    tifffile.imwrite("a.tif", RAMP, imagej=True, colormap=green)
    assert stats(cli, "a.tif")["mean"] == 99.5
    assert (
        "look-up table dropped" in cli("read a.tif then flip then write b.tif then write b.png").err
    )
    with tifffile.TiffFile("b.tif") as tiff:
        assert np.array_equal(tiff.asarray(), RAMP[:, ::-1])
        assert np.array_equal(tiff.pages.first.colormap, green)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
def test_an_inverted_table_inverts_no_sample(cli, dtype):
    array = np.array([[10, 200]], dtype)
    tifffile.imwrite(
        "a.tif", array, photometric="miniswhite", description="ImageJ=1.54f", metadata=None
    )
    row = stats(cli, "a.tif then flip then write b.tif")
    assert (row["min"], row["max"]) == (10, 200)
    with tifffile.TiffFile("b.tif") as tiff:
        assert (tiff.asarray().tolist(), tiff.pages.first.photometric) == ([[200, 10]], 0)


def test_a_scanners_min_is_white_reads_as_it_looks_and_is_stored_as_it_was(cli):
    tifffile.imwrite("a.tif", np.array([[10, 200]], np.uint8), photometric="miniswhite")
    assert stats(cli, "a.tif then flip then write b.tif")["max"] == 245
    assert tifffile.imread("b.tif").tolist() == [[200, 10]]
    assert load("b.tif").tolist() == [[55, 245]]


def test_imagejs_signed_samples_and_other_calibrations(cli):
    stored = np.array([[31768, 32768, 34768]], np.uint16)
    tifffile.imwrite(
        "a.tif", stored, description="ImageJ=1.54f\ncf=0\nc0=-32768.0\nc1=1.0", metadata=None
    )
    assert stats(cli, "a.tif then flip then write b.tif")["min"] == -1000
    assert impro.read("b.tif").pixels.tolist() == [[2000, 0, -1000]]
    tifffile.imwrite(
        "c.tif", stored, imagej=True, metadata={"cf": 0, "c0": 1, "c1": 0.5, "vunit": "K"}
    )
    cli("read c.tif then blur 1 then write d.tif")
    assert (
        "calibration of values no longer true" in cli("read c.tif then invert then write e.tif").err
    )
    assert "c1=0.5\nvunit=K" in tifffile.tiffcomment("d.tif").replace(
        "vunit=K\nc0=1\nc1=0.5", "c1=0.5\nvunit=K"
    )
    assert "c1" not in tifffile.tiffcomment("e.tif")


@pytest.mark.parametrize("suffix", ["png", "gif", "bmp", "tif"])
@pytest.mark.parametrize(
    ("steps", "move"),
    [
        ("resize 50% --filter nearest", lambda a: a[1::2, 1::2]),
        ("rotate 90 then crop 4x6 --at 1,2", lambda a: np.rot90(a, -1)[2:8, 1:5]),
        ("pad 2", lambda a: np.pad(a, 2)),
    ],
)
def test_a_palette_mask_keeps_its_indices_even_where_two_share_a_colour(cli, suffix, steps, move):
    palette = [0, 0, 0, 200, 0, 0, 0, 90, 0, 200, 0, 0]
    picture = PIL.Image.fromarray(classes := noise(10, 12, top=3))
    picture.putpalette(palette)
    picture.save(f"a.{suffix}", optimize=False)
    with strips_of(40):
        cli(f"read a.{suffix} then {steps} then write b.{suffix}")
    with PIL.Image.open(f"b.{suffix}") as written:
        assert (written.mode, written.getpalette()[:12]) == ("P", palette)
        assert np.array_equal(written, move(classes))


def three_objects(first, second, third, dtype):
    array = np.zeros((40, 40), dtype)
    array[5:20, 5:20], array[5:20, 20 if second != first else 22 : 35] = first, second
    array[30:35, 5:10] = third
    return array


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "int32", "int64", "float32"])
@pytest.mark.parametrize("values", [(1, 1, 1), (100, 100, 100), (1, 2, 3), (7, 90, 8)])
def test_values_decide_between_a_mask_and_labels(cli, dtype, values):
    np.save("a.npy", three_objects(*values, dtype))
    assert cli("read a.npy then regions --summary --json").rows[0]["objects"] == 3


def test_a_palette_of_labels_is_measured_by_its_indices(cli):
    picture = PIL.Image.fromarray(three_objects(1, 2, 3, "uint8"))
    picture.putpalette([9, 9, 9, 255, 0, 0, 0, 255, 0, 255, 0, 0])
    picture.save("a.png")
    assert [row["label"] for row in cli("read a.png then regions --json").rows] == [1, 2, 3]


def test_a_mask_with_soft_edges_is_not_taken_for_labels(cli):
    y, x = np.mgrid[:300, :300]
    save("a.png", np.clip((120 - np.hypot(x - 150, y - 150)) * 255, 0, 255).astype(np.uint8))
    assert "put `threshold` first" in cli("read a.png then regions", status=1).err


def test_each_channel_and_each_image_has_its_own_intensity(cli):
    bands = np.zeros((2, 20, 20), np.uint16)
    bands[:, 3:9, 3:9] = [[[100]], [[900]]]
    tifffile.imwrite("a.tif", bands, imagej=True, metadata={"axes": "CYX"})
    tifffile.imwrite(
        "b.ome.tif", bands, metadata={"axes": "CYX", "Channel": {"Name": ["DAPI", "GFP"]}}
    )
    steps = "keep raw then channel 0 then keep one then threshold 50 then regions --intensity"
    (row,) = cli(f"read a.tif then {steps} raw then where mean_1 above 5 --json").rows
    assert (row["mean_0"], row["mean_1"], "mean" in row) == (100, 900, False)
    (row,) = cli(f"read b.ome.tif then {steps} one --intensity raw --intensity one --json").rows
    assert [row[name] for name in ("mean", "mean_DAPI", "mean_GFP", "mean_3")] == [
        100,
        100,
        900,
        100,
    ]


def test_three_axes_that_may_be_frames_or_bands(cli):
    np.save("a.npy", array := noise(10, 32, 48))
    errors = cli("read a.npy then info", status=1).err
    assert "`read --axes frames`" in errors
    assert "--axes bands" in errors
    assert np.array_equal(list(impro.read_all("a.npy", axes="frames")), array)
    assert np.array_equal(impro.read("a.npy", axes="bands"), array)


@pytest.mark.parametrize("odd", [np.nan, np.inf])
@pytest.mark.parametrize(
    ("step", "reach"),
    [
        ("threshold adaptive --offset 0", 15),
        ("threshold adaptive", 15),
        ("convolve " + ";".join(["1,1,1,1,1,1,1,1,1,1,1,1,1"] * 13) + " --normalize", 6),
        ("bilateral 2 --contrast 0.1", 4),
        ("median 7", 3),
        ("median 17", 8),
        ("erode 5", 2),
        ("blur 2", 8),
        ("rotate 0.01 --keep-size", 4),
        ("lowpass 0.1", 25),
        ("highpass 0.1", 25),
        ("fft then ifft", 0),
    ],
    ids=lambda value: str(value)[:12],
)
def test_nan_reaches_no_farther_than_the_step(odd, step, reach):
    clean = noise(120, 120, dtype="float32")
    spoilt, is_far = clean.copy(), np.ones(clean.shape, bool)
    spoilt[60, 60], is_far[60 - reach : 61 + reach, 60 - reach : 61 + reach] = odd, False
    expected, result = (impro.Pipeline.parse(step)(array).pixels for array in (clean, spoilt))
    assert np.allclose(result[is_far], expected[is_far], atol=1e-3)
    assert "pass" not in step or np.argwhere(~np.isfinite(result)).tolist() == [[60, 60]]


def test_nan_spoils_no_spectrum_and_no_resize_and_no_mean():
    clean = noise(200, 200, dtype="float32")
    spoilt = clean.copy()
    spoilt[60, 60] = np.nan
    assert np.abs(ops.spectrum(spoilt).pixels - ops.spectrum(clean).pixels).mean() < 0.01
    assert np.isnan(ops.resize(spoilt, "30%").pixels).sum() <= 9
    assert np.allclose(ops.mean([spoilt, clean]), clean)


@pytest.mark.parametrize("is_tall", [True, False])
def test_opencvs_limits_are_not_ours(is_tall):
    ring = np.pad(np.pad(np.zeros((1, 1), bool), 1, constant_values=True), 1)
    mask = np.tile(ring, (14000, 1) if is_tall else (1, 14000))
    assert np.array_equal(ops.fill_holes(mask).pixels > 0, ndimage.binary_fill_holes(mask))
    assert np.allclose(ops.distance(~mask), ndimage.distance_transform_edt(~mask))
    moved = ops.warp(mask * np.uint8(9), "1,0,1;0,1,1", filter="nearest")
    assert np.array_equal(moved, ndimage.shift(mask * 9, (1, 1), order=0))


@pytest.mark.parametrize(
    ("dtype", "size"), [("uint16", 15), ("float32", 21), ("int32", 6), ("uint16", 7)]
)
def test_a_median_of_any_size(dtype, size):
    for array in (noise(50, 60, dtype=dtype), (photo(channels=1) * 200.0).astype(dtype)):
        assert np.array_equal(ops.median(array, size), ndimage.median_filter(array, size))


@pytest.mark.parametrize("bits", [8, 16])
def test_half_clear_over_opaque_is_opaque(bits):
    white = 2**bits - 1

    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    def pixel(*samples):
        return zlib.compress(b"\0" + np.array(samples, f">u{bits // 8}").tobytes())

    Path("a.png").write_bytes(
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBB3x", 1, 1, bits, 6))
        + chunk(b"acTL", struct.pack(">II", 2, 0))
        + chunk(b"fcTL", struct.pack(">5I2H2B", 0, 1, 1, 0, 0, 1, 10, 0, 0))
        + chunk(b"IDAT", pixel(white, 0, 0, white))
        + chunk(b"fcTL", struct.pack(">5I2H2B", 1, 1, 1, 0, 0, 1, 10, 0, 1))
        + chunk(b"fdAT", struct.pack(">I", 2) + pixel(0, 0, white, white // 5))
        + chunk(b"IEND", b"")
    )
    second = impro.read("a.png", frame=1)
    assert second.pixels.tolist() == [[[white // 5 * 4, 0, white // 5, white]]]


def test_each_axis_has_its_own_unit(cli):
    told = {"PhysicalSizeX": 500, "PhysicalSizeXUnit": "nm", "PhysicalSizeY": 0.25}
    tifffile.imwrite("a.ome.tif", noise(8, 8), metadata=told)
    cli("read a.ome.tif then resize 50% then write b.ome.tif")
    pixels = tifffile.xml2dict(tifffile.tiffcomment("b.ome.tif"))["OME"]["Image"]["Pixels"]
    sizes = [pixels[f"PhysicalSize{key}"] for key in ("X", "XUnit", "Y", "YUnit")]
    assert sizes == [1000, "nm", 0.5, "\N{MICRO SIGN}m"]
    tifffile.imwrite(
        "c.tif", noise(8, 8), imagej=True, resolution=(2, 2), metadata={"unit": "um", "yunit": "nm"}
    )
    assert run("read c.tif")[0].image.metadata.resolution == pytest.approx((2, 2000, "um"))


@pytest.mark.parametrize("step", ["normalize", "levels 0 1"])
def test_stretching_gives_nan_no_value(cli, step):
    np.save("a.npy", np.array([[0, np.nan, 1]], np.float32))
    assert "NaN" in cli(f"read a.npy then {step} then write b.npy then write b.png").err
    assert np.array_equal(np.load("b.npy"), np.load("a.npy"), equal_nan=True)


def test_whole_numbers_that_floats_would_round_are_refused(cli):
    np.save("a.npy", np.array([[2**60 + 1, 2]]))
    assert "too large" in cli("read a.npy then add 1 then write b.npy", 1).err


@pytest.mark.parametrize("step", ["depth plain", "standardize"])
def test_plain_numbers_show_no_hidden_colour(cli, step):
    array = np.full((8, 8, 4), (0, 255, 0, 0), np.uint8)
    array[2:6, 2:6] = 200, 0, 0, 255
    impro.write(impro.Image(array), "a.png")
    assert "alpha" in cli(f"read a.png then {step} then write b.npy").err
    assert not np.load("b.npy")[0].any()
