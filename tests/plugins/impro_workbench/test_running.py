"""Runs, in a browser."""

import csv
import os
import re
import signal
from pathlib import Path

import numpy as np
import psutil
from playwright.sync_api import expect

from gestures import enter, press
from kit import load, photo, plugin, save, tree


def test_a_run_shows_its_plan_and_then_its_failures_by_name(visit):
    arrays = [save(f"in/{name}.png", photo(seed=ord(name))) for name in "ab"]
    save("hand/a.png"), save("hand/b.png")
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
    dialog = page.get_by_role("dialog")
    press(page, "Close"), press(page, "Run…")
    expect(dialog).to_contain_text("--overwrite")

    # The run outlasts that dry run and a reload, and is marked once the steps are others.
    page.reload()
    press(page, "Last run: 1 failed")
    expect(page.locator(".failures")).to_contain_text("in/c.png")
    expect(dialog.get_by_role("heading", name="2 rows")).to_be_visible()
    expect(dialog).not_to_contain_text("The steps have changed")
    press(page, "Close")
    enter(page, "read in/a.png in/b.png then write hand/ --skip-existing")
    press(page, "Run…")
    expect(dialog).to_contain_text("every file exists already, and is skipped")
    press(page, "Close"), press(page, "Last run: 1 failed")
    expect(dialog).to_contain_text("The steps have changed")
    expect(dialog).to_contain_text("read in then invert then write out/ then stats")


def test_a_run_stays_in_sight_in_every_tab_and_leaves_whole_files_when_cancelled(visit):
    for number in range(300):
        save(f"in/{number}.png")
    source = "def slow(a: Image) -> Image:\n    time.sleep(os.path.exists('out') / 5)\n    return a"
    page = visit(f"in {plugin('slow.py', source)}")
    enter(page, "slow then write out/")
    press(page, "Run…"), press(page, "Run on 300 files")
    expect(page.get_by_role("heading", name="Running")).to_be_visible()
    expect(page.get_by_text(re.compile(r"^[1-9]\d* of 300 files"))).to_be_visible()
    other = page.context.new_page()
    other.goto(page.url)
    page.keyboard.press("Escape"), page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_be_hidden()
    page.keyboard.press("Enter")  # the header's button has the focus
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    page.close()
    other.get_by_role("button", name="Running").click()
    press(other, "Cancel")
    expect(other.get_by_role("heading", name="Cancelled")).to_be_visible()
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
    expect(page.get_by_role("heading", name="would replace your originals")).to_be_visible()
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


def test_a_run_takes_its_options_and_tells_when_the_server_stops(visit):
    for number in range(50):
        save(f"in/{number}.png")
    source = "def slow(a: Image) -> Image:\n    time.sleep(os.path.exists('out') / 5)\n    return a"
    page = visit(f"in {plugin('slow.py', source)}")
    dialog = page.get_by_role("dialog")
    enter(page, "read in/0.png then invert then write out/ --max-pixels 2 --dry-run")
    press(page, "Run…")
    expect(page.locator(".failures")).to_contain_text("--max-pixels")
    expect(dialog.get_by_role("button")).to_have_text(["Close"])
    press(page, "Close")
    enter(page, "read in then slow then write out/ --jobs 1")
    press(page, "Run…"), press(page, "Run on 50 files")
    expect(page.get_by_role("heading", name="Running")).to_be_visible()
    (server,) = (child for child in psutil.Process().children() if "workbench" in child.cmdline())
    server.send_signal(signal.SIGINT)
    expect(dialog).to_contain_text("the workbench has stopped")
    expect(dialog).not_to_contain_text("Running")
    press(page, "Close")
    expect(page.get_by_role("button", name="Run lost")).to_be_visible()
    os.waitid(os.P_PID, server.pid, os.WEXITED | os.WNOWAIT)  # before the fixture interrupts it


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
