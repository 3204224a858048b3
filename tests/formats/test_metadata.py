"""Profiles, EXIF, resolution and animation, and what is said when a format cannot hold them."""

import io
import struct
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import PIL.Image
import png
import pytest
import tifffile
from PIL import ImageCms, ImageSequence
from PIL.ExifTags import IFD, Base

import impro
from kit import load, noise, pgm, photo, save, tree

WIDE_GAMUT = imagecodecs.cms_profile("adobergb")
PHOTO_FORMATS = ["jpg", "png", "tif", "webp"]


def camera_tags(orientation=1):
    tags = PIL.Image.Exif()
    tags.update({Base.Make: "Maker", Base.Orientation: orientation})
    tags.update(
        {IFD.GPSInfo: {1: "N", 2: (52.0, 12.0, 0.0)}, IFD.Exif: {Base.ISOSpeedRatings: 200}}
    )
    return tags


def tags_of(path):
    with PIL.Image.open(path) as picture:
        tags = picture.getexif()
        return (
            tags.get(Base.Make),
            tags.get_ifd(IFD.Exif).get(Base.ISOSpeedRatings),
            tags.get_ifd(IFD.GPSInfo).get(1),
        )


@pytest.mark.parametrize("source", PHOTO_FORMATS)
@pytest.mark.parametrize("target", PHOTO_FORMATS)
def test_profile_exif_and_resolution_are_carried(cli, source, target):
    save(
        f"a.{source}", photo(), icc_profile=WIDE_GAMUT, exif=camera_tags().tobytes(), dpi=(300, 150)
    )
    cli(f"read a.{source} then write b.{target}")
    assert tags_of(f"b.{target}") == ("Maker", 200, "N")
    with PIL.Image.open(f"b.{target}") as picture:
        assert picture.info["icc_profile"] == WIDE_GAMUT
        if "webp" not in (source, target):
            assert picture.info["dpi"] == pytest.approx((300, 150), abs=0.02)


@pytest.mark.parametrize("target", PHOTO_FORMATS)
def test_an_edit_drops_the_position_unless_asked(cli, target):
    save("a.jpg", photo(), exif=camera_tags(), icc_profile=WIDE_GAMUT)
    line = f"read a.jpg then resize 50% then write b.{target} then write c.{target} --keep-location"
    assert "GPS" in cli(line).err
    assert (tags_of(f"b.{target}"), tags_of(f"c.{target}")) == (
        ("Maker", 200, None),
        ("Maker", 200, "N"),
    )
    assert impro.read(f"b.{target}").metadata.icc == WIDE_GAMUT


def test_an_edit_drops_serial_numbers_unless_asked_or_in_place(cli, exiftool):
    names = ["ExifIFD:SerialNumber", "ExifIFD:LensSerialNumber", "XMP-aux:SerialNumber"]
    names += ["XMP-aux:LensSerialNumber", "XMP-exifEX:SerialNumber"]
    save("a.jpg", photo())
    exiftool("a.jpg", "-LensModel=Zoom", *(f"-{name}=A4711" for name in names))
    line = "read a.jpg then flip then write b.jpg then write c.jpg --keep-location"
    assert "left out the serial numbers" in cli(line).err
    cli("read a.jpg then write d.png")
    cli("read a.jpg then flip then write a.jpg --overwrite")
    assert b"A4711" not in Path("b.jpg").read_bytes()
    assert exiftool("b.jpg")["ExifIFD:LensModel"] == "Zoom"
    for kept in ("a.jpg", "c.jpg", "d.png"):
        assert set(names) <= exiftool(kept).keys()


def test_an_edit_drops_the_preview(cli):
    preview = b"\xff\xd8 the whole scene \xff\xd9"
    first = struct.pack("<HHHI4sI", 1, Base.Make, 2, 4, b"Cam\0", 26)
    second = struct.pack("<H" + "HHII" * 2 + "I", 2, 513, 4, 1, 56, 514, 4, 1, len(preview), 0)
    save("a.jpg", photo(), exif=b"Exif\0\0II*\0\x08\0\0\0" + first + second + preview)
    cli("read a.jpg then write same.jpg then crop 8x8 then write cropped.jpg")
    assert preview in Path("same.jpg").read_bytes()
    assert preview not in Path("cropped.jpg").read_bytes()
    assert tags_of("cropped.jpg")[0] == "Cam"


@pytest.mark.parametrize("source", PHOTO_FORMATS)
@pytest.mark.parametrize(("orientation", "turns"), [(0, 0), (6, -1), (3, 2)])
def test_orientation_in_every_format(source, orientation, turns):
    best = {} if source == "tif" else {"quality": 100}
    array = save(f"a.{source}", photo(), exif=camera_tags(orientation).tobytes(), **best)
    assert np.abs(impro.read(f"a.{source}").pixels - np.rot90(array, turns).astype(int)).mean() < 4


def test_a_profile_goes_when_the_channels_no_longer_match(cli):
    save("a.png", photo(), icc_profile=WIDE_GAMUT)
    cli("read a.png then gray then write b.png")
    assert impro.read("b.png").metadata.icc is None


@pytest.mark.parametrize("ending", ["write b.bmp", "write b.ppm", "srgb then write b.png"])
def test_without_its_profile_a_picture_still_looks_right(cli, ending):
    picture = PIL.Image.fromarray(save("a.png", photo(), icc_profile=WIDE_GAMUT))
    expected = np.asarray(
        ImageCms.profileToProfile(picture, io.BytesIO(WIDE_GAMUT), ImageCms.createProfile("sRGB"))
    )
    cli(f"read a.png then {ending}")
    assert (
        np.abs(load(ending.split()[-1]) - expected.astype(int)).mean()
        < 0.5
        < np.abs(photo() - expected.astype(int)).mean()
    )


def test_resolution_follows_geometry(cli):
    save("a.png", photo(), dpi=(200, 100))
    cli("read a.png then resize 50% then rotate 90 then write b.tif")
    assert impro.read("b.tif").metadata.resolution.dpi == pytest.approx((50, 100), abs=0.02)


def test_transparency_is_flattened_on_white_with_one_note(cli):
    for name in "ab":
        save(f"in/{name}.png", np.zeros((8, 8, 4), np.uint8))
    assert cli("read in then write out/ --format jpeg").err.count("flattened on white") == 1
    assert load("out/b.jpg").min() == 255


def test_jpeg_quality_is_90_unless_given(cli):
    save("a.png", photo()), save("90.jpg", photo(), quality=90), save("30.jpg", photo(), quality=30)
    cli("read a.png then write a.jpg then write b.jpg --quality 30")
    assert np.array_equal(load("a.jpg"), load("90.jpg"))
    assert np.array_equal(load("b.jpg"), load("30.jpg"))


@pytest.mark.parametrize(("maxval", "white"), [(11, 255), (1023, 65535)])
def test_an_odd_maxval_is_kept_or_scaled_with_a_note(cli, maxval, white):
    Path("a.pgm").write_bytes(pgm(np.array([[0, maxval]]), maxval))
    assert cli("read a.pgm then write a.tif").err == ""
    with tifffile.TiffFile("a.tif") as tiff:
        assert tiff.pages.first.tags["MaxSampleValue"].value == tiff.asarray().max() == maxval
    assert "scaled" in cli("read a.tif then write a.png").err
    assert load("a.png").tolist() == [[0, white]]


@pytest.mark.parametrize("target", ["png", "pgm"])
def test_plain_numbers_are_written_as_they_are_or_refused(cli, target):
    (
        np.save("fits.npy", np.array([[0, 300.0]])),
        np.save("signed.npy", np.array([[-1, 3]], np.int16)),
    )
    cli(f"read fits.npy then write a.{target}")
    assert load(f"a.{target}").tolist() == [[0, 300]]
    assert "normalize" in cli(f"read signed.npy then write b.{target}", status=1).err
    cli(f"read signed.npy then normalize then write b.{target}")
    assert load(f"b.{target}").tolist() == [[0, 65535]]


@pytest.mark.parametrize(
    ("steps", "written"),
    [
        ("blur 1 then write out/", "a.jpg"),
        ("threshold otsu then write out/", "a.png"),
        ("threshold otsu then resize 50% then write out/", "a.png"),
        ("threshold otsu then label then write out/", "a.png"),
        ("threshold otsu then montage then write out/", "montage.png"),
        ("laplace then write out/", "a.tif"),
        ("threshold otsu then write out/ --format jpeg", "a.jpg"),
    ],
)
def test_data_is_stored_lossily_only_on_request(cli, steps, written):
    save("a.jpg", photo())
    cli(f"read a.jpg then {steps}")
    assert tree("out") == [written]


@pytest.mark.parametrize(
    ("source", "target"),
    [(s, t) for s in ("gif", "webp") for t in ("gif", "webp")] + [("png", "png")],
)
def test_animations_keep_frames_and_timing(cli, source, target):
    frames = [np.zeros((8, 8, 4), np.uint8) for _ in range(3)]
    for index, frame in enumerate(frames):
        frame[index * 2 : index * 2 + 2] = (255, 80 * index, 0, 255)
        frame[index * 2, 3] = 0
    first, *rest = map(PIL.Image.fromarray, frames)
    options = {"disposal": 2} if source == "gif" else {"lossless": True}
    first.save(
        f"a.{source}", save_all=True, append_images=rest, duration=[30, 200, 70], loop=0, **options
    )
    cli(
        f"read a.{source} then flip vertical then write b.{target} "
        f"then multiply 0 then crop 8x1 --at 0,0 then write equal.{target}"
    )
    with PIL.Image.open(f"b.{target}") as picture:
        assert picture.info["loop"] == 0
        shown = [
            (np.asarray(f.convert("RGBA")), f.info["duration"])
            for f in ImageSequence.Iterator(picture)
        ]
    assert [duration for _, duration in shown] == [30, 200, 70]
    for (array, _), frame in zip(shown, frames, strict=True):
        assert np.array_equal(array * (array[..., 3:] > 0), frame[::-1])
    assert len(list(impro.read_all(f"equal.{target}"))) == 3


def test_sixteen_bit_colour_and_bmp_alpha_reach_other_readers():
    deep, clear = noise(4, 5, 4, dtype="uint16"), noise(4, 5, 4)
    for array, name in ((deep, "a.png"), (deep, "a.tif"), (clear, "a.bmp")):
        impro.write(impro.Image(array), name)
        assert np.array_equal(cv2.imread(name, cv2.IMREAD_UNCHANGED)[..., [2, 1, 0, 3]], array)


def test_a_gif_of_many_colours_says_so(cli):
    array = save("a.png", photo())
    assert "colours reduced" in cli("read a.png then write a.gif").err
    assert np.abs(np.asarray(PIL.Image.open("a.gif").convert("RGB")) - array.astype(int)).mean() < 8


@pytest.mark.parametrize("target", PHOTO_FORMATS)
def test_accents_in_exif_survive_an_edit(cli, target):
    tags = PIL.Image.Exif()
    tags.update({Base.Copyright: "© café".encode(), IFD.Exif: {Base.LensModel: "ƒ/2".encode()}})
    save("a.jpg", photo(), exif=tags)
    cli(f"read a.jpg then flip then write b.{target}")
    assert all(text.encode() in Path(f"b.{target}").read_bytes() for text in ("© café", "ƒ/2"))


def test_a_stereo_jpeg_has_two_frames_and_a_preview_is_none():
    left, right = (PIL.Image.fromarray(photo(seed=seed)) for seed in (0, 1))
    left.save("a.jpg", "MPO", save_all=True, append_images=[left.resize((8, 6)), right], quality=95)
    assert np.abs(np.array(list(impro.read_all("a.jpg")), int) - [left, right]).mean() < 4


def test_png_keeps_its_gamma(cli):
    png.Writer(1, 1, gamma=1.0).write(file := io.BytesIO(), [[7]])
    Path("a.png").write_bytes(file.getvalue())
    cli("read a.png then flip then write b.png")
    assert png.Reader("b.png").read()[3]["gamma"] == 1


@pytest.mark.parametrize("suffix", ["tif", "hips"])
def test_saved_labels_are_still_never_blended(cli, suffix):
    save("a.png", photo(channels=1))
    cli(f"read a.png then threshold 150 then label then multiply 10 then write a.{suffix}")
    cli(f"read a.{suffix} then resize 70% then write b.npy")
    assert np.load("b.npy").any()
    assert not np.any(np.load("b.npy") % 10)
