"""Nothing is destroyed, nothing leaks, and a slip is refused."""

import logging
import os
import random
import subprocess
import time
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import tifffile
from PIL.ExifTags import IFD, Base

import impro
import impro_ops as ops
from kit import IMPRO, load, noise, pgm, photo, plugin, save, tree

PLACES = ["-GPSLatitude=51.5", "-XMP-exif:GPSLongitude=7.25", "-XMP-drone-dji:GpsLatitude=51.5"]


def places_in(exiftool, name):
    return [tag for tag in exiftool(name) if "itude" in tag.lower()]


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize(
    "steps",
    [
        "resize 512x512 --fit inside --no-enlarge then write web/",
        "write web/ then blur 1 then stats",
        "keep raw then trim then use raw then write web/",
        "strip --location then write web/ --keep-location",
    ],
)
def test_the_line_decides_about_the_position(cli, exiftool, steps, suffix):
    save(name := f"a.{suffix}", photo())
    exiftool(*PLACES, "-Copyright=Mine", "-XMP-dc:Subject=quay", name)
    cli(f"read {name} then {steps}")
    assert places_in(exiftool, f"web/{name}") == [] != places_in(exiftool, name)
    assert {"Mine", "quay"} <= set(map(str, exiftool(f"web/{name}").values()))
    cli(f"read {name} then frames 0 then stats then write same/")
    assert places_in(exiftool, f"same/{name}") == places_in(exiftool, name)


def test_so_does_a_call_from_python(exiftool):
    save("a.jpg", photo())
    exiftool(*PLACES, "a.jpg")
    impro.write(ops.resize(impro.read("a.jpg"), "999x", enlarge=False), "b.jpg")
    assert places_in(exiftool, "b.jpg") == []


def test_a_position_among_a_pngs_texts(cli, exiftool):
    tags, texts = PIL.Image.Exif(), PIL.PngImagePlugin.PngInfo()
    tags[IFD.GPSInfo] = {1: "N", 2: (52.0, 12.0, 0.0)}
    raw = tags.tobytes()
    texts.add_text("Raw profile type exif", f"\nexif\n{len(raw):8}\n{raw.hex()}\n", zip=True)
    texts.add_text("exif:GPSLatitude", "52/1, 12/1, 0/1")
    save("a.png", photo(), pnginfo=texts)
    cli("read a.png then flip then write b.png")
    assert places_in(exiftool, "b.png") == [] != places_in(exiftool, "a.png")


def test_a_maker_note_goes_with_the_position_or_stays_where_it_was(cli):
    tags, note = PIL.Image.Exif(), b"a maker's own offsets"
    tags.update({Base.ImageWidth: 64, Base.Make: "Maker", IFD.Exif: {Base.MakerNote: note}})
    save("a.jpg", photo(), exif=tags)
    told = cli("read a.jpg then flip then write b.jpg then write c.jpg --keep-location").err
    old, hidden, kept = (PIL.Image.open(f"{name}.jpg") for name in "abc")
    assert ("maker note" in told, note in hidden.info["exif"]) == (True, False)
    assert kept.getexif().get_ifd(IFD.Exif)[Base.MakerNote] == note
    assert kept.info["exif"].index(note) == old.info["exif"].index(note)


def with_video():
    save("a.jpg", photo())
    Path("a.jpg").write_bytes(Path("a.jpg").read_bytes() + b"\0\0\0\x18ftypmp42" + bytes(99))
    return "a.jpg", "video"


def with_a_second_jpeg():
    save("a.jpg", photo())
    Path("a.jpg").write_bytes(Path("a.jpg").read_bytes() * 2)
    return "a.jpg", "further pictures"


def with_inks():
    PIL.Image.fromarray(photo()).convert("CMYK").save("a.jpg")
    return "a.jpg", "CMYK inks"


def with_tiff_inks():
    PIL.Image.fromarray(photo()).convert("CMYK").save("a.tif")
    return "a.tif", "CMYK inks"


def with_pyramid():
    with tifffile.TiffWriter("a.tif") as tiff:
        tiff.write(photo(), subifds=1), tiff.write(photo()[::2, ::2], subfiletype=1)
    return "a.tif", "pyramid"


def with_layers():
    tifffile.imwrite("a.tif", photo(), extratags=[(37724, 7, 9, b"the layer")])
    return "a.tif", "ImageSourceData"


@pytest.mark.parametrize(
    "make", [with_video, with_a_second_jpeg, with_inks, with_tiff_inks, with_pyramid, with_layers]
)
def test_a_source_is_not_replaced_by_less_than_it_held(cli, make):
    name, what = make()
    before = Path(name).read_bytes()
    errors = cli(f"read {name} then flip then write {name} --overwrite", status=1).err
    assert (what in errors, "`strip" in errors) == (True, True)
    assert what in cli(f"read {name} then flip then write out/").err
    cli(f"read {name} then write {name} --overwrite")
    assert Path(name).read_bytes() == before
    assert what in cli(f"read {name} then flip then strip then write {name} --overwrite", 1).err
    assert Path(name).read_bytes() == before
    cli(f"read {name} then flip then strip --extras then write {name} --overwrite")


@pytest.mark.parametrize(
    "way", ["write a.jpg --keep-location", "strip --location then write a.jpg"]
)
def test_nor_by_one_without_its_position(cli, exiftool, way):
    save("a.jpg", photo())
    exiftool(*PLACES, "a.jpg")
    assert "--keep-location" in cli("read a.jpg then flip then write a.jpg --overwrite", 1).err
    cli(f"read a.jpg then flip then {way} --overwrite")
    assert bool(places_in(exiftool, "a.jpg")) == ("keep" in way)


STOPPING = """
def stopping(image: Image) -> Image:
    if image.origin.stem == os.environ.get("STOP_AT"):
        raise KeyboardInterrupt
    return image
"""


@pytest.mark.parametrize("target", ["in/", "out/"])
def test_an_interrupted_job_that_replaces_files_does_each_once(cli, monkeypatch, target):
    arrays = np.array([save(f"in/{number}.png") for number in range(30)])
    line = f"read in then stopping then add 1 then write {target} --overwrite "
    line += plugin("p.py", STOPPING)
    cli("read in then write out/")
    for round in (1, 2):  # the same line, meant anew
        time.sleep(0.02)
        for stop, more in (("12", ""), ("24", "--skip-existing")):
            monkeypatch.setenv("STOP_AT", stop)
            assert "--skip-existing" in cli(f"{line} {more} --jobs 1", status=130).err
        monkeypatch.delenv("STOP_AT")
        cli(f"{line} --skip-existing")
        assert "skipped 30" in cli(f"{line} --skip-existing").err
        expected = np.minimum(arrays.astype(int) + (round if target == "in/" else 1), 255)
        assert np.array_equal([load(f"{target}{number}.png") for number in range(30)], expected)
    assert tree(target) == sorted(f"{number}.png" for number in range(30))


def test_skipping_in_place_needs_overwrite_too(cli):
    save("in/a.png")
    assert "both --overwrite and" in cli("read in then flip then write in/ --skip-existing", 2).err


def test_an_empty_or_older_output_is_stale(cli):
    for name in "abcd":
        save(f"in/{name}.png")
    cli("read in/[abc].png then invert then write out/")
    Path("out/a.png").write_bytes(b""), os.utime("out/b.png", (9, 9))
    done = os.stat("out/c.png")
    errors = cli("read in then invert then write out/ --skip-existing", status=1).err
    assert ("a.png is stale" in errors, "b.png is stale" in errors) == (True, True)
    cli("read in then invert then write out/ --skip-existing --overwrite")
    assert all(np.array_equal(load(f"out/{n}.png"), ~load(f"in/{n}.png")) for n in "abcd")
    assert os.path.samestat(done, os.stat("out/c.png"))


def test_in_place_a_link_stays_and_its_target_keeps_owner_and_mode(cli):
    array = save("store/a.png")
    os.chmod("store/a.png", 0o640), os.symlink("store/a.png", "link.png")
    if os.geteuid() == 0:
        os.chown("store/a.png", 1234, 2345)
    before = os.stat("store/a.png")
    cli("read link.png then invert then write link.png --overwrite")
    after = os.stat("store/a.png")
    assert Path("link.png").is_symlink()
    assert np.array_equal(load("store/a.png"), ~array)
    assert (after.st_uid, after.st_gid, after.st_mode) == (
        before.st_uid,
        before.st_gid,
        before.st_mode,
    )


@pytest.mark.parametrize(
    ("steps", "said"),
    [
        ("write ~/out/", "would name a folder ~"),
        ("face-enroll ~/a.faces", "would name a folder ~"),
        ("write b.png --quality 80", "png has no use for --quality"),
        ("write out/ --format jpeg --compression lzw", "no use for --compression"),
        ("write b.png --hips-version 1", "no use for --hips-version"),
        ("frames 7,6,5 then info", "must rise"),
        ("frames 0-4,2 then info", "must rise"),
        ("frames last,0 then info", "must rise"),
    ],
)
def test_a_slip_is_refused(cli, steps, said):
    save("a.png")
    assert said in cli(f"read a.png then {steps}", status=2).err
    assert os.listdir() == ["a.png"]


def test_an_option_that_only_some_files_can_use_is_told(cli):
    save("in/a.png"), save("in/b.jpg")
    assert cli("read in then write out/ --quality 50").err == (
        "note: written as png, which has no use for --quality (in/a.png)\n"
    )


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("read a.png then info >&-", 141),
        ("read a.png then write b.png >&- 2>&-", 0),
        ("read - then info <&-", 2),
    ],
)
def test_closed_standard_streams(line, status):
    save("a.png")
    done = subprocess.run(f"{' '.join(IMPRO)} {line}", shell=True, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (status, False)


def test_a_cut_tiff_fails_with_its_logger_silenced():
    with tifffile.TiffWriter("a.tif") as tiff:
        for page in noise(6, 20, 20):
            tiff.write(page, metadata=None)
    with tifffile.TiffFile("a.tif") as tiff:
        os.truncate("a.tif", tiff.pages[3].offset)
    logging.disable()
    try:
        with pytest.raises(impro.ImproError, match="truncated"):
            list(impro.read_all("a.tif"))
    finally:
        logging.disable(logging.NOTSET)


@pytest.mark.parametrize("name", ["a.tif", "a.faces"])
def test_damage_is_told_in_words(cli, name):
    tifffile.imwrite(
        "a.tif", noise(2, 2, 9, 9), imagej=True, compression="zlib", metadata={"axes": "ZCYX"}
    )
    cli("face-sample --people 3 --pictures 2 then write in/ then face-train a.faces --size 32x32")
    whole, chance = Path(name).read_bytes(), random.Random(0)
    is_library = name == "a.faces"
    marks = [at for word in (b"NUMPY", b'"model"', b'"settings"') if (at := whole.find(word)) >= 0]
    line = "read in/s1/1.png then face-recognize a.faces" if is_library else "read a.tif then stats"
    for _ in range(150):
        data = bytearray(whole)
        place = (
            chance.choice(marks) + chance.randrange(300) if is_library else chance.randrange(400)
        )
        data[place] = chance.choice(b"\0\1\xff019a")
        Path(name).write_bytes(data)
        errors = cli(line, status=None).err
        assert not any(word in errors for word in ("Error", "plugin", "index", "operand")), errors


def test_hips_1_has_no_line_too_long_for_its_programs(cli):
    Path("a.pgm").write_bytes(pgm(noise(4, 4)))
    cli(f"read a.pgm then convolve {','.join(['0.01'] * 99)} then write a.hips --hips-version 1")
    header = Path("a.hips").read_bytes().partition(b"\n.\n")[0]
    assert max(map(len, header.split(b"\n"))) <= 198
    assert impro.read("a.hips").metadata.history.replace("|\\\n", "").count("0.01") == 99


@pytest.mark.parametrize(
    "tag",
    [
        "-Comment=GPSLatitude=48.8577 GPSLongitude=2.295",
        "-Comment=+48.8577+002.295/",
        "-XMP-dwc:DCVerbatimCoordinates=48.8577 2.295",
        "-XMP-dwc:DCFootprintWKT=POINT(2.295 48.8577)",
        "-XMP-dc:Subject+=geo:lat=48.8577",
        "-IPTC:Keywords+=geo:lat=48.8577",
    ],
)
def test_a_position_that_a_program_put_among_the_words(cli, exiftool, tag):
    save("a.jpg", photo())
    exiftool("-XMP-dc:Subject=harbour", "-IPTC:Keywords=quay", "a.jpg")
    exiftool(tag, "a.jpg")
    assert b"48.8577" in Path("a.jpg").read_bytes()
    assert "GPS position" in cli("read a.jpg then flip then write b.jpg").err
    written = Path("b.jpg").read_bytes()
    assert [word in written for word in (b"48.8577", b"harbour", b"quay")] == [False, True, True]


def test_a_position_among_photoshops_resources(cli, exiftool):
    tags = PIL.Image.Exif()
    tags[IFD.GPSInfo] = {2: (51.0, 30.0, 0.0)}
    block = tags.tobytes()[6:]
    body = b"Photoshop 3.0\x008BIM\x04\x22\0\0" + len(block).to_bytes(4) + block
    save("a.jpg", photo())
    data = Path("a.jpg").read_bytes()
    Path("a.jpg").write_bytes(
        data[:2] + b"\xff\xed" + (len(body) + 2).to_bytes(2) + body + data[2:]
    )
    cli("read a.jpg then resize 500x --no-enlarge then write b.jpg")
    assert ["GPS:GPSLatitude" in found for found in exiftool("a.jpg", "b.jpg")] == [True, False]


def test_copy_does_not_pass_for_stripping(cli):
    save("a.jpg", photo())
    assert "use `write`" in cli("read a.jpg then strip --location then copy b.jpg", 2).err


def test_a_file_done_in_place_is_known_by_its_content(cli):
    save("in/a.png", np.full((4, 4), 20, np.uint8))
    cli("read in then add 10 then write in/ --overwrite")
    os.utime("in/a.png", (0, 0))
    cli("read in then add 10 then write in/{stem}.png --overwrite --skip-existing")
    assert load("in/a.png").max() == 30


def poster(name):
    first, *rest = (PIL.Image.fromarray(photo(seed=seed)) for seed in range(3))
    first.save(name, save_all=True, append_images=rest, default_image=True)


def gif_with_xmp(name):
    save(name, photo() // 64)
    subprocess.run(["exiftool", "-q", "-overwrite_original", "-XMP:Subject=a", name], check=True)


def four_axes(name):
    tifffile.imwrite(name, noise(3, 2, 8, 9), metadata={"axes": "ZCYX"}, photometric="minisblack")


@pytest.mark.usefixtures("exiftool")
@pytest.mark.parametrize(
    ("make", "name"), [(poster, "a.png"), (gif_with_xmp, "a.gif"), (four_axes, "a.tif")]
)
def test_the_advice_of_a_refusal_lifts_it(cli, make, name):
    make(name)
    ending = f"then flip then write {name} --overwrite"
    advised = cli(f"read {name} {ending}", 1).err.split("`")[1]
    cli(f"read {name} then {advised} {ending}")


def test_the_line_decides_about_a_position_that_only_iptc_holds(cli, exiftool):
    save("a.jpg", photo())
    exiftool("-IPTC:Keywords=geo:lat=48.8577", "a.jpg")
    cli("read a.jpg then resize 500x --no-enlarge then write b.jpg")
    assert [b"48.8577" in Path(name).read_bytes() for name in ("a.jpg", "b.jpg")] == [True, False]
