"""In place, all that a file held is kept, or the file is refused and left as it was."""

import struct
from pathlib import Path

import imagecodecs
import numpy as np
import OpenEXR
import PIL.Image
import pytest
import tifffile

import impro
from kit import noise, photo, save

ENDS = [
    "png",
    "jpg",
    "tif",
    "webp",
    "gif",
    "bmp",
    "npy",
    "hips",
    "ppm",
    "pam",
    "pfm",
    "avif",
    "jxl",
    "jp2",
    "j2k",
    "exr",
]


@pytest.fixture
def refused(cli):
    """Require that a step cannot be done in place, for fear of losing something."""

    def check(name, what, step="flip"):
        before = Path(name).read_bytes()
        errors = cli(f"read {name} then {step} then write {name} --overwrite", status=1).err
        assert what in errors.partition("would lose its")[2]
        assert Path(name).read_bytes() == before

    return check


def append(name, data):
    with open(name, "ab") as file:
        file.write(data)


def box(kind, content):
    return (8 + len(content)).to_bytes(4) + kind + content


@pytest.mark.parametrize("end", ENDS)
def test_appended_data_but_not_padding(cli, refused, end):
    impro.write(impro.Image(photo()), name := f"a.{end}")
    append(name, bytes(3))
    cli(f"read {name} then flip then write {name} --overwrite")
    append(name, bytes(5000) + b"PK\3\4 an archive that someone put here")
    refused(name, "appended data")


def test_data_after_an_animated_jpeg_xl(refused):
    imagecodecs.imwrite("a.jxl", noise(3, 9, 9, 3), codec="jpegxl", usecontainer=False)
    append("a.jxl", b"more")
    refused("a.jxl", "appended data")


def test_a_tiff_that_exiftool_edited_has_nothing_appended(cli, exiftool):
    tifffile.imwrite("a.tif", noise(3, 9, 9), photometric="minisblack", metadata=None)
    exiftool("-ISO=200", "-LensModel=A lens with a long name", "a.tif")
    for _ in range(2):
        cli("read a.tif then flip then write a.tif --overwrite")
    assert exiftool("a.tif")["ExifIFD:ISO"] == 200


@pytest.mark.parametrize(
    ("end", "more", "what"),
    [
        ("jp2", box(b"uuid", bytes.fromhex("b14bf8bd083d4b43a5ae8cd7d5a6ce03")), "position"),
        ("jp2", box(b"asoc", box(b"lbl ", b"gml.data")), "position"),
        ("jp2", box(b"xml ", b"<archive/>"), "JPEG 2000 boxes"),
        ("jxl", box(b"jumb", b"credentials"), "jumb"),
        ("jxl", box(b"jhgm", b"map"), "HDR gain map"),
        ("avif", box(b"mpvd", b"film"), "video"),
    ],
)
def test_other_boxes(refused, end, more, what):
    options = {"usecontainer": True} if end == "jxl" else {}
    imagecodecs.imwrite(name := f"a.{end}", photo(), **options)
    append(name, more)
    refused(name, what)


def test_a_comment_in_jpeg_2000(refused):
    save("a.jp2", photo(), comment="Plate 7")
    refused("a.jp2", "comment")


def test_the_jpeg_within_a_jpeg_xl(refused, program):
    save("a.jpg", photo())
    program("cjxl a.jpg a.jxl")
    refused("a.jxl", "JPEG")


def film(name="a.avif", pixels=None, **options):
    pixels = noise(3, 16, 16, 4) if pixels is None else pixels
    Path(name).write_bytes(data := bytes(imagecodecs.avif_encode(pixels, speed=10, **options)))
    return data


@pytest.mark.parametrize(("handler", "what"), [(b"soun", "sound"), (b"meta", "timed data")])
def test_another_track_of_an_avif(refused, handler, what):
    before, _, after = film().partition(b"hdlr" + bytes(8) + b"auxv")
    after = after.replace(b"av01", b"mp4a")
    Path("a.avif").write_bytes(before + b"hdlr" + bytes(8) + handler + after)
    refused("a.avif", what)


def test_a_second_picture_in_an_avif(refused, program):
    save("a.png", photo()), save("b.png", photo(seed=1))
    program("heif-enc --avif a.png b.png -o a.avif")
    refused("a.avif", "further pictures")


@pytest.mark.parametrize("plays", [0, 1, 3])
def test_how_often_an_avif_plays(cli, exiftool, plays):
    save(
        "a.webp",
        photo(),
        save_all=True,
        append_images=[PIL.Image.new("RGB", (64, 48))],
        loop=plays,
        duration=500,
    )
    cli("read a.webp then write a.avif")
    cli("read a.avif then flip then write a.avif --overwrite")
    assert impro.read("a.avif", frame=0).metadata.plays == plays
    if plays:
        assert exiftool("a.avif")["Track1:TrackDuration"] == plays


def exr(planes=None, **header):
    planes = planes or {"Y": noise(8, 8, dtype="float32")}
    OpenEXR.File({"type": OpenEXR.scanlineimage} | header, planes).write("a.exr")


def test_the_name_and_pixel_shape_of_an_exr(cli):
    exr(name="beauty", pixelAspectRatio=2.0)
    cli("read a.exr then flip then write a.exr --overwrite")
    header = OpenEXR.File("a.exr").parts[0].header
    assert (header["name"], header["pixelAspectRatio"]) == ("beauty", 2)


def test_the_window_and_the_whole_numbers_of_an_exr(refused):
    exr(displayWindow=(np.array([0, 0], "i4"), np.array([3, 3], "i4")))
    refused("a.exr", "outside the display window")
    exr({"Y": noise(8, 8, dtype="float32"), "id": noise(8, 8, dtype="uint32")})
    refused("a.exr", "whole numbers")


def test_imagej_selections_and_further_entries(cli, refused):
    told = {"axes": "ZYX", "ROI": b"Iout" + bytes(60), "sample": "liver"}
    tifffile.imwrite("a.tif", noise(5, 8, 8), imagej=True, metadata=told)
    refused("a.tif", "ImageJ selections")
    cli("read a.tif then invert then write a.tif --overwrite")
    with tifffile.TiffFile("a.tif") as file:
        assert [file.imagej_metadata[key] for key in ("ROI", "sample")] == [told["ROI"], "liver"]


def test_ome_regions(cli, refused):
    tifffile.imwrite("a.tif", noise(5, 8, 8), ome=True, metadata={"axes": "ZYX"})
    region = '<ROI ID="ROI:0"><Union><Point ID="Shape:0" X="1" Y="2"/></Union></ROI></OME>'
    tifffile.tiffcomment("a.tif", tifffile.tiffcomment("a.tif").replace("</OME>", region))
    refused("a.tif", "OME regions", "crop 4x4")
    cli("read a.tif then invert then write a.tif --overwrite")
    assert 'X="1" Y="2"' in tifffile.tiffcomment("a.tif")


def test_a_stack_that_would_become_plain_pages(cli):
    tifffile.imwrite("a.tif", noise(5, 8, 8), imagej=True, metadata={"axes": "ZYX"})
    line = "read a.tif then threshold 50% then write a.tif --overwrite --compression group4"
    assert "would lose its ImageJ or OME description" in cli(line, status=1).err


def test_a_clipping_path(refused):
    path = b"Photoshop 3.0\0" + struct.pack(">4sH2xI", b"8BIM", 2000, 26) + bytes(26)
    PIL.Image.fromarray(photo()).save(
        "a.jpg", extra=b"\xff\xed" + (len(path) + 2).to_bytes(2) + path
    )
    refused("a.jpg", "Photoshop paths")


def test_a_hips_region_is_not_lost_to_geometry(cli, refused):
    impro.write(impro.Image(noise(8, 8), metadata=impro.Metadata(region=(1, 1, 4, 4))), "a.hips")
    refused("a.hips", "region of interest")
    cli("read a.hips then flip then strip --extras then write a.hips --overwrite")


FILM = "ffmpeg -v error -f lavfi -i testsrc2=s=64x48:r=10:d=2 -pix_fmt yuv420p"


@pytest.mark.parametrize(
    ("name", "lossless", "lossy"),
    [
        ("a.mp4", "-qp 0", "-pix_fmt yuv444p -crf 1"),
        ("a.mp4", "-c:v libx265 -x265-params lossless=1", "-c:v libx265"),
        ("a.mp4", "-c:v png -pix_fmt rgb24", "-c:v mpeg4"),
        ("a.webm", "-c:v libvpx-vp9 -lossless 1", "-c:v libvpx-vp9 -crf 4 -b:v 0"),
    ],
)
def test_a_lossless_film_is_not_replaced_by_a_lossy_one(
    cli, program, refused, name, lossless, lossy
):
    program(f"{FILM} {lossless} {name}")
    refused(name, "lossless coding")
    cli(f"read {name} then flip then strip --extras then write {name} --overwrite")
    program(f"{FILM} {lossy} -y {name}")
    cli(f"read {name} then flip then write {name} --overwrite")


def test_nor_a_trimmed_film_by_one_without_its_hidden_frames(cli, program, refused):
    program(f"{FILM} whole.mp4")
    program("ffmpeg -v error -ss 0.7 -i whole.mp4 -c copy a.mp4")
    refused("a.mp4", "frames that an edit list hides")
    cli("read a.mp4 then flip then strip --extras then write a.mp4 --overwrite")
