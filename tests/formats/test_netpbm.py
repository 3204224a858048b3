import json
from pathlib import Path

import numpy as np
import pytest

import impro
from kit import load, noise, pam_samples, pgm


def read(content):
    Path("a.pnm").write_bytes(content)
    return [image.pixels.tolist() for image in impro.read_all("a.pnm")]


def test_every_file_does_what_the_manifest_says_and_survives_a_copy(cli, data):
    folder = data / "formats" / "netpbm"
    for entry in json.loads((folder / "manifest.json").read_text())["files"]:
        name, is_valid = entry["file"], entry["expect"] == "read"
        assert (
            name in cli(f"read {folder / name} then write out/", int(not is_valid)).err
        ) != is_valid
        for path in [folder / name, f"out/{name}"] * is_valid:
            frames = list(impro.read_all(path))
            expected = [np.load(folder / each) for each in entry.get("expected_frames", [])]
            for image, array in zip(
                frames, expected or np.load(folder / entry["expected"]), strict=True
            ):
                np.testing.assert_allclose(image.pixels, array.squeeze(), rtol=1e-6, err_msg=name)
            maxvals = entry.get("maxvals") or [entry.get("maxval", entry.get("scale"))] * len(
                frames
            )
            assert [image.maxval for image in frames] == maxvals, name


def test_pillows_set_agrees_with_netpbm(data, netpbm):
    for path in (data / "formats" / "netpbm-pillow").glob("*.p*m"):
        image = impro.read(path)
        if path.suffix == ".pfm":
            assert np.array_equal(image, load(path))
        else:
            samples, maxval = pam_samples(netpbm("pamtopam", input=path.read_bytes()))
            assert image.maxval == maxval
            assert np.array_equal(image, samples.squeeze()), path.name


@pytest.mark.parametrize(
    ("content", "pixels"),
    [
        (b"P5 2 1 255\n\n ", [[[10, 32]]]),
        (b"P5#c\n2#c\n1\n255#c\n#1", [[[35, 49]]]),
        (b"P5\r\n2 1\r\n255\r\n\n\r", [[[10, 13]]]),
        (b"P5\r\n2 1\r\n255\r\nab\r\n", [[[97, 98]]]),
        (b"P5\r2 1\r255\r\na", [[[10, 97]]]),
        (b"P1 3 1 101 P2 1 1 9 7", [[[0, 1, 0]], [[7]]]),
        (b"P4 3 1 \xbf", [[[0, 1, 0]]]),
        (b"P7\r\nWIDTH 1\r\nHEIGHT 1\r\nDEPTH 1\r\nMAXVAL 255\r\nENDHDR\r\na", [[[97]]]),
    ],
)
def test_reads(content, pixels):
    assert read(content) == pixels


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (pgm(np.array([[1, 10, 2, 3]])).replace(b"\n", b"\r\n"), "text-mode"),
        (pgm(np.array([[1, 2, 3, 10]])).replace(b"\n", b"\r\n"), "text-mode"),
        (pgm(np.array([[1, 10, 10, 10]])).replace(b"\n", b"\r\n"), "text-mode"),
        (b"P5 1 1 255 aP5 2 1 255 a", "truncated"),
        (b"P2 2 1 255 1 -2", "damaged"),
        (b"P2 1 1 255 256", "exceeds maxval"),
        (b"P5 0 1 255 ", "empty"),
        (b"P5 1 1 65536 aa", "outside"),
        (b"Pf 1 1 0 aaaa", "scale"),
    ],
)
def test_refuses(content, cause):
    with pytest.raises(impro.ImproError, match=cause):
        read(content)


@pytest.mark.parametrize(("suffix", "channels"), [("pgm", 1), ("ppm", 3), ("pam", 2), ("pam", 5)])
def test_netpbm_reads_what_is_written(netpbm, suffix, channels):
    array = noise(4, 5, channels, dtype="uint16", top=700)
    (path,) = impro.write(impro.Image(array, 700), f"a.{suffix}")
    samples, maxval = pam_samples(netpbm("pamtopam", input=path.read_bytes()))
    assert maxval == 700
    assert np.array_equal(samples, array)


def test_read_can_declare_the_range(cli):
    Path("a.pgm").write_bytes(pgm(np.array([[0, 4095]]), 65535))
    cli("read a.pgm --maxval 4095 then write a.png")
    assert load("a.png").tolist() == [[0, 65535]]
    assert "exceed maxval 255" in cli("read a.pgm --maxval 255 then info", status=1).err
