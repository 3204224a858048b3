"""A header that promises more than its file holds is refused, and a flat picture is not."""

import io
import re
import struct
import tracemalloc
import zlib
from pathlib import Path

import numpy as np
import PIL.Image
import pydicom
import pytest
import tifffile
from pydicom import uid
from pylibCZIrw import czi

import impro
from impro import Size
from impro_formats.jp2 import packets
from kit import dicom, noise, photo, save

SIDE = 16000


def coded(format, frames=1, pixels=None, **options):
    """Noise, so that the file is too long for its length alone to give a lie away."""
    pixels = noise(400, 400) if pixels is None else pixels
    first, *rest = (PIL.Image.fromarray(np.roll(pixels, n)) for n in range(frames))
    if rest:
        options |= {"save_all": True, "append_images": rest}
    first.save(file := io.BytesIO(), format, **options)
    return bytearray(file.getvalue())


def patched(data, *edits):
    """Each edit is some bytes to find, a distance from them, a format and its values."""
    for mark, distance, form, *values in edits:
        struct.pack_into(form, data, data.index(mark) + distance, *values)
    return data


def png(kind, form, *values):
    data = patched(coded("PNG", 2), (kind, 4, form, *values))
    start = data.index(kind)
    end = start + 4 + int.from_bytes(data[start - 4 : start])
    struct.pack_into(">I", data, end, zlib.crc32(data[start:end]))
    return data


def jp2(tile, **options):
    sizes = (b"\xff\x51", 6, ">II", SIDE, SIDE), (b"\xff\x51", 22, ">II", tile, tile)
    return patched(coded("JPEG2000", **options), (b"ihdr", 4, ">II", SIDE, SIDE), *sizes)


def tiff(side, mode, compression):
    PIL.Image.fromarray(photo(100, 100)).convert(mode).save("a.tif", compression=compression)
    with tifffile.TiffFile("a.tif", mode="r+b") as file:
        for name in ("ImageWidth", "ImageLength", "RowsPerStrip"):
            file.pages.first.tags[name].overwrite(side)
    return Path("a.tif").read_bytes()


def zeiss(compression):
    with czi.create_czi("a.czi", compression_options=compression) as file:
        file.write(noise(50, 50, 1))
    stated = rb"(?s)([XY]\0{7})\x32\0\0\0(.{4})\x32\0\0\0"
    side = SIDE.to_bytes(4, "little")
    return re.sub(stated, lambda m: m[1] + side + m[2] + side, Path("a.czi").read_bytes())


def scan(syntax):
    dicom("a.dcm", noise(1, 50, 50), syntax)
    header = pydicom.dcmread("a.dcm")
    header.Rows = header.Columns = SIDE
    header.save_as("a.dcm")
    return Path("a.dcm").read_bytes()


LIES = {
    "screen.gif": lambda: patched(coded("GIF"), (b"GIF", 6, "<HH", SIDE, SIDE)),
    "canvas.png": lambda: png(b"IHDR", ">II", 500, 500),
    "count.png": lambda: png(b"acTL", ">I", 3),
    "canvas.webp": lambda: patched(coded("WEBP", 2), (b"VP8X", 12, "<HxH", SIDE, SIDE)),
    "still.avif": lambda: patched(coded("AVIF", speed=10), (b"ispe", 8, ">II", SIDE, SIDE)),
    "film.avif": lambda: patched(coded("AVIF", 2, speed=10), (b"tkhd", 92, ">H2xH", SIDE, SIDE)),
    "passes.jpg": lambda: patched(
        coded("JPEG", progressive=True), (b"\xff\xc2", 5, ">HH", 4000, 4000)
    ),
    "tiles.jp2": lambda: jp2(400),
    "tile.jp2": lambda: jp2(SIDE),
    "precincts.jp2": lambda: jp2(SIDE, pixels=noise(64, 64), precinct_size=(128, 128)),
    "fax.tif": lambda: tiff(500, "1", "group3"),
    "ycbcr.tif": lambda: tiff(500, "YCbCr", "tiff_adobe_deflate"),
    "raw.czi": lambda: zeiss(None),
    "zstd.czi": lambda: zeiss("zstd1:"),
    "runs.dcm": lambda: scan(uid.RLELossless),
    "deflated.dcm": lambda: scan(uid.DeflatedExplicitVRLittleEndian),
}


def peak_of(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", LIES)
def test_a_lie_is_refused_by_name_in_little_memory(cli, name):
    Path(name).write_bytes(LIES[name]())
    errors = cli(f"read {name} then stats", status=1).err
    assert re.match(f"error: {name}: .*the header promises", errors)
    assert peak_of(lambda: cli(f"read {name} then stats", status=1)) < 8e6


@pytest.mark.parametrize("key", ["uiHeight", "uiCount"])
def test_an_nd2_is_not_padded_with_black(cli, more, key):
    data = bytearray((more / "pims_nd2/cluster.nd2").read_bytes())
    for found in re.finditer(f"{key}\0".encode("utf-16le"), data):
        if key == "uiHeight" or data[found.end()] == 10:  # the number of slices
            struct.pack_into("<I", data, found.end(), 3000)
    Path("a.nd2").write_bytes(data)
    assert "the header promises" in cli("read a.nd2 then stats", status=1).err


def test_ome_that_promises_millions_of_planes_gives_its_pages_in_little_memory():
    tifffile.imwrite("a.tif", frames := noise(5, 8, 8), ome=True, metadata={"axes": "ZYX"})
    tifffile.tiffcomment("a.tif", tifffile.tiffcomment("a.tif").replace('Z="5"', 'Z="9000000"'))
    assert np.array_equal(list(impro.read_all("a.tif")), frames)
    assert peak_of(lambda: list(impro.read_all("a.tif"))) < 8e6


@pytest.mark.parametrize(
    ("format", "options"),
    [("GIF", {}), ("JPEG2000", {}), ("JPEG", {"progressive": True}), ("AVIF", {"speed": 10})],
)
def test_a_large_flat_picture_is_read(format, options):
    Path("a").write_bytes(coded(format, pixels=np.full((2100, 2100), 200, np.uint8), **options))
    assert np.all(impro.read("a").pixels == 200)


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_a_sparse_tiff_is_read(compression):
    tiles = iter([first := noise(16, 16), *[None] * 9999])
    tifffile.imwrite(
        "a.tif", tiles, shape=(1600, 1600), dtype="u1", tile=(16, 16), compression=compression
    )
    assert np.array_equal(impro.read("a.tif"), np.pad(first, (0, 1584)))


def test_a_small_gif_may_leave_most_of_its_screen_empty():
    Path("a.gif").write_bytes(patched(coded("GIF"), (b"GIF", 6, "<HH", 1000, 1000)))
    assert impro.read("a.gif").size == (1000, 1000)


@pytest.mark.parametrize("order", ["LRCP", "RLCP", "RPCL", "PCRL", "CPRL"])
@pytest.mark.parametrize("options", ["", "-r 400,60,9 -b 16,32", "-n 1 -r 90"])
def test_the_packets_of_jpeg_2000_add_up_at_their_own_size_only(program, order, options):
    save("a.ppm", photo(201, 333))
    program(f"opj_compress -i a.ppm -o a.j2k -p {order} {options}")
    data = Path("a.j2k").read_bytes()
    tile, coding = data[data.index(b"\xff\x93") + 2 : -2], data[data.index(b"\xff\x52") + 4 :]
    assert packets.add_up(tile, Size(333, 201), 3, coding)
    assert not packets.add_up(tile, Size(SIDE, SIDE), 3, coding)
