"""Camera raw files of known light, whose right samples follow from sRGB's formula."""

import io
import struct
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile

import impro
from kit import apart, noise, photo

MOSAIC, LINEAR = 32803, 34892
BAYER = np.array([[0, 1], [1, 2]])
X_TRANS = np.array(
    [[int(n) for n in row] for row in ["110112", "112110", "201021", "112110", "110112", "021201"]]
)
XYZ_TO_SRGB = (3.2406, -1.5372, -0.4986, -0.9689, 1.8758, 0.0415, 0.0557, -0.204, 1.057)
SCALE, CROP_ORIGIN, CROP_SIZE, NEUTRAL, EXPOSURE = 50718, 50719, 50720, 50728, 50730
ACTIVE_AREA, OPCODES, USER_CROP = 50829, 51009, 51125


def fractions(tag, *numbers):
    parts = [part for number in numbers for part in (round(number * 10000), 10000)]
    return tag, "2i" if min(numbers) < 0 else "2I", len(numbers), parts


def longs(tag, *numbers):
    return tag, "I", len(numbers), numbers


def mosaic(light, pattern):
    rows, columns = np.indices(light.shape[:2])
    return light[rows, columns, pattern[rows % len(pattern), columns % len(pattern)]]


def dng(light, *tags, pattern=BAYER, neutral=(1, 1, 1), dtype="uint16", **options):
    """Write a.dng, from a camera that sees in sRGB's primaries."""
    tags = [(50706, "B", 4, (1, 4, 0, 0)), (271, "s", 0, "X"), (272, "s", 0, "Y"), *tags]
    if light.ndim == 3:
        tags += [fractions(50721, *XYZ_TO_SRGB), (50778, "H", 1, 21)]
        tags += [fractions(NEUTRAL, *neutral)] if neutral else []
    if pattern is not None:
        light = mosaic(light, pattern)
        tags += [(33421, "H", 2, pattern.shape), (33422, "B", pattern.size, bytes(pattern.flat))]
    samples = ((light * 65535).round() if dtype == "uint16" else light).astype(dtype)
    photometric = LINEAR if pattern is None else MOSAIC
    if light.ndim == 2 and pattern is None:
        photometric = 1
    tifffile.imwrite(
        "a.dng", samples, photometric=photometric, extratags=tags, metadata=None, **options
    )
    if photometric == 1:  # tifffile would want three samples
        overwrite("PhotometricInterpretation", LINEAR)
    return Path("a.dng").read_bytes()


def overwrite(tag, value):
    with tifffile.TiffFile("a.dng", mode="r+") as file:
        file.pages.first.tags[tag].overwrite(value)


def flat(*light, size=(48, 72)):
    return np.full((*size, 3), light, float)


def srgb(light):
    light = np.clip(light, 0, 1)
    return 255 * np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def shown(name="a.dng"):
    return impro.read(name).pixels / 257


def scene():
    return (photo(96, 120) / 255) ** 2


@pytest.mark.parametrize(("light", "level"), [(0.02, 39), (0.05, 63), (0.18, 118), (0.8, 231)])
def test_light_gets_the_srgb_curve_however_dark_the_rest_is(light, level):
    dng(flat(light))
    assert shown()[24, 36] == pytest.approx([level] * 3, abs=0.6)


@pytest.mark.parametrize("pattern", [BAYER, X_TRANS, None])
def test_the_cameras_white_balance_on_each_kind_of_sensor(pattern):
    dng(
        flat(0.4, 0.2, 0.1, size=(540, 540)) * (0.5, 1, 0.8), pattern=pattern, neutral=(0.5, 1, 0.8)
    )
    assert shown()[24, 36] == pytest.approx(srgb([0.4, 0.2, 0.1]), abs=1)


def test_without_a_white_balance_a_red_wall_stays_red():
    dng(flat(0.4, 0.2, 0.1), neutral=None)
    assert shown()[24, 36] == pytest.approx(srgb([0.4, 0.2, 0.1]), abs=1)


def test_a_monochrome_camera_gives_grey():
    dng(light := scene()[..., 0], pattern=None)
    assert impro.read("a.dng").layout == "gray"
    assert np.squeeze(shown()) == pytest.approx(srgb(light), abs=1)


@pytest.mark.parametrize("stops", [-1, 2.5])
def test_the_baseline_exposure_counts(stops):
    dng(flat(0.18 / 2**stops), fractions(EXPOSURE, stops))
    assert shown()[24, 36] == pytest.approx([118] * 3, abs=0.6)


@pytest.mark.parametrize("brightest", [0.5, 6])
def test_floats_do_not_depend_on_the_brightest(brightest):
    light = flat(0.18)
    light[:4] = brightest
    dng(light, pattern=None, dtype="float32")
    assert shown()[24, 36] == pytest.approx([118] * 3, abs=0.6)


@pytest.mark.parametrize(
    ("tags", "rows", "columns"),
    [
        ([longs(CROP_ORIGIN, 8, 4), longs(CROP_SIZE, 100, 80)], (4, 84), (8, 108)),
        ([fractions(CROP_ORIGIN, 21, 17), fractions(CROP_SIZE, 99, 79)], (17, 96), (21, 120)),
        ([longs(CROP_SIZE, 60, 50)], (0, 50), (0, 60)),
        (
            [
                longs(ACTIVE_AREA, 6, 10, 90, 110),
                longs(CROP_ORIGIN, 3, 5),
                longs(CROP_SIZE, 90, 70),
            ],
            (11, 81),
            (13, 103),
        ),
        ([fractions(USER_CROP, 0.25, 0.1, 0.75, 0.9)], (24, 72), (12, 108)),
    ],
)
@pytest.mark.parametrize("pattern", [BAYER, None])
def test_the_default_crop_counts(cli, pattern, tags, rows, columns):
    dng(light := scene(), *tags, pattern=pattern)
    expected = srgb(light[slice(*rows), slice(*columns)])
    assert shown().shape == expected.shape and np.abs(shown() - expected).mean() < 2
    expect_same_when_shrunk(cli)


def expect_same_when_shrunk(cli):
    """Straight after `read`, a resize gets a picture that was developed at half its size."""
    cli("read a.dng then write whole.tif then resize 12x12 --fit stretch then write slow.tif")
    cli("read a.dng then resize 12x12 --fit stretch then write quick.tif")
    assert apart(impro.read("quick.tif"), impro.read("slow.tif")) < 0.015  # red lies beside blue


@pytest.mark.parametrize(("orientation", "quarters"), [(3, 2), (6, 3), (8, 1)])
def test_the_crop_comes_before_the_turn(cli, orientation, quarters):
    tags = longs(CROP_ORIGIN, 3, 21), longs(CROP_SIZE, 99, 69), (274, "H", 1, orientation)
    dng(light := scene(), *tags, pattern=None)
    assert shown() == pytest.approx(np.rot90(srgb(light[21:90, 3:102]), quarters), abs=1)
    expect_same_when_shrunk(cli)


@pytest.mark.parametrize(("scale", "shape"), [((2, 1), (70, 200, 3)), ((1, 2), (140, 100, 3))])
def test_pixels_are_made_square_and_cropped(scale, shape):
    light = flat(0, size=(96, 120))
    light[20:90, 2:102] = 0.18
    tags = fractions(SCALE, *scale), longs(CROP_ORIGIN, 2, 20), longs(CROP_SIZE, 100, 70)
    dng(light, *tags, pattern=None)
    assert shown() == pytest.approx(np.full(shape, 118), abs=0.6)


def test_a_phones_gain_maps_even_out_the_lens():
    gains = np.array([[1, 1, 1], [2, 1.5, 1.5], [3, 2, 2], [1, 1, 1]])[:3].T  # by colour and place
    across = (np.arange(72) + 0.5) / 72
    falloff = np.stack([np.interp(across, (0, 0.5, 1), row) for row in gains], axis=-1)
    opcodes = (4).to_bytes(4)
    for (y, x), color in np.ndenumerate(BAYER):
        body = struct.pack(">10I4dI", y, x, 48, 72, 0, 1, 2, 2, 2, 3, 1, 0.5, 0, 0, 1)
        body += np.tile(gains[color], 2).astype(">f4").tobytes()
        opcodes += struct.pack(">4I", 9, 0x01030000, 1, len(body)) + body
    black = 4096 / 65535
    light = black + (1 - black) * flat(0.18) / falloff
    dng(light, (OPCODES, 7, len(opcodes), opcodes), longs(50714, 4096))
    assert shown() == pytest.approx(flat(118), abs=1)


def test_jpeg_xl_is_refused_by_name(cli):
    dng(scene())
    overwrite("Compression", 52546)
    assert "JPEG XL" in cli("read a.dng then stats", 1).err


def nef(samples, model="NIKON D850"):
    tags = [(271, "s", 0, "NIKON CORPORATION"), (272, "s", 0, model)]
    tags += [(33421, "H", 2, BAYER.shape), (33422, "B", 4, bytes(BAYER.flat))]
    file = io.BytesIO()
    tifffile.imwrite(file, samples, photometric=MOSAIC, extratags=tags, metadata=None)
    return file.getvalue()


def test_a_highlight_where_the_sensor_clips_is_white():
    Path("a.nef").write_bytes(nef(np.full((400, 600), 62000, np.uint16)))
    assert shown("a.nef").min() > 254


def test_a_raw_that_states_more_data_than_it_has(cli):
    Path("a.nef").write_bytes(nef(np.zeros((400, 600), np.uint16))[:-100])
    assert "truncated" in cli("read a.nef then info", 1).err


def test_a_film_scan_is_refused_by_name(cli):
    Path("a.nef").write_bytes(nef(np.zeros((40, 60), np.uint16), "Nikon COOLSCAN IV ED"))
    assert "film scanner" in cli("read a.nef then stats", 1).err


def rw2():
    """Panasonic's header, and a flat picture in its coding of 14 pixels to 16 bytes."""
    numbers = {2: 560, 3: 408, 4: 4, 5: 8, 6: 400, 7: 548, 9: 1, 0x2D: 4}
    entries = [struct.pack("<HHI4s", 1, 7, 4, b"0310")]
    entries += [struct.pack("<HHII", tag, 3, 1, value) for tag, value in numbers.items()]
    entries += [struct.pack("<HHII", 271, 2, 10, 256), struct.pack("<HHII", 272, 2, 8, 272)]
    entries += [struct.pack("<HHII", 280, 4, 1, 512)]
    header = b"IIU\0" + struct.pack("<IH", 8, len(entries)) + b"".join(entries)
    header = (header.ljust(256, b"\0") + b"Panasonic".ljust(16, b"\0") + b"DMC-G1").ljust(
        512, b"\0"
    )
    block = int("00000001" + "0000" + "01000000" + "0000" + "0" * 104, 2).to_bytes(16, "little")
    return header + block * (16 * 1024)


def test_a_cameras_own_crop_counts():
    Path("a.rw2").write_bytes(rw2())
    assert impro.read("a.rw2").size == (540, 396)


def lossless_dng():
    samples = (mosaic(scene(), BAYER) * 60000).astype(np.uint16) + noise(96, 120, top=99)
    tiles = [imagecodecs.ljpeg_encode(np.ascontiguousarray(part)) for part in np.split(samples, 3)]
    data = dng(scene(), rowsperstrip=32)
    start = len(data) - samples.nbytes
    Path("a.dng").write_bytes(data[:start] + b"".join(tiles))
    overwrite("Compression", 7)
    overwrite("StripOffsets", (start + np.cumsum([0, *map(len, tiles[:-1])])).tolist())
    overwrite("StripByteCounts", list(map(len, tiles)))
    return Path("a.dng").read_bytes()


@pytest.mark.parametrize(
    ("name", "make"), [("a.dng", lambda: dng(scene())), ("a.dng", lossless_dng), ("a.rw2", rw2)]
)
@pytest.mark.parametrize("share", [0.5, 0.9, 0.97])
def test_truncation_is_refused(cli, name, make, share):
    Path(name).write_bytes(data := make())
    cli(f"read {name} then stats")
    Path(name).write_bytes(data[: int(len(data) * share)])
    assert "truncated" in cli(f"read {name} then resize 10% then write a.png", 1).err


def test_a_hole_in_a_lossy_dng_is_refused(cli):
    pixels = noise(96, 120, 3)
    start = len(dng(pixels, pattern=None, dtype="uint8")) - pixels.nbytes
    tile = imagecodecs.jpeg8_encode(pixels, level=50)
    Path("a.dng").write_bytes(Path("a.dng").read_bytes()[:start] + tile)
    overwrite("Compression", 34892)
    overwrite("StripByteCounts", len(tile))
    cli("read a.dng then stats")
    data = Path("a.dng").read_bytes()
    Path("a.dng").write_bytes(data[:-2000] + bytes(400) + data[-1600:])
    assert "damaged" in cli("read a.dng then resize 10% then write a.png", 1).err


def test_a_zeroed_half_of_a_compressed_dng_is_refused(cli):
    data = lossless_dng()
    Path("a.dng").write_bytes(data[: len(data) // 2].ljust(len(data), b"\0"))
    assert "damaged" in cli("read a.dng then resize 10% then write a.png", 1).err
