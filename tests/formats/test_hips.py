import json
from pathlib import Path

import numpy as np
import pytest

import impro
from impro_hips.reading import header_of as header_as_read
from kit import load, noise, pam_samples, pgm, photo, save


@pytest.fixture
def hips(data):
    return data / "formats" / "hips"


def manifest(folder):
    return json.loads((folder / "manifest.json").read_text())["files"]


def header(path):
    return header_as_read(next(impro.read_all(path)))


def test_every_file_does_what_the_manifest_says_and_survives_a_copy(cli, hips):
    for entry in manifest(hips):
        name = entry["file"]
        line = (
            f"read {hips / name}{' --byte-order big' * (name == 'be_short.hips')} then write {name}"
        )
        if entry["expect"] != "read":
            assert "not a plain raster" in cli(line, status=1).err
            continue
        cli(line)
        assert "guess" not in cli(f"read {name} then info").err
        frames, expected = list(impro.read_all(name)), np.load(hips / entry["expected"])
        assert frames[0].dtype == expected.dtype, name
        assert np.array_equal(frames, expected), name

        ours, theirs = header(name), entry["header"]
        assert [ours.originator, ours.name, ours.date] == [
            theirs[k] for k in ("orig_name", "seq_name", "orig_date")
        ]
        assert ours.description.rstrip("\n") == theirs["description"].rstrip("\n"), name
        assert ours.history.startswith(theirs["history"].strip()), name
        region = tuple(theirs["roi"][key] for key in ("first_col", "first_row", "cols", "rows"))
        assert (ours.region or (0, 0, ours.columns, ours.rows)) == region, name
        assert ours.code == theirs["pixel_format"] or theirs["pixel_format"] == 5, name
        for parameter in theirs["params"]:
            kept = ours.parameters[parameter["name"]]
            assert kept.type == parameter["type"]
            if "text" in parameter:
                assert kept.elements.tobytes().decode("latin-1") == parameter["text"]
            else:
                assert kept.elements.tolist() == pytest.approx(parameter["values"], rel=1e-6), name


def test_the_header_is_laid_out_as_the_format_says():
    impro.write(impro.Image(np.zeros((2, 3), np.uint8)), "a.hips")
    expected = b"HIPS\n\n\n1\n\n2\n3\n2\n3\n0\n0\n0\n1\n12\nimpro write\n1\n\n0\n0\n"
    assert len(expected) % 4 == 0
    assert Path("a.hips").read_bytes() == expected + bytes(6)


def test_history_gains_the_steps_without_folders(cli):
    save("a.pgm"), save("home/secret/flat.pgm")
    cli("read a.pgm then equalize then write a.hips")
    cli(f"read a.hips then add {Path.cwd()}/home/secret/flat.pgm then blur 2.0 then write b.hips")
    assert header("b.hips").history == "impro equalize|\\\nimpro add flat.pgm|\\\nimpro blur 2\n"


@pytest.mark.parametrize(
    ("name", "step", "keeps"),
    [
        ("roi", "equalize", True),
        ("roi", "flip", False),
        ("roi", "resize 200%", False),
        ("cmap7", "flip", True),
        ("cmap7", "equalize", False),
        ("cmap7", "resize 200% --filter nearest", True),
        ("planes2_depth3_frames2", "invert", True),
        ("planes2_depth3_frames2", "frames 0-3", False),
    ],
)
def test_steps_drop_what_they_make_untrue(cli, hips, name, step, keeps):
    cli(f"read {hips / name}.hips then {step} then write a.hips")
    ours = header("a.hips")
    depth = ours.parameters["depth"].elements[0] if "depth" in ours.parameters else 1
    assert bool(ours.region or "cmap" in ours.parameters or depth > 1) == keeps


@pytest.mark.parametrize("name", ["cmap7", "cmap_gamma"])
def test_the_colour_map_is_applied_where_it_cannot_be_stored(cli, hips, name):
    cli(f"read {hips / name}.hips then write a.png then write a.npy then colormap then write b.npy")
    expected = np.load(hips / f"{name}.rgb.npy").squeeze()
    assert np.array_equal(load("a.png"), expected)
    assert np.array_equal(np.load("b.npy"), expected)
    assert np.array_equal(np.load("a.npy"), np.load(hips / f"{name}.npy")[0])


@pytest.mark.parametrize("maxval", [1, 11, 255, 256, 1023, 65535])
def test_a_pgm_survives_a_trip_through_hips(cli, maxval):
    Path("a.pgm").write_bytes(original := pgm(noise(5, 13, dtype="uint16", top=maxval), maxval))
    cli("read a.pgm then write a.hips")
    cli("read a.hips then write b.pgm")
    assert Path("b.pgm").read_bytes() == original


@pytest.mark.parametrize("maxval", [1, 15, 255, 1023])
def test_hipstopgm_reads_version_1(cli, netpbm, maxval):
    array = noise(5, 7, dtype="uint16", top=maxval)
    Path("a.pgm").write_bytes(pgm(array, maxval) * 2)
    cli("read a.pgm then invert then invert then write a.hips --hips-version 1")
    samples, _ = pam_samples(netpbm("pamtopam", input=netpbm("hipstopgm", "a.hips")))
    assert np.array_equal(samples[..., 0], np.tile(np.rint(array * (255 / maxval)), (2, 1)))


@pytest.mark.parametrize("version", [1, 2])
def test_what_impro_wrote_needs_no_guess(version):
    misleading = photo(channels=1).astype(np.int16).byteswap()
    impro.write(impro.Image(misleading), "a.hips", hips_version=version)
    assert np.array_equal(impro.read("a.hips"), misleading)
    assert np.array_equal(impro.read("a.hips", byte_order="big"), misleading.byteswap())


def test_a_description_cannot_end_a_version_1_header(cli, hips):
    cli(f"read {hips}/described.hips then write a.hips --hips-version 1")
    assert np.array_equal(impro.read("a.hips"), np.load(hips / "described.npy")[0])


def test_a_stream_of_unknown_length():
    Path("a").write_bytes(b"\n\n999999999\n\n1\n2\n8\n0\n0\n \n.\nabcdef")
    assert [image.pixels.tobytes() for image in impro.read_all("a")] == [b"ab", b"cd", b"ef"]


def test_a_text_transfer_is_named():
    impro.write(impro.Image(noise(3, 3)), "a.hips")
    Path("b").write_bytes(Path("a.hips").read_bytes().replace(b"\n", b"\r\n"))
    with pytest.raises(impro.ImproError, match="CR LF"):
        impro.read("b")
