"""Text, tags and colours, beside Pillow, ExifTool and OpenCV."""

from datetime import datetime
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import pytest
from PIL import ImageEnhance

import impro_ops as ops
from impro_workbench.samples import landscape, save_photo
from kit import apart, photo, run, save, tree

ROWS, COLUMNS = {"top": 10, "bottom": 170}, {"left": 10, "right": 250}


def box(picture):
    return cv2.boundingRect((np.atleast_3d(picture).max(axis=2) > 0).view(np.uint8))


@pytest.mark.parametrize("row", ["top", "", "bottom"])
@pytest.mark.parametrize("column", ["left", "", "right"])
def test_a_logo_goes_to_a_named_place(row, column):
    at, logo = f"{row}-{column}".strip("-") or "center", np.full((50, 100), 255, np.uint8)
    laid = ops.overlay(np.zeros((200, 300), np.uint8), logo, at=at, margin="5%", size=40)
    assert box(laid.pixels) == (COLUMNS.get(column, 130), ROWS.get(row, 90), 40, 20)


@pytest.mark.parametrize("words", ["© 2024", "Привет, κόσμε", "long " * 60, "two\nlines"])
def test_text_stays_within_its_margins(words):
    left, top, width, height = box(ops.text(np.zeros((200, 300, 3), np.uint8), words).pixels)
    assert min(left, top) >= 3
    assert 285 < left + width <= 297
    assert 185 < top + height <= 197


def test_letters_that_no_font_has_are_refused(cli):
    assert "--font" in cli("blank 99x99 then text \U0010fff0 then stats", status=None).err


def test_tags_are_read_and_name_files(cli):
    save_photo("a.jpg", landscape(0, (64, 48)), 6)
    fields = run("read a.jpg then tags")[0].row
    assert fields["taken"] == datetime(2024, 5, 7, 14, 30)
    assert (fields["camera"], fields["copyright"]) == ("Acme Phone 3", "CC BY 4.0")
    cli("read a.jpg then tags then copy 'out/{taken:%Y/%m-%d}.jpg'")
    assert tree("out") == ["2024/05-07.jpg"]


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "avif"])
def test_a_tag_replaces_every_copy_of_the_old_one(cli, exiftool, suffix):
    save("a.jpg", photo())
    exiftool(
        "-Orientation#=6",
        "-Copyright=Old",
        "-XMP-dc:Rights=Old",
        "-IPTC:CopyrightNotice=Old",
        "a.jpg",
    )
    cli(f"read a.jpg then tag 'copyright=© {{stem}}' taken=2020-02-03 then write b.{suffix}")
    found = set(map(str, exiftool(f"b.{suffix}").values()))
    assert "Old" not in found
    assert found >= {"© a", "2020:02:03 00:00:00"}
    assert run(f"read b.{suffix} then tags")[0].row["copyright"] == "© a"


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "avif", "jxl"])
@pytest.mark.parametrize(
    "earlier",
    [
        [],
        ["-XMP-dc:Subject=Old", "-IPTC:Keywords=Old", "-Rating=3"],
        ["-XPKeywords=Old", "-TagsList=Old", "-HierarchicalSubject=Old"],
    ],
)
def test_keywords_go_where_photo_programs_search(cli, exiftool, suffix, earlier):
    save("a.jpg", photo())
    exiftool("-Artist=Ann", *earlier, "a.jpg")
    cli(f"read a.jpg then tag 'keywords=quay, R&D <é>' then write b.{suffix}")
    found = exiftool(f"b.{suffix}")
    assert found["XMP-dc:Subject"] == ["quay", "R&D <é>"]
    assert "Old" not in found.values()
    assert run(f"read b.{suffix} then tags")[0].row["keywords"] == "quay; R&D <é>"


@pytest.mark.parametrize("suffix", ["hips", "pgm", "gif", "jpg"])
def test_keywords_are_replaced_and_removed(cli, suffix):
    cli(f"checkers then tag keywords=first title=kept then write a.{suffix}")
    cli(f"read a.{suffix} then tag keywords=second then write b.{suffix}")
    cli(f"read b.{suffix} then tag keywords= then write c.{suffix}")
    rows = cli(f"read ?.{suffix} then tags --json").rows
    assert [row["keywords"] for row in rows] == ["first", "second", ""]
    assert {row["title"] for row in rows} == {"kept"}
    assert b"second" not in Path(f"c.{suffix}").read_bytes()


@pytest.mark.parametrize("suffix", ["webp", "tif", "avif", "png"])
def test_a_comment_does_not_displace_the_caption(cli, exiftool, suffix):
    save("a.jpg", photo())
    exiftool("-Comment=Made by a program", "-XMP:Description=At the quay", "a.jpg")
    cli(f"read a.jpg then write b.{suffix}")
    assert run(f"read b.{suffix} then tags")[0].row["description"].startswith("At the quay")


def test_a_hips_header_is_set_and_read(cli):
    cli("gabor 32x32 then tag 'description=A patch' originator=lab period=16 then write a.hips")
    header = Path("a.hips").read_bytes().split(b"\n")
    assert (header[1], b"A patch" in header) == (b"lab", True)
    fields = run("read a.hips then tags")[0].row
    assert (fields["description"], str(fields["period"])) == ("A patch", "16")
    cli("read a.hips then tag description= then write b.hips")
    assert b"A patch" not in Path("b.hips").read_bytes()


def test_a_turned_avif_keeps_its_letters(exiftool, program):
    save("a.jpg", photo()), exiftool("-Artist=José", "a.jpg")
    program("avifenc --irot 1 a.jpg a.avif")
    (result,) = run("read a.avif then tags")
    assert (result.row["artist"], result.image.shape[:2]) == ("José", (64, 48))


@pytest.mark.parametrize("factor", [0, 0.5, 1.7])
def test_saturation_agrees_with_pillow(factor):
    theirs = np.asarray(ImageEnhance.Color(PIL.Image.fromarray(photo())).enhance(factor))
    assert apart(ops.saturation(photo(), factor), theirs) < 0.004


@pytest.mark.parametrize("neutral", ["gray-world", "white-patch", "20,30"])
def test_white_balance_makes_a_tinted_grey_picture_grey(neutral):
    tinted = (photo(channels=1)[..., None] * [0.9, 0.7, 0.5]).round().astype(np.uint8)
    balanced = ops.white_balance(tinted, neutral).values
    assert np.ptp(balanced, axis=2).max() <= 4
    assert balanced.mean() == pytest.approx(ops.gray(tinted).values.mean(), rel=0.02)


def test_sharpness_is_the_variance_of_the_laplacian_at_any_depth():
    expected = cv2.Laplacian(plane := photo(channels=1), cv2.CV_64F).var()
    for samples in (plane, plane.astype(np.uint16) * 257):
        assert ops.sharpness(samples)["sharpness"] == pytest.approx(expected, rel=1e-3)
