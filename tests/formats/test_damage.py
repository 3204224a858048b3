"""Damaged files, lying headers and the pixel limit."""

import io
import re
import struct
import subprocess
import tracemalloc
import zlib
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st

import impro
import impro_hips
import impro_netpbm
from kit import load, noise, pgm, photo, save

FORMATS = ["png", "jpg", "tif", "webp", "gif", "bmp", "npy", "hips", "ppm", "pam", "pfm"]


def written(suffix, array=None):
    (path,) = impro.write(impro.Image(photo() if array is None else array), f"a.{suffix}")
    return path


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("share", [0.02, 0.5, 0.95])
def test_a_truncated_file_fails_by_name(cli, suffix, share):
    path = written(suffix)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    errors = cli(f"read {path} then info", status=1).err
    assert errors.startswith(f"error: {path}: ")
    assert errors.count("\n") == 1


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_that_was_cut_and_closed_again_has_no_grey_tail(progressive):
    save("a.jpg", photo(200, 200), progressive=progressive)
    assert impro.read("a.jpg").width == 200
    whole = Path("a.jpg").read_bytes()
    Path("cut.jpg").write_bytes(whole[: len(whole) // 2] + b"\xff\xd9")
    with pytest.raises(impro.ImproError, match="truncated"):
        impro.read("cut.jpg")
    save("grey.jpg", np.full((40, 40, 3), 128, np.uint8))
    assert np.all(impro.read("grey.jpg").pixels == 128)


JPEG_CODINGS = [
    *("", "-optimize", "-restart 1", "-grayscale", "-sample 1x1", "-progressive"),
    *("-progressive -restart 1", "-progressive -grayscale", "-progressive -sample 2x1"),
]


@pytest.mark.parametrize("coding", JPEG_CODINGS)
@pytest.mark.parametrize("steps", ["stats", "resize 20x then stats"])
def test_zeros_in_a_jpeg_are_refused_where_libjpeg_objects(cli, program, coding, steps):
    save("a.ppm", photo(200, 200) // 2 + noise(200, 200, 3, top=60))
    whole, refused = program(f"cjpeg -quality 95 {coding} a.ppm"), 0
    for start in range(2000, len(whole) - 2000, len(whole) // 7):
        Path("a.jpg").write_bytes(whole[:start] + bytes(512) + whole[start + 512 :])
        if subprocess.run(["djpeg", "a.jpg"], capture_output=True).stderr:
            assert re.search("damaged|truncated", cli(f"read a.jpg then {steps}", 1).err)
            refused += 1
    assert refused > 3


@pytest.mark.parametrize("coding", [*JPEG_CODINGS, "-rgb", "-sample 1x2", "-sample 3x1"])
@pytest.mark.parametrize("padding", [0, 700])
def test_zeros_that_are_a_flat_area_or_padding_are_no_damage(program, caplog, coding, padding):
    page = np.full((700, 700, 3), 255, np.uint8)
    page[-48:, :64] = photo()
    save("a.ppm", page)
    whole = program(f"cjpeg -optimize {coding} a.ppm")
    assert bytes(64) in whole or "restart" in coding
    Path("whole.jpg").write_bytes(whole)
    program("djpeg -outfile expected.pnm whole.jpg")
    Path("a.jpg").write_bytes(whole[:-2] + bytes(padding) + whole[-2:])
    assert np.array_equal(impro.read("a.jpg"), load("expected.pnm"))
    assert not caplog.records


@pytest.mark.parametrize("kind", ["pages", "imagej", "ome", "gif"])
def test_a_cut_anywhere_never_just_loses_frames(kind):
    frames = noise(5, 8, 8)
    if kind == "gif":
        first, *rest = map(PIL.Image.fromarray, frames)
        first.save("whole", "GIF", save_all=True, append_images=rest)
    elif kind == "pages":
        with tifffile.TiffWriter("whole") as tiff:
            [tiff.write(frame, metadata=None) for frame in frames]
    else:
        tifffile.imwrite("whole", frames, metadata={"axes": "ZYX"}, **{kind: True})
    whole = Path("whole").read_bytes()
    for length in range(9, len(whole), 23):
        Path("cut").write_bytes(whole[:length])
        try:
            read = list(impro.read_all("cut"))
        except impro.ImproError:
            continue
        assert np.array_equal(read, frames), length


@pytest.mark.parametrize("suffix", FORMATS)
def test_max_pixels(cli, suffix):
    path = written(suffix)
    assert "--max-pixels" in cli(f"read {path} then info --max-pixels 3071", status=1).err
    cli(f"read {path} then info --max-pixels 3072")


def inflated(suffix, side):
    """A small file whose header claims side x side pixels."""
    data = bytearray(written(suffix).read_bytes())
    if suffix == "png":
        data[16:24] = struct.pack(">II", side, side)
        data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    elif suffix == "jpg":
        struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, side, side)
    elif suffix == "gif":
        struct.pack_into("<HH", data, 6, side, side)
    elif suffix == "bmp":
        struct.pack_into("<II", data, 18, side, side)
    elif suffix == "webp":
        save("lossy.webp", photo())
        data = bytearray(Path("lossy.webp").read_bytes())
        struct.pack_into("<HH", data, 26, 16383, 16383)
    elif suffix == "tif":
        with tifffile.TiffFile("a.tif", mode="r+b") as tiff:
            for name in ("ImageWidth", "ImageLength", "RowsPerStrip"):
                tiff.pages.first.tags[name].overwrite(side)
        data = Path("a.tif").read_bytes()
    else:
        data = data[:120].replace(b"48", b"%d" % side).replace(b"64", b"%d" % side) + data[120:]
    return bytes(data)


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_header_that_promises_too_much_is_refused_before_allocating(suffix):
    Path(f"b.{suffix}").write_bytes(inflated(suffix, 30000))
    tracemalloc.start()
    with pytest.raises(impro.ImproError, match="the header promises"):
        impro.read(f"b.{suffix}")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_200_megapixels_open_without_a_warning(cli, suffix):
    save(f"a.{suffix}", np.zeros((10000, 20000), np.uint8), compress_level=1)
    done = cli(f"read a.{suffix} then info --json")
    assert (done.rows[0]["width"], done.err) == (20000, "")
    cli(f"read a.{suffix} then resize 1% then write b.png")
    assert load("b.png").shape == (100, 200)


SEEDS = [
    b"HIPS\nme\nseq\n2\n\n2\n2\n2\n2\n0\n0\n1\n1\n2\nh\n1\n\n3\n"
    b"depth i 1 2\nx f 2 0\ncmap b 3 8\n12\n" + bytes(range(28)),
    b"HIPS\n\n\n1\n\n1\n2\n1\n2\n0\n0\n3\n1\n2\nh\n1\n\n1\nimpro_maxval c 2 0\n4\n9\0\0\0"
    + bytes(8),
    b"me\n\n1\n\n2\n9\n1\n1\n0\nh|\\\ni\nd\n.\nabcd",
    b"\n\n1\n\n2\n2\n8\n0\n5\n \n.\n1 2.5\n3 4\n",
    pgm(noise(2, 3, dtype="uint16", top=300), 300) * 2,
    b"P1 2 2 #c\n0110 P3 1 1 9 1 2 3 P4 9 1 ab",
    b"P7\nWIDTH 1\nHEIGHT 2\nDEPTH 2\nMAXVAL 255\nTUPLTYPE GRAYSCALE_ALPHA\nENDHDR\nabcd",
    b"Pf\r\n1 2\r\n-1.0\r\n" + bytes(8),
]
PIECES = st.binary(max_size=3) | st.sampled_from(
    [b"0", b"-1", b"\n", b" ", b"9" * 12, b"nan", b"1e99", b"35", b"5"]
)


@settings(max_examples=1500)
@given(
    st.sampled_from(SEEDS),
    st.lists(st.tuples(st.integers(0, 110), st.integers(0, 3), PIECES), max_size=3),
)
def test_damaged_bytes_give_an_image_or_an_impro_error(seed, edits):
    data = seed
    for place, length, piece in edits:
        data = data[: place % len(seed)] + piece + data[place % len(seed) + length :]
    codec = impro_netpbm.impro_codecs()[0] if seed[0] == ord("P") else impro_hips.HIPS
    options = {option.name: option.default for option in codec.read_options}
    try:  # the codec itself, without the core's net for unexpected errors
        images = list(codec.read(io.BytesIO(data), impro.ReadRequest("a", len(data)), **options))
    except impro.ImproError:
        assert edits
    else:
        assert all(image.pixels.size for image in images)
