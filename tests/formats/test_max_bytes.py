"""`write --max-bytes` fails rather than ruin a picture."""

import re
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from skimage import data

import impro
from kit import noise, save


@pytest.fixture
def astronaut():
    return save("a.png", data.astronaut()[:256, 100:356])


@pytest.mark.parametrize("suffix", ["jpg", "webp", "avif", "jxl", "jp2", "pdf", "mp4"])
def test_a_poor_quality_is_refused_and_the_advised_size_fits(cli, astronaut, suffix):
    cli(f"read a.png then write poor.{suffix} --quality 15")
    line = f"write b.{suffix} --max-bytes {Path(f'poor.{suffix}').stat().st_size}"
    message = cli(f"read a.png then {line}", 1).err
    assert not Path(f"b.{suffix}").exists()
    cli(f"read a.png then {re.search('`(resize [0-9]+%)`', message)[1]} then {line}")


def test_a_jpeg_is_no_coarser_than_quality_40(cli, astronaut):
    PIL.Image.open("a.png").save("forty.jpg", quality=40)
    most = Path("forty.jpg").stat().st_size
    cli(f"read a.png then write b.jpg --max-bytes {most + 20}")
    assert PIL.Image.open("b.jpg").quantization == PIL.Image.open("forty.jpg").quantization
    cli(f"read a.png then write c.jpg --max-bytes {most - 200}", 1)


def test_a_low_quality_that_was_asked_for_is_used_but_not_lowered(cli, astronaut):
    cli("read a.png then write b.jpg --quality 10")
    most = Path("b.jpg").stat().st_size
    cli(f"read a.png then write c.jpg --quality 10 --max-bytes {most}")
    assert Path("c.jpg").read_bytes() == Path("b.jpg").read_bytes()
    line = f"read a.png then write d.jpg --quality 10 --max-bytes {most - 1}"
    assert "at quality 10, over" in cli(line, 1).err


def test_tags_that_take_the_room_are_named(cli, astronaut):
    PIL.Image.open("a.png").save("a.jpg", comment=b"x" * 30_000)
    message = cli("read a.jpg then write b.jpg --max-bytes 25k", 1).err
    assert "no `resize` would be enough" in message
    assert "`strip`" in message
    cli("read a.jpg then strip then write b.jpg --max-bytes 25k")


def test_a_mask_is_not_made_lossy(cli):
    save("a.png", noise(200, 200))
    message = cli("read a.png then threshold 128 then write b.webp --max-bytes 2k", 1).err
    assert "quality" not in message


def test_a_film_is_held_to_a_decent_quality(cli):
    frames = [np.roll(data.astronaut()[::4, ::4], 3 * n, axis=1) for n in range(8)]
    for n, frame in enumerate(frames):
        save(f"f/{n}.png", frame)
    cli("read f then stack then write a.webm --quality 1")
    most = Path("a.webm").stat().st_size
    assert "resize" in cli(f"read f then stack then write b.webm --max-bytes {most}", 1).err
    cli(f"read f then stack then write b.webm --max-bytes {4 * most}")
    assert impro.read("b.webm", frame=7).size == (128, 128)
