"""Listing a real disk, and copying photos with their companions."""

import os
import struct
from pathlib import Path

import pytest

import impro
from kit import load, noise, save, tree

XMP = "<x:xmpmeta xmlns:x='adobe:ns:meta/'/>"


def listed(cli, words):
    return [row["file"] for row in cli(f"read {words} then info --json").rows]


def contents(folder):
    return {name: Path(folder, name).read_bytes() for name in tree(folder)}


def put(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content if isinstance(content, bytes) else content.encode())


def film(seconds, tags=b""):
    """The boxes of a QuickTime film that say how long it is."""
    header = struct.pack(">I4s12xII80x", 108, b"mvhd", 600, 600 * seconds) + tags
    return (
        b"\0\0\0\x0cftypqt  \0\0\0\x0cmdatdata"
        + struct.pack(">I4s", 8 + len(header), b"moov")
        + header
    )


@pytest.mark.parametrize(
    "words",
    ["p", "p p/2024", "p/2024 p", "p/a.png p/2024/b.png", "p/*/*.png p", "p/0 p/2024", "p ./p/"],
)
def test_one_file_is_one_input_under_its_real_path(cli, words):
    save("p/2024/b.png")
    os.symlink("2024/b.png", "p/a.png")
    os.symlink("2024", "p/0")
    assert listed(cli, words) == ["p/2024/b.png"]


def test_hard_links_are_one_input_and_copies_are_two(cli):
    save("p/a.png")
    os.link("p/a.png", "p/b.png")
    put("p/c.png", Path("p/a.png").read_bytes())
    finished = cli("read p then info --json")
    assert [row["file"] for row in finished.rows] == ["p/a.png", "p/c.png"]
    assert "skipped 1 file" in finished.err


@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize("side", [8, 400])
def test_in_place_every_name_shows_the_edit_made_once(cli, link, side):
    before = save("a.png", noise(side, side))
    link("a.png", "b.png")
    cli("read . then invert then write . --overwrite")
    assert [(load(name) == 255 - before).all() for name in ("a.png", "b.png")] == [True, True]


def test_a_link_to_a_file_elsewhere_is_read(cli):
    save("far/a.png")
    os.mkdir("p")
    os.symlink("../far/a.png", "p/a.png")
    assert listed(cli, "p") == ["p/a.png"]


def test_a_file_named_twice_is_repeated_only_where_the_order_matters(cli):
    save("a.png"), save("b.png")
    assert len(cli("read a.png b.png a.png then duplicates --json").rows) == 2
    assert listed(cli, "a.png b.png a.png") == ["a.png", "b.png"]
    cli("read a.png b.png a.png then stack then write to-and-fro.tif")
    assert len(list(impro.read_all("to-and-fro.tif"))) == 3


@pytest.mark.parametrize(
    "folder",
    [
        *("$RECYCLE.BIN/S-1-5-21", "$Recycle.Bin", "RECYCLER", "#recycle", "@Recycle", "#snapshot"),
        *("2024/@eaDir/a.png", "__MACOSX", "Google Fotos/Papierkorb", "x.photoslibrary/resources"),
    ],
)
@pytest.mark.parametrize("words", ["p", "p/**/*.png", "p/*"])
def test_bins_and_thumbnails_are_counted_and_not_read_unless_named(cli, folder, words):
    for path in ("p/a.png", f"p/{folder}/b.png", f"p/{folder}/c.png"):
        save(path)
    assert "2 in bins" in cli(f"read '{words}' then resize 50% then write site/").err
    assert list(contents("site")) == ["a.png"]
    assert len(listed(cli, f"'p/{folder}'")) == 2


@pytest.mark.parametrize("folder", ["trash", "recycled", "thumbnails", "bin", "resources"])
def test_a_folder_that_a_person_may_have_named_is_read(cli, folder):
    save(f"p/{folder}/a.png")
    assert listed(cli, "p") == [f"p/{folder}/a.png"]


FILES = ["p/[old]/e.png", "p/2024/Drafts/c.png", "p/2024/d.JPG", "p/a.png", "p/drafts/b.png"]


@pytest.mark.parametrize(
    "words", ["p", "p/**/*.*", " ".join(FILES), "p/[old] p/2024 p/a.png p/drafts"]
)
@pytest.mark.parametrize(
    ("patterns", "gone"),
    [
        ("drafts", "bc"),
        ("drafts/", "bc"),
        ("**/drafts/**", "bc"),
        ("*/drafts/*", "bc"),
        ("2024/drafts", "c"),
        ("./p/drafts", "b"),
        ("2024/**/*.png", "c"),
        ("*.jpg --exclude a.png", "ad"),
        ("[old]", "e"),
        ("a.png/", ""),
        ("raft", ""),
    ],
)
def test_exclude(cli, words, patterns, gone):
    for path in FILES:
        save(path)
    finished = cli(f"read {words} --exclude {patterns} then info --json")
    assert {Path(row["file"]).stem for row in finished.rows} == set("abcde") - set(gone)
    assert ("matches nothing" in finished.err) == (not gone)


def test_exclude_in_python():
    save("p/a.png"), save("p/b.png")
    assert [image.origin.stem for image in impro.read_all("p", exclude="a.*")] == ["b"]
    rows = impro.Pipeline.parse("read p --exclude a.* then info").run().table()
    assert list(rows.file) == ["p/b.png"]


ENDINGS = [".xmp", ".JPG.xmp", ".AAE", ".MOV", ".CR2", ".CR2.xmp", ".JPG.json", "_01.CR2.xmp"]


@pytest.fixture
def live():
    save("p/IMG_1.JPG")
    for ending in ENDINGS:
        put(f"p/IMG_1{ending}", film(3) if ending == ".MOV" else XMP + f"<!--{ending}-->")
    return contents("p")


@pytest.mark.parametrize("words", ["p", "p/IMG_1.JPG", "p/*.JPG", "p p/*.MOV", "each"])
def test_companions_follow_their_photo(cli, live, words):
    words = (
        " ".join(f"p/{name}" for name in live if "CR2" not in name) if words == "each" else words
    )
    assert "skipped" not in cli(f"read {words} then copy out/").err
    assert contents("out") == live


def test_companions_take_the_new_name(cli, live):
    put("p/IMG_O1.AAE", "as shot")
    cli("read p then set n=1.5 then copy out/{n}-quay.jpg")
    expected = {
        f"1.5-quay{e.replace('.JPG', '.jpg')}": live[f"IMG_1{e}"] for e in (".JPG", *ENDINGS)
    }
    assert contents("out") == expected | {"1.5-quayO.AAE": b"as shot"}


def test_what_only_has_a_like_name_stays(cli):
    save("p/a.jpg")
    for name in ("a.txt", "a.json", "ab.xmp", "a.b.xmp", "a.png.xmp"):
        put(f"p/{name}", "other")
    put("p/a.mp4", film(95))
    cli("read p then copy out/")
    assert list(contents("out")) == ["a.jpg"]


def test_companions_are_left_by_exclude_and_by_write(cli, live):
    cli("read p --exclude *.mov --exclude *.cr2* then copy out/ then write new/")
    assert set(live) - set(contents("out")) == {n for n in live if "MOV" in n or "CR2" in n}
    assert list(contents("new")) == ["IMG_1.JPG"]


@pytest.mark.parametrize("option", ["", "--dry-run"])
def test_two_pictures_may_share_a_companion(cli, live, option):
    save("p/IMG_1.png")
    cli(f"read p then copy out/ {option}")
    assert contents("out") == ({} if option else contents("p"))


def test_a_companion_replaces_nothing_and_holds_its_photo_back(cli, live):
    put("out/IMG_1.xmp", "another's")
    assert "IMG_1.xmp exists" in cli("read p then copy out/", status=None).err
    assert contents("out") == {"IMG_1.xmp": b"another's"}


def test_the_companions_of_two_photos_never_share_a_name(cli):
    for path in ("p/a.jpg", "p/b.png"):
        save(path)
        put(Path(path).with_suffix(".xmp"), path)
    cli("read p then copy out/x.{ext} --overwrite", status=1)
    assert sorted(contents("out")) == ["x.jpg", "x.xmp"]
    assert contents("out")["x.xmp"] == b"p/a.jpg"


def test_a_resumed_copy_brings_new_and_changed_companions(cli):
    save("p/a.jpg"), save("p/b.jpg")
    line = "read p then copy out/ --skip-existing --overwrite"
    for content in (None, XMP, XMP + " "):
        if content:
            put("p/a.xmp", content)
        cli(line)
        assert contents("out") == contents("p")
    assert "skipped 3 existing" in cli(line).err


def test_a_copy_from_before_the_record_gets_its_companions(cli, live):
    put("out/IMG_1.JPG", live["IMG_1.JPG"])
    cli("read p then copy out/ --skip-existing")
    assert contents("out") == live


@pytest.mark.parametrize("options", ["--skip-existing", "--skip-existing --overwrite"])
def test_another_photo_of_that_name_is_neither_replaced_nor_taken_for_the_copy(cli, live, options):
    save("out/IMG_1.JPG")
    before = contents("out")
    assert "companions are not copied" in cli(f"read p then copy out/ {options}", status=1).err
    assert contents("out") == before


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_companions_are_found_beside_any_path_to_a_photo(cli, live, link):
    os.mkdir("album")
    link(os.path.abspath("p/IMG_1.JPG"), "album/IMG_1.JPG")
    cli(f"read album {'p' * (link is os.link)} then copy out/{{stem}}.{{ext}}")
    assert contents("out") == live


@pytest.mark.parametrize(("folder", "option"), [("private", "--exclude private"), ("#recycle", "")])
def test_a_link_does_not_bring_back_what_is_left_out(cli, folder, option):
    save(f"p/{folder}/old/a.png"), save("p/b.png")
    os.symlink(f"{folder}/old/a.png", "p/file.png")
    os.symlink(f"{folder}/old", "p/folder")
    assert listed(cli, f"p {option}") == ["p/b.png"]
    assert not option or listed(cli, f"p/file.png p/folder p/b.png {option}") == ["p/b.png"]


IDENTIFIER = b"0A1B2C3D-0000-4000-8000-0123456789AB"


@pytest.mark.parametrize(
    ("tags", "follows"),
    [
        (b"2024-06-01T03:30:00+0000", True),
        (b"2021-06-01T03:30:00+0000", False),
        (b"2021-06-01T03:30:00+0000" + IDENTIFIER, True),
    ],
)
def test_a_film_of_another_day_is_no_companion_unless_it_is_marked(cli, tags, follows):
    save("p/a.jpg", comment=b"2024:05:31 23:30:00 " + IDENTIFIER)
    put("p/a_HEVC.MOV", film(2, tags))
    cli("read p then copy out/")
    assert ("a_HEVC.MOV" in tree("out")) == follows


def test_a_raw_twin_that_is_named_is_judged_for_itself(cli, data):
    save("p/a.jpg")
    put("p/a.dng", (data / "faults" / "wedge.dng").read_bytes())
    cli("read p p/*.dng then copy both/ then info then where format is raw then copy raw/")
    assert (tree("both"), tree("raw")) == (["a.dng", "a.jpg"], ["a.dng"])


@pytest.mark.parametrize("suffix", ["jpg", "heic", "dng"])
def test_a_photo_that_is_cut_short_is_not_copied(cli, data, more, suffix):
    save("a.jpg", noise(200, 200))
    heic = max((more / "pillow_heif").rglob("*.hei[cf]"), key=lambda path: path.stat().st_size)
    source = {"jpg": Path("a.jpg"), "heic": heic, "dng": data / "faults" / "wedge.dng"}[suffix]
    whole = source.read_bytes()
    put(f"p/whole.{suffix}", whole), put(f"p/cut.{suffix}", whole[: len(whole) * 3 // 4])
    assert f"cut.{suffix}" in cli("read p then copy out/", status=1).err
    assert contents("out") == {f"whole.{suffix}": whole}


def test_of_two_equal_photos_the_one_with_companions_is_best(cli, live):
    put("a/IMG_1.JPG", live["IMG_1.JPG"])
    os.utime("a/IMG_1.JPG", (0, 0))
    cli("read a p then duplicates then where best is true then copy out/")
    assert tree("out") == [f"p/{name}" for name in live]
