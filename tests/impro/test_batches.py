"""Nothing is lost: names, collisions, stray files and failures."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import impro
from kit import load, noise, pgm, photo, plugin, save, tree


@pytest.mark.parametrize(
    "paths", ["in", "in/", "in/*/*.pgm", "in/**/*.pgm", "in/s1/1.pgm in/s2/1.pgm"]
)
def test_the_tree_is_mirrored(cli, paths):
    save("in/s1/1.pgm"), save("in/s2/1.pgm")
    cli(f"read {paths} then write out/")
    assert tree("out") == ["s1/1.pgm", "s2/1.pgm"]


@pytest.mark.parametrize(
    "ending",
    [
        "write out/ --format pgm",
        "write out/ --format pgm --overwrite",
        "write one.png",
        "copy x/{stem}",
    ],
)
def test_two_sources_never_get_one_name(cli, ending):
    save("in/a.png"), save("in/a.jpg")
    assert "in/a.jpg and in/a.png would both" in cli(f"read in then {ending}", status=2).err
    assert os.listdir() == ["in"]


def test_a_clash_that_shows_late_fails_the_later_source(cli):
    first, _ = save("in/a.png"), save("in/b.png")
    assert "b.png" in cli("read in then info then write {width}.png --overwrite", status=1).err
    assert np.array_equal(load("8.png"), first)
    assert tree() == ["8.png", "in/a.png", "in/b.png"]


def test_an_existing_file_needs_overwrite(cli):
    save("in/a.png"), save("in/b.png")
    old = save("out/b.png")
    os.chmod("out/b.png", 0o600)
    assert "--overwrite" in cli("read in then write out/", status=2).err
    assert tree("out") == ["b.png"]
    cli("read in then write out/ --skip-existing")
    assert np.array_equal(load("out/b.png"), old)
    cli("read in then write out/ --overwrite")
    assert np.array_equal(load("out/b.png"), load("in/b.png"))
    assert os.stat("out/b.png").st_mode & 0o077 == 0


def test_in_place_only_with_overwrite(cli):
    array = save("in/a.png")
    cli("read in then invert then write in/", status=2)
    cli("read in then invert then write in/ --overwrite")
    assert np.array_equal(load("in/a.png"), ~array)


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("read in/a.pgm in/b.pgm then where stem=a then write in/b.pgm", 1),
        ("read in/a.pgm in/b.pgm then where stem=a then write link/b.pgm", 1),
        ("read in then mean then write in/b.pgm", 2),
        ("read in/a.pgm then add in/b.pgm then write in/b.pgm", 2),
        ("read c/b.pgm then mask in/{stem}.pgm then write in/", 2),
        ("read in then face-train in/b.pgm --person x", 2),
    ],
)
def test_an_output_never_replaces_another_input(cli, line, status):
    save("in/a.pgm"), save("c/b.pgm")
    before = save("in/b.pgm")
    os.symlink("in", "link")
    assert "another input" in cli(f"{line} --overwrite", status=status).err
    assert np.array_equal(load("in/b.pgm"), before)


def test_a_source_is_never_replaced_by_fewer_frames(cli):
    Path("a.pgm").write_bytes(both := pgm(noise(2, 2)) * 2)
    for step in ("frames 0", "max --by file"):
        assert "fewer frames" in cli(f"read a.pgm then {step} then write a.pgm --overwrite", 1).err
    assert Path("a.pgm").read_bytes() == both


@pytest.mark.parametrize("steps", ["", "then where frame=0"])
def test_an_output_folder_inside_the_input(cli, steps):
    save("in/a.png")
    cli(f"read in {steps} then write in/out/")
    save("in/b.png")
    cli(f"read in {steps} then write in/out/ --skip-existing")
    assert tree("in") == ["a.png", "b.png", "out/a.png", "out/b.png"]


def test_a_damaged_file_is_named_and_the_rest_are_done(cli):
    save("in/a.pgm"), save("in/z.pgm")
    Path("in/cut").write_bytes(b"P5\n9 9\n255\nxx")
    Path("in/text.png").write_text("not a picture")
    Path("in/empty.jpg").touch()
    Path("in/phone.heic").write_bytes(b"\0\0\0\x18ftypheic" + bytes(20))
    save("in/camera.NEF", format="TIFF")
    errors = cli("read in then write out/", status=1).err
    for name in ("cut: truncated", "text.png", "empty.jpg", "phone.heic: ", "camera raw"):
        assert name in errors
    assert tree("out") == ["a.pgm", "z.pgm"]


def test_a_summary_of_a_failed_stream_replaces_nothing(cli):
    save("in/a.pgm")
    Path("in/b.pgm").write_bytes(b"P5")
    old = save("mean.png")
    assert "an input failed" in cli("read in then mean then write mean.png --overwrite", 1).err
    assert np.array_equal(load("mean.png"), old)
    cli("read in then mean then write new.png", status=1)
    assert np.array_equal(load("new.png"), load("in/a.pgm"))


def test_a_plugins_own_file_is_protected(cli):
    save("in/a.pgm")
    line = "read in then tally n.txt " + plugin(
        "p.py",
        "def tally(images: Iterable[Image], file: OutputFile) -> None:\n"
        "    with open(file, 'w') as out: out.write(str(len(list(images))))",
    )
    cli(line)
    cli(line, status=2)
    save("in/b.pgm")
    Path("in/c.pgm").touch()
    cli(f"{line} --overwrite", status=1)
    assert Path("n.txt").read_text() == "1"
    assert not list(Path().glob(".impro*"))


def test_strays_are_skipped_and_counted(cli):
    save("in/a.png")
    for name in (".DS_Store", "Thumbs.db", "README", "._1.jpg"):
        Path("in", name).write_text("P1 comes first\nBMW\n")
    Path("in/labels.txt").write_text("1\n" * 30)
    os.mkfifo("in/pipe")
    os.symlink("..", "in/loop")
    assert (
        "skipped 7 files (2 hidden, 4 non-image, 1 looping)"
        in cli("read in then write ../elsewhere/ --dry-run").err
    )


def test_a_link_loop_ends(cli):
    save("in/a/1.png")
    os.symlink("..", "in/a/up"), os.symlink(".", "in/here"), os.symlink("self", "in/self")
    for paths in ("in", "in/**/*.png"):
        assert len(cli(f"read {paths} then info --json").rows) == 1


def test_formats_are_known_by_content(cli):
    save("in/A.JPG", photo(), format="JPEG"), save("in/png.jpg", format="PNG")
    save("in/subject01.happy", format="GIF"), save("in/subject01.sad", format="GIF")
    cli("read in then write out/")
    assert tree("out") == ["A.JPG", "png.png", "subject01.happy.gif", "subject01.sad.gif"]


def test_names_are_literal(cli):
    names = ["100%d.png", "a[1].png", "a1.png", "{stem}.png", "é ü.png"]
    for name in names:
        save(f"in [x]/{name}")
    assert len(cli("read 'in [x]/a[1].png' then info --json").rows) == 1
    cli("read 'in [x]/*.png' then write out/{stem}.{ext}")
    assert tree("out") == sorted(names)


@pytest.mark.parametrize("value", ["..", "../../x", "/etc", "", "a\\\\..\\\\b"])
def test_a_field_cannot_climb_out_of_the_target(cli, value):
    save("work/a.png")
    tag = plugin("p.py", f"def tag(i: Image) -> dict: return {{'who': '{value}'}}")
    cli(f"read work/a.png then tag then copy work/out/{{who}}/ {tag}")
    (folder,) = Path("work/out").iterdir()
    assert tree(folder) == ["a.png"]


def test_copy_keeps_the_bytes_and_copies_once(cli):
    save("a.jpg", photo())
    cli("read a.jpg then tiles 8x8 then copy out/")
    assert tree("out") == ["a.jpg"]
    assert Path("out/a.jpg").read_bytes() == Path("a.jpg").read_bytes()


@pytest.mark.parametrize(
    ("ending", "files"),
    [
        ("write out/", ["a.pgm"]),
        ("write out/ --format png", ["a-0.png", "a-1.png"]),
        ("write out/{frame:03}.pgm", ["000.pgm", "001.pgm"]),
        ("tiles 2x4 then write out/", [f"a-{i}.pgm" for i in range(4)]),
    ],
)
def test_no_frame_is_dropped(cli, ending, files):
    Path("a.pgm").write_bytes(pgm(noise(4, 4)) + pgm(noise(4, 4, seed=1)))
    cli(f"read a.pgm then {ending}")
    assert tree("out") == files
    assert sum(image.pixels.size for image in impro.read_all("out")) == 32


def test_a_source_that_fails_late_leaves_none_of_its_files(cli):
    Path("a.pgm").write_bytes(pgm(noise(4, 4)) + pgm(noise(2, 2)))
    cli("read a.pgm then write one/ then crop 3x3 then write two/", status=1)
    assert os.listdir() == ["a.pgm"]


def test_orl_runs_as_the_manual_says(cli, data):
    shutil.copytree(data / "orl" / "s1", "s1")
    cli("read s1 then resize 128x128 then equalize then write equalized/")
    assert load("equalized/10.pgm").shape == (128, 128)


def test_skip_existing_does_not_hide_a_clash(cli):
    save("in/a.jpg"), save("in/a.png")
    for flag in ("", "--skip-existing"):
        assert "earlier output" in cli(f"read in then threshold 9 then write out/ {flag}", 1).err
    cli("read in then threshold 9 then write both/{stem}-{ext}.png")
    assert tree("both") == ["a-jpg.png", "a-png.png"]


def test_resuming_beside_the_inputs_does_them_all_and_not_their_results(cli):
    save("in/a.png"), save("other/b.png")
    for _ in range(2):
        cli("read in other then write in/{stem}-small.png --skip-existing")
    assert tree("in") == ["a-small.png", "a.png", "b-small.png"]


def test_nothing_is_said_to_be_lost_in_skipped_files(cli):
    cli("each n=1,2 then checkers then stack then tag originator=lab then write a.hips")
    line = "read a.hips then stats then write out/ --format png --skip-existing"
    assert "written as png" in cli(line).err
    assert "written as png" not in cli(line).err


def test_python_is_advised_in_its_own_words():
    impro.write(np.zeros((2, 2), np.uint8), "a.png")
    with pytest.raises(impro.ImproError, match="give overwrite=True"):
        impro.write(np.zeros((2, 2), np.uint8), "a.png")


def test_numbers_in_a_format_for_pictures_are_told(cli):
    np.save("a.npy", np.array([[127, 2145]], np.int16))
    assert "may look dark" in cli("read a.npy then write a.png").err
    assert impro.read("a.png").pixels.tolist() == [[127, 2145]]
    assert "dark" not in cli("checkers then label then write b.png").err
