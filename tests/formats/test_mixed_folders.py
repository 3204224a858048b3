"""Folders that hold films, documents and raw twins; damage; missing extras; options of `write`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from PIL.JpegImagePlugin import get_sampling

import impro
from kit import apart, load, noise, photo, save, tree

WRITTEN = ["avif", "jxl", "jp2", "pdf", "mp4", "webm", "fits", "exr"]
SAMPLES = [
    *("pillow_heif/RGB_8__29x100.heif", "pillow/hopper.psd", "pillow/hopper.qoi"),
    *("pillow/hopper.ras", "tinydng/colorchart.dng", "pydicom/CT_small.dcm"),
    *("pydicom/MR_small_jp2klossless.dcm", "pims_nd2/cluster.nd2"),
    "readlif/testdata_2channel_xz.lif",
]


@pytest.fixture
def mixed(cli, more):
    save("in/a.JPG", format="JPEG")
    cli("read in/a.JPG then write in/film.MP4 then write in/sub/scan.pdf")
    for name in ("a.DNG", "lone.dng"):
        shutil.copy(more / "tinydng/colorchart.dng", f"in/{name}")


@pytest.mark.usefixtures("mixed")
def test_a_folder_yields_its_stills_and_says_how_to_get_the_rest(cli):
    for source in ("in", '"in/*"', '"in/**/*.*"'):
        done = cli(f"read {source} then info --json")
        assert [row["file"] for row in done.rows] == ["in/a.JPG", "in/lone.dng"]
        assert "skipped 3 files (1 raw twin, 1 mp4, 1 pdf)" in done.err
    asked = done.err.partition("as in ")[2].splitlines()[0]
    rows = cli(f"read {asked} then info --json").rows
    assert [row["format"] for row in rows] == ["raw", "mp4", "pdf"]


@pytest.mark.usefixtures("mixed")
def test_a_missing_extra_is_named_and_the_rest_are_done():
    program = "import sys; sys.modules.update(av=None, rawpy=None); import impro.__main__"
    line = ["read", "in", "in/film.MP4", "then", "write", "out/"]
    done = subprocess.run([sys.executable, "-c", program, *line], capture_output=True, text=True)
    assert (done.returncode, tree("out")) == (1, ["a.JPG"])
    assert all(
        f'pip install "impro-platform[{extra}]"' in done.stderr for extra in ("raw", "video")
    )


@pytest.mark.parametrize("name", WRITTEN + SAMPLES)
@pytest.mark.parametrize("share", [0.02, 0.6])
def test_a_cut_file_is_named_and_the_batch_goes_on(cli, more, name, share):
    save("in/good.png", photo(200, 200))
    if name in WRITTEN:
        frames = (
            "each n=1..30 then noise --seed {n} then stack then" if name in ("mp4", "webm") else ""
        )
        cli(f"read in/good.png then {frames} write whole.{name}")
    whole = Path(f"whole.{name}") if name in WRITTEN else more / name
    cut = Path(f"in/cut{whole.suffix}")
    cut.write_bytes(whole.read_bytes()[: int(whole.stat().st_size * share)])
    done = cli(f"read {cut} in/good.png then write out/ --format npy", 1)
    assert (str(cut) in done.err, tree("out")) == (True, ["good.npy"])


@pytest.mark.parametrize("name", WRITTEN + SAMPLES)
def test_the_limit_on_pixels_holds(cli, more, name):
    if name in WRITTEN:
        cli(f"checkers 40x40 then write a.{name}")
    path = f"a.{name}" if name in WRITTEN else more / name
    assert "more than the limit" in cli(f"read {path} then stats --max-pixels 999", 1).err


def test_progressive_and_chroma(cli):
    save("a.jpg", photo(), subsampling=0, comment="kept")
    cli("read a.jpg then write b.jpg --progressive --chroma 420 then write c.jpg --chroma 444")
    with PIL.Image.open("b.jpg") as one, PIL.Image.open("c.jpg") as other:
        assert (one.info["progressive"], one.info["comment"]) == (1, b"kept")
        assert (get_sampling(one), get_sampling(other)) == (2, 0)
    assert apart(load("b.jpg"), load("a.jpg")) < 0.02


@pytest.mark.parametrize(("suffix", "channels"), [("png", 1), ("png", 3), ("png", 4), ("gif", 3)])
def test_colors(cli, suffix, channels):
    save("a.png", pixels := photo(channels=channels))
    cli(f"read a.png then write b.{suffix} --colors 16 then write c.{suffix} --colors 16")
    with PIL.Image.open(f"b.{suffix}") as picture:
        assert picture.mode in "PL" and len(picture.getcolors()) <= 16
    assert (
        apart(
            impro.convert.to_rgb(impro.read(f"b.{suffix}")),
            impro.convert.to_rgb(impro.Image(pixels)),
        )
        < 0.1
    )
    cli(f"read b.{suffix} then write d.png --colors 20")
    assert (
        apart(*(impro.convert.to_rgb(impro.read(path)) for path in ("d.png", f"b.{suffix}"))) == 0
    )


def test_group_4_takes_only_black_and_white(cli):
    save("a.png", pixels := photo(channels=1))
    assert "threshold" in cli("read a.png then write b.tif --compression group4", 1).err
    pages = "each n=99,150 then threshold {n}"
    cli(f"read a.png then {pages} then stack then write b.tif --compression group4")
    with PIL.Image.open("b.tif") as picture:
        picture.seek(1)
        assert (picture.info["compression"], np.array_equal(picture, pixels > 150)) == (
            "group4",
            True,
        )


@pytest.mark.parametrize("suffix", ["jpg", "webp", "avif", "jxl", "jp2", "pdf"])
def test_max_bytes_gives_the_best_quality_that_fits(cli, suffix):
    save("a.png", photo(128, 128) // 2 + noise(128, 128, 3, top=60))
    most = 25_000 if suffix == "jp2" else 4000  # its qualities keep the noise
    cli(f"read a.png then write b.{suffix} --max-bytes {most}")
    assert 0.8 * most < Path(f"b.{suffix}").stat().st_size <= most
    assert impro.read(f"b.{suffix}").size == (128, 128)


def test_max_bytes_that_is_met_already_or_cannot_be(cli):
    save("a.jpg", noise(64, 64, 3))
    cli("read a.jpg then write b.jpg --max-bytes 1M")
    assert Path("b.jpg").read_bytes() == Path("a.jpg").read_bytes()
    assert "put `resize` first" in cli("read a.jpg then write c.png --max-bytes 1KiB", 1).err
    assert "such as 200k" in cli("read a.jpg then write c.png --max-bytes lots", 2).err
    assert not Path("c.png").exists()


def test_keep_times(cli):
    save("in/a.png"), os.utime("in/a.png", (1e9, 1e9))
    cli("read in then flip then write out/ --keep-times")
    assert "skipped 1" in cli("read in then flip then write out/ --keep-times --skip-existing").err
    cli("read in then flip then write in/ --keep-times --overwrite")
    assert os.stat("out/a.png").st_mtime == os.stat("in/a.png").st_mtime == 1e9
