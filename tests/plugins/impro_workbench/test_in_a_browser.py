"""What a user does on the page."""

import csv
import io
import re
import shutil
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import pytest
import tifffile
from playwright.sync_api import expect

from facepro import Library
from kit import ROOT, load, noise, photo, plugin, save, tree


def line(page):
    return page.get_by_label("Command line")


def enter(page, text):
    line(page).fill(text)
    line(page).press("Enter")
    expect(page.get_by_text("Enter applies it")).to_be_hidden()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def add(page, words):
    page.get_by_role("combobox", name="Add a step").fill(words)
    page.keyboard.press("Enter")


def on_screen(page):
    """The picture at full zoom, cut from a screenshot."""
    expect(page.locator(".stage")).to_have_attribute("aria-busy", "false")
    press(page, "1:1")
    page.wait_for_load_state("networkidle")
    expect(page.locator(".leaflet-tile:not(.leaflet-tile-loaded)")).to_have_count(0)
    expect(page.locator(".leaflet-layer")).to_have_count(1)
    shot = page.screenshot(clip=page.locator(".map img").bounding_box())
    return np.asarray(PIL.Image.open(io.BytesIO(shot)).convert("RGB"))


def at(page, x, y):
    """Where a pixel of a picture of one tile is on the screen."""
    tile = page.locator(".map img").last
    box, width = tile.bounding_box(), tile.evaluate("image => image.naturalWidth")
    return box["x"] + x * box["width"] / width, box["y"] + y * box["width"] / width


def test_a_folder_of_ten_thousand_is_browsed(visit, cli):
    save("in/0.png", photo())
    for number in range(1, 9996):
        shutil.copyfile("in/0.png", f"in/{number}.png")
    for suffix in ("hips", "avif", "pdf"):
        cli(f"read in/0.png then resize 30x20 then write in/more/a.{suffix}")
    Path("in/more/<img src=x onerror=alert(1)>.jpg").write_bytes(b"\xff\xd8\xff damaged")
    page = visit("in")
    expect(page.get_by_role("heading", name="Files 10,000")).to_be_visible()
    assert page.get_by_role("option").count() < 50
    page.get_by_role("listbox", name="Files").press("End")
    expect(page.locator(".stage .name")).to_have_text("more/a.pdf")
    press(page, "more/")
    expect(page.locator(".files img[src]")).to_have_count(3)
    expect(page.get_by_role("option", name="<img src=x")).to_contain_text("Cannot be read")
    page.get_by_role("option", name="a.hips").click()
    expect(page.get_by_text("30 \N{MULTIPLICATION SIGN} 20")).to_be_visible()


def test_with_no_path_it_opens_on_samples_and_examples(visit):
    page = visit()
    for title, last in (
        ("Publish photos", "write"),
        ("Clean scans", "write"),
        ("Measure tissue", "regions"),
        ("Count nuclei", "regions"),
    ):
        press(page, title)
        expect(page.locator(".open .title b")).to_have_text(last)
        expect(page.locator(".stage")).to_have_attribute("aria-busy", "false")
        expect(page.get_by_role("alert")).to_have_count(0)
    expect(page.get_by_role("heading", name="30 rows")).to_be_visible()
    assert tree() == []


def test_steps_are_added_moved_disabled_removed_and_brought_back(visit):
    save("in/a.png", photo())
    page = visit(f"in --plugin {ROOT}/examples/brighten.py")
    add(page, "invert"), add(page, "brighten")
    page.get_by_label("factor slider").fill("2.5")
    expect(line(page)).to_have_value("read in then invert then brighten 2.5")
    press(page, "Move brighten up")
    expect(line(page)).to_have_value("read in then brighten 2.5 then invert")
    page.get_by_label("Use invert").uncheck()
    press(page, "Remove brighten")
    expect(line(page)).to_have_value("read in")
    press(page, "Undo"), page.keyboard.press("Control+z")
    expect(line(page)).to_have_value("read in then brighten 2.5 then invert")
    enter(page, "impro gray \\\n  then blur 3 > rows.csv")
    expect(line(page)).to_have_value("read in then gray then blur 3")
    page.get_by_label("sigma", exact=True).fill("-1")
    expect(page.locator(".field").get_by_role("alert")).to_contain_text("must be")
    expect(page.get_by_role("button", name="Run…")).to_be_disabled()
    expect(line(page)).to_have_value("read in then gray then blur -1")
    page.get_by_label("Use blur").uncheck()
    enter(page, "gray then flip")
    expect(page.locator(".title b")).to_have_text(["read", "gray", "blur", "flip"])
    line(page).fill("blurr 2"), line(page).press("Enter")
    expect(page.locator("footer").get_by_role("alert")).to_contain_text("blur")
    expect(page.get_by_role("button", name="Run…")).to_be_disabled()


def test_at_full_zoom_the_screen_has_what_a_run_writes(visit, cli):
    save("in/a.jpg", photo(1600, 2000))
    page = visit("in")
    enter(page, "resize 200x then keep small then blur 1")
    page.get_by_label("sigma slider").fill("2.5")
    expect(line(page)).to_have_value(re.compile("blur 2.5"))
    add(page, "difference")
    page.get_by_label("other", exact=True).fill("small")
    expect(line(page)).to_have_value(re.compile("difference small"))
    add(page, "invert")
    expect(line(page)).to_have_value(re.compile("invert"))
    cli(f"{line(page).input_value()} then write after.png")
    after = load("after.png")
    assert np.array_equal(on_screen(page), after)
    page.mouse.move(*at(page, 20.5, 30.5))
    expect(page.get_by_label("Sample")).to_have_text("20, 30: {} {} {}".format(*after[30, 20]))
    press(page, "Before")
    assert np.array_equal(on_screen(page), 255 - after)
    press(page, "Both")
    expect(page.locator(".map")).to_have_count(2)


def test_frames_channels_and_contrast_change_only_the_display(visit):
    stack = noise(3, 2, 40, 50, top=99)
    tifffile.imwrite("a.tif", stack, imagej=True, metadata={"axes": "TCYX"})
    page = visit("a.tif")
    page.get_by_label("Frame", exact=True).fill("2")
    page.get_by_label("Channel", exact=True).fill("2")
    assert np.array_equal(on_screen(page)[..., 0], stack[2, 1])
    page.get_by_label("Shown as white").fill("85")
    assert np.array_equal(on_screen(page)[..., 0], cv2.multiply(stack[2, 1], 3))
    expect(page.get_by_role("img", name="Histogram").locator("path")).to_have_count(1)
    expect(line(page)).to_have_value("read a.tif")


def test_a_crop_is_dragged(visit):
    save("a.png", photo(100, 120))
    page = visit("a.png")
    add(page, "crop"), press(page, "Drag on the picture")
    expect(page.locator(".leaflet-layer")).to_have_count(1)
    expect(page.locator(".map img")).to_have_js_property("naturalWidth", 120)
    page.mouse.move(*at(page, 70, 50)), page.mouse.down()
    page.mouse.move(*at(page, 10, 20)), page.mouse.up()
    expect(line(page)).to_have_value("read a.png then crop 60x30 --at 10,20")


def test_rows_are_sorted_shown_on_the_picture_and_downloaded(visit, cli):
    mask = np.zeros((100, 120), np.uint8)
    mask[5:15, 5:15] = mask[40:80, 60:90] = mask[90:93, 2:5] = 255
    save("=1+1.png", mask)
    page = visit(".")
    enter(page, "calibrate 0.5um then regions --units")
    press(page, "area"), page.get_by_role("button", name="area").click()
    page.get_by_role("row").filter(has_text="300").first.click()
    assert page.locator("tbody tr[aria-selected] td:nth-child(2)").all_inner_texts() == [
        "300",
        "25",
        "2.25",
    ]
    expect(page.locator(".box")).to_be_visible()
    box = page.locator(".box").bounding_box()
    assert (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2) == pytest.approx(
        at(page, 75, 60), abs=2
    )
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    assert download.value.path().read_text() == cli(f"{line(page).input_value()} --csv").out


def test_a_pipeline_is_copied_saved_opened_and_survives_a_reload(visit, cli):
    save("in/a.png", photo())
    page, steps = visit("in"), "text 'it is # {stem}' --no-edge then write out/"
    enter(page, steps)
    for language, carry_out in (("command", lambda text: cli(text[6:])), ("Python", exec)):
        press(page, f"Copy {language}")
        expect(page.get_by_text("Copied")).to_be_visible()
        carry_out(page.evaluate("navigator.clipboard.readText()"))
        assert tree("out") == ["a.png"]
        shutil.rmtree("out")
    with page.expect_download() as download:
        press(page, "Save recipe")
    download.value.save_as("my.impro")
    press(page, "Undo")
    expect(line(page)).to_have_value("read in")
    page.locator("input[type=file]").set_input_files("my.impro")
    expect(line(page)).to_have_value(f"read in then {steps}")
    page.reload()
    expect(line(page)).to_have_value(f"read in then {steps}")
    press(page, "Undo")
    expect(line(page)).to_have_value("read in")
    expect(line(visit("in --recipe my.impro"))).to_have_value(f"read in then {steps}")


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


def test_faces_are_grouped_named_enrolled_and_recognised(visit, cli, data, networks):
    Path("in").mkdir()
    for number, person in enumerate(sorted((data / "lfw" / "people").iterdir())[:3]):
        for picture in sorted(person.iterdir())[:6]:
            cli(f"read {picture} then crop 150x170 then write in/{number}-{picture.name}")
    page = visit("in")
    press(page, "Faces"), press(page, "Find faces")
    page.get_by_label("Name of group-1").fill("<b>{one}")
    page.get_by_label("Name of group-2").fill("two")
    page.locator("button.face").first.click()
    with page.expect_response(lambda r: "found_faces" in r.url and not r.json()["isRunning"]):
        press(page, "Find faces")
    expect(page.get_by_label("Name of group-2")).to_have_value("two")
    press(page, "Enrol")
    expect(page.get_by_text("people.faces holds 11 pictures of 2 people")).to_be_visible()
    library = page.get_by_role("region", name="Library")
    for name in ("<b>{one}", "two", "unknown"):
        expect(library.locator(".person").filter(has_text=name)).to_contain_text("6 faces")
    expect(
        library.locator(".person").filter(has_text="eigenfaces").locator("img[src]").nth(2)
    ).to_be_visible()
    assert {row["person"] for row in cli("face-list people.faces --json").rows} == {
        "<b>{one}",
        "two",
    }
    press(page, "Rename <b>{one}")
    page.get_by_label("New name of <b>{one}").fill("unknown"), press(page, "Save")
    expect(library.get_by_role("alert")).to_contain_text("is a status")
    page.get_by_label("New name of <b>{one}").fill("two")
    expect(library.get_by_role("button", name="Merge the two")).to_be_visible()
    page.get_by_label("New name of <b>{one}").fill("--{Ann}"), page.keyboard.press("Enter")
    expect(library.locator(".person").filter(has_text="--{Ann}")).to_contain_text("6 faces")
    expect(page.get_by_label("Name of group-1")).to_have_value("--{Ann}")
    assert Library.open("people.faces").pictures_per_person == {"--{Ann}": 5, "two": 6}
    stored = Path("people.faces").read_bytes()
    press(page, "Pipeline")
    enter(page, "face-detect then face-recognize people.faces")
    page.locator("tbody tr[aria-selected]").first.click()
    expect(page.locator(".box")).to_be_visible()
    page.get_by_role("listbox", name="Files").press("End")
    for step in ("face-learn people.faces", "face-enroll people.faces --person x"):
        enter(page, step)
        expect(page.get_by_text("It acts only in a run")).to_be_visible()
        expect(page.locator(".stage")).to_have_attribute("aria-busy", "false")
    assert Path("people.faces").read_bytes() == stored
