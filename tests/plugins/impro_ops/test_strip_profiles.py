"""`strip` keeps a picture's colours, and nothing else that its profile tells."""

import io
import struct
from pathlib import Path

import imagecodecs
import numpy as np
import PIL.Image
import pytest
from PIL import ImageCms
from PIL.PngImagePlugin import PngInfo

from kit import photo

SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB"))
P3 = {"whitepoint": (0.3127, 0.329, 1), "primaries": (0.68, 0.32, 1, 0.265, 0.69, 1, 0.15, 0.06, 1)}


def make_profile(version=4, kind="rgb", **texts):
    """Display P3 or a dark grey, with these tags of text."""
    made = imagecodecs.cms_profile(kind, gamma=2.6, **P3)
    entries = struct.iter_unpack(">4sII", made[132 : 132 + 12 * made[131]])
    tags = {name: made[at : at + length] for name, at, length in entries}
    tags |= {name.encode(): b"text\0\0\0\0" + text.encode() + b"\0" for name, text in texts.items()}
    table, body = b"", b""
    for name, value in tags.items():
        table += struct.pack(">4sII", name, 132 + 12 * len(tags) + len(body), len(value))
        body += value + bytes(-len(value) % 4)
    rest = made[4:8] + bytes([version]) + made[9:128] + len(tags).to_bytes(4) + table + body
    return (4 + len(rest)).to_bytes(4) + rest


def look(path):
    picture = PIL.Image.open(path)
    profile = io.BytesIO(picture.info["icc_profile"])
    return np.asarray(ImageCms.profileToProfile(picture, profile, SRGB, outputMode="RGB"))


def write(path, profile, mode="RGB"):
    exif = PIL.Image.Exif()
    exif[315] = "Ann Other"
    PIL.Image.fromarray(photo()).convert(mode).save(path, icc_profile=profile, exif=exif)


@pytest.mark.parametrize(("version", "mode"), [(2, "RGB"), (4, "RGB"), (4, "L")])
@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_the_colours_stay_and_the_profiles_texts_go(cli, program, suffix, version, mode):
    private = {"desc": "Ann's screen", "cprt": "Ann Other", "dmdd": "SN 4711", "mmod": "SN 4711"}
    write(f"a.{suffix}", make_profile(version, "rgb" if mode == "RGB" else "gray", **private), mode)
    assert not cli(f"read a.{suffix} then strip then write b.{suffix}").err
    assert np.array_equal(look(f"a.{suffix}"), look(f"b.{suffix}"))
    left = PIL.Image.open(f"b.{suffix}").info["icc_profile"] + Path(f"b.{suffix}").read_bytes()
    assert b"Ann" not in left
    assert b"4711" not in left
    assert program(f"exiftool -s3 -ProfileDescription -Warning b.{suffix}") == b"Colour profile\n"


def test_a_stock_profile_keeps_its_bytes(cli):
    write("a.jpg", profile := make_profile(desc="Display P3", cprt="Copyright Apple Inc., 2017"))
    cli("read a.jpg then strip then write b.jpg")
    assert PIL.Image.open("b.jpg").info["icc_profile"] == profile
    assert not PIL.Image.open("b.jpg").getexif()


@pytest.mark.parametrize(
    ("profile", "steps"),
    [
        (SRGB.tobytes(), "strip"),
        (make_profile()[:200], "strip"),
        (make_profile(), "strip --all"),
        (make_profile(), "srgb then strip"),
    ],
    ids=["sRGB", "damaged", "all", "converted"],
)
def test_no_profile_is_left(cli, profile, steps):
    write("a.jpg", profile)
    cli(f"read a.jpg then {steps} then write b.jpg")
    assert "icc_profile" not in PIL.Image.open("b.jpg").info


@pytest.mark.parametrize("option", ["", "--all"])
def test_only_all_drops_a_gamma(cli, option):
    chunks = PngInfo()
    chunks.add(b"gAMA", struct.pack(">I", 70000))
    PIL.Image.fromarray(photo()).save("a.png", pnginfo=chunks)
    cli(f"read a.png then strip {option} then write b.png")
    assert {"gamma", "icc_profile"}.isdisjoint(PIL.Image.open("b.png").info) == bool(option)
