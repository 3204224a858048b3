"""Runs, in a browser."""

import csv
import re
from pathlib import Path

import numpy as np
from gestures import enter, press
from playwright.sync_api import expect

from kit import load, photo, plugin, save, tree


def test_a_run_shows_its_plan_and_then_its_failures_by_name(visit):
    arrays = [save(f"in/{name}.png", photo(seed=ord(name))) for name in "ab"]
    Path("in/c.png").write_bytes(Path("in/a.png").read_bytes()[:200])
    page = visit("in")
    enter(page, "invert then write out/ then stats")
    press(page, "Run…")
    expect(page.get_by_text("would write out/b.png")).to_be_visible()
    expect(page.get_by_role("heading", name="What a run would do")).to_be_visible()
    assert not Path("out").exists()
    press(page, "Run on 3 files")
    expect(page.get_by_role("heading", name="Done: 2 files written")).to_be_visible()
    expect(page.locator(".failures")).to_contain_text("in/c.png")
    assert np.array_equal(load("out/b.png"), 255 - arrays[1])
    with page.expect_download() as download:
        page.get_by_role("dialog").get_by_role("link", name="Download CSV").click()
    assert len(list(csv.DictReader(download.value.path().read_text().splitlines()))) == 2
    press(page, "Close"), press(page, "Run…")
    expect(page.get_by_role("dialog")).to_contain_text("--overwrite")


def test_a_run_is_cancelled_and_leaves_whole_files(visit):
    for number in range(300):
        save(f"in/{number}.png")
    source = "def slow(a: Image) -> Image:\n    time.sleep(os.path.exists('out') / 5)\n    return a"
    page = visit(f"in {plugin('slow.py', source)}")
    enter(page, "slow then write out/")
    press(page, "Run…"), press(page, "Run on 300 files")
    expect(page.get_by_role("heading", name="Running")).to_be_visible()
    expect(page.get_by_text(re.compile(r"^[1-9]\d* of 300 files"))).to_be_visible()
    press(page, "Cancel")
    expect(page.get_by_role("heading", name="Cancelled")).to_be_visible()
    assert 0 < len(tree("out")) < 300
    assert all(np.array_equal(load(f"out/{name}"), load(f"in/{name}")) for name in tree("out"))


def test_a_run_in_place_names_its_originals_and_does_the_rest_after_a_cancel(visit):
    arrays = [save(f"in/{number}.png") for number in range(40)]
    save("backup/0.png")
    source = (
        "def slow(a: Image) -> Image:\n    time.sleep(os.path.exists('wait') / 3)\n    return a"
    )
    page = visit(f"in {plugin('slow.py', source)}")
    enter(page, "copy backup/ --overwrite then slow then invert then write in/ --overwrite")
    press(page, "Run…")
    expect(page.get_by_text("It would replace 41 files, 40 originals among them.")).to_be_visible()
    expect(page.locator("li.original")).to_have_count(40)
    Path("wait").touch()
    press(page, "Run on 40 files")
    expect(page.get_by_text(re.compile(r"^[1-9] of 40 files"))).to_be_visible()
    press(page, "Cancel")
    expect(page.get_by_role("heading", name="Cancelled")).to_be_visible()
    assert np.array_equal(load("in/39.png"), arrays[39])
    Path("wait").unlink()
    press(page, "Do the rest")
    expect(page.get_by_role("heading", name="Done")).to_be_visible()
    for number, array in enumerate(arrays):
        assert np.array_equal(load(f"in/{number}.png"), 255 - array)
        assert np.array_equal(load(f"backup/{number}.png"), array)


def test_a_file_that_crashes_its_decoder_leaves_the_workbench_standing(visit, more):
    save("in/b.png", photo())
    data = bytearray((more / "pillow_heif" / "L_exif_xmp_iptc.heic").read_bytes())
    data[264] = 255
    Path("in/a.heic").write_bytes(data)
    page = visit("in")
    expect(page.get_by_role("alert")).to_contain_text("in/a.heic")
    enter(page, "invert then write out/")
    press(page, "Run…"), press(page, "Run on 2 files")
    expect(page.get_by_role("heading", name="Done: 1 file written")).to_be_visible()
    expect(page.locator(".failures")).to_contain_text("in/a.heic")
