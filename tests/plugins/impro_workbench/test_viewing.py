"""The picture and the table, in a browser."""

import re

import cv2
import numpy as np
import pytest
import skimage.segmentation
import tifffile
from playwright.sync_api import expect

from gestures import add, at, enter, line, on_screen, press
from impro import Image, write
from kit import load, noise, photo, save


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
    page.get_by_label("T", exact=True).fill("2")
    page.get_by_label("Channel", exact=True).fill("2")
    assert np.array_equal(on_screen(page)[..., 0], stack[2, 1])
    page.get_by_label("Shown as white in 1").fill("85")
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


def settled(page):
    expect(page.locator(".stage")).to_have_attribute("aria-busy", "false")
    expect(page.locator(".leaflet-tile:not(.leaflet-tile-loaded)")).to_have_count(0)
    expect(page.locator(".leaflet-layer")).to_have_count(1)


def drag(page, start, end):
    expect(page.locator(".drawing")).to_be_visible()
    page.mouse.move(*at(page, *start)), page.mouse.down()
    page.mouse.move(*at(page, *end)), page.mouse.up()


def test_a_resting_pointer_follows_the_frame_and_a_dim_channel_shows(visit):
    stack = noise(2, 3, 2, 40, 50).astype(np.uint16) * 16
    stack[:, :, 1] //= 64
    stack[0] //= 2
    tifffile.imwrite("a.tif", stack, imagej=True, metadata={"axes": "TZCYX"})
    page, sample = visit("a.tif"), "20, 30: {} {}".format
    enter(page, "add 1"), settled(page)
    page.mouse.move(*at(page, 20.5, 30.5))
    expect(page.get_by_label("Sample")).to_have_text(sample(*stack[0, 0, :, 30, 20] + 1))
    for axis, frame in (("Z", stack[0, 1]), ("T", stack[1, 1])):
        page.get_by_label(axis, exact=True).press("ArrowRight")
        expect(page.get_by_label("Sample")).to_have_text(sample(*frame[:, 30, 20] + 1))
    page.keyboard.press("b")
    expect(page.get_by_label("Sample")).to_have_text(sample(*stack[1, 1, :, 30, 20]))
    for t in (0, 1):
        page.get_by_label("T", exact=True).fill(f"{t}")
        expect(page.locator(".caption")).to_have_text(f"t {t}, z 1")
        expected = np.moveaxis(stack[t, 1], 0, 2) * (255 / stack.max(axis=(0, 1, 3, 4)))
        assert np.abs(on_screen(page)[..., :2] - expected).max() <= 1


def test_a_step_that_is_off_wrong_or_failing_shows_its_input_and_can_be_dragged_on(visit):
    write([Image(photo(100, 120, seed=seed)) for seed in range(2)], "a.tif")
    page = visit("a.tif")
    enter(page, "resize 50% then crop 500x500 --at 70,0")
    expect(page.get_by_text("Input of crop, which fails here")).to_be_visible()
    expect(page.get_by_label("Frame", exact=True)).to_be_visible()
    spoilers = (
        lambda: None,
        lambda: page.get_by_label("size", exact=True).fill("wide"),
        lambda: page.get_by_label("Use crop").uncheck(),
    )
    for number, spoil in enumerate(spoilers):
        spoil(), press(page, "Drag on the picture")
        drag(page, (40, 30), (10 + number, 20))
        expect(page.get_by_label("size", exact=True)).to_have_value(f"{30 - number}x10")
        expect(page.get_by_label("at", exact=True)).to_have_value(f"{10 + number},20")


def test_a_row_and_its_object_find_each_other_and_a_reload_brings_the_view_back(visit):
    planes = np.full((60, 80, 3), 20, np.uint8)
    planes[5:15, 5:15, 0] = planes[30:50, 40:70, 1] = planes[5:10, 60:66, 1] = 200
    save("a.png", planes)
    page = visit("a.png")
    enter(page, "split then threshold 100 then label then regions")
    chosen = page.locator("tbody tr[aria-selected=true]")
    page.get_by_role("row").filter(has_text="600").click()
    expect(page.locator(".caption")).to_contain_text("channel green")
    expect(page.locator(".box")).to_be_visible()
    box = page.locator(".box").bounding_box()
    centre = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    assert centre == pytest.approx(at(page, 55, 40), abs=2)
    page.mouse.click(*at(page, 62, 7))
    expect(chosen).to_contain_text("62.5")
    chosen.click()
    edge = skimage.segmentation.find_boundaries(planes[..., 1] > 100, mode="inner")
    assert np.array_equal((on_screen(page) != planes).any(axis=2), edge)
    press(page, "area"), press(page, "Plot")
    page.get_by_role("row").filter(has_text="600").click()
    press(page, "Zoom in"), page.get_by_label("Channel", exact=True).fill("2")
    zoom = page.get_by_label("Zoom", exact=True).inner_text()
    page.reload()
    expect(chosen).to_contain_text("600")
    expect(page.locator(".box")).to_be_visible()
    expect(page.locator("th[aria-sort=ascending]")).to_have_text("area")
    expect(page.get_by_label("Zoom", exact=True)).to_have_text(zoom)
    expect(page.get_by_label("Channel", exact=True)).to_have_value("2")
    bars = page.get_by_role("img", name="Count by area").locator("title").all_text_contents()
    assert [int(bar.split()[-1]) for bar in bars] == np.histogram([100, 600, 30], 4)[0].tolist()


def test_a_step_goes_before_the_one_that_asks_for_it_and_areas_start_small(visit):
    tifffile.imwrite("a.tif", noise(2, 1000, 1100), imagej=True, metadata={"axes": "CYX"})
    page = visit("a.tif")
    enter(page, "threshold 255 then regions")
    expect(page.get_by_text("Input of threshold, which fails here")).to_be_visible()
    add(page, "channel")
    expect(line(page)).to_have_value("read a.tif then channel 0 then threshold 255 then regions")
    page.locator(".title").last.click(), settled(page)
    page.get_by_label("min area slider").press("ArrowRight")
    expect(line(page)).to_have_value(re.compile("--min-area 2$"))
    add(page, "fill holes")
    expect(line(page)).to_have_value(re.compile("fill-holes then regions"))


def test_two_tabs_keep_their_own_steps_and_downloads(visit, cli):
    save("a.png", photo())
    pages = [visit("a.png")]
    pages.append(pages[0].context.new_page())
    pages[1].goto(pages[0].url)
    for page, steps in zip(pages, ("stats", "invert then stats"), strict=True):
        enter(page, steps)
        expect(page.get_by_role("heading", name="1 row")).to_be_visible()
    for page, steps in zip(pages, ("stats", "invert then stats"), strict=True):
        with page.expect_download() as download:
            page.get_by_role("link", name="Download CSV").click()
        assert download.value.path().read_text() == cli(f"read a.png then {steps} --csv").out
        page.reload()
        expect(line(page)).to_have_value(f"read a.png then {steps}")


def test_other_files_show_the_same_step_and_a_large_one_ends_exact(visit):
    for name, level in (("1", 50), ("2", 200)):
        save(f"in/{name}.png", np.tile(np.pad(np.full((9, 9), level, np.uint8), 9), 2))
    save("in/3.png", np.zeros((20, 20), np.uint8))
    large = save("large.bmp", np.tile(photo(100, 120), (15, 15, 1)))
    page = visit(".")
    enter(page, "read in then crop 25x25 --at 22,0 then threshold 100 then regions")
    press(page, "Other files")
    others = page.get_by_role("group", name="Other files").get_by_role("button")
    expect(others).to_have_text([re.compile(each) for each in ("0 rows", "1 row", "Fails")])
    enter(page, "read large.bmp then add 1"), settled(page)
    page.route("**/api/preview", lambda route: None)  # which holds the exact result back
    page.get_by_label("other", exact=True).fill("9")
    expect(page.get_by_text("Rough preview")).to_be_visible()
    page.locator(".map").hover()
    expect(page.get_by_label("Sample")).to_be_empty()
    page.unroute("**/api/preview")
    expect(page.get_by_text("Rough preview")).to_be_hidden()
    x, y, *values = map(int, re.findall(r"\d+", sampled(page)))
    assert values == cv2.add(large, (9, 9, 9, 0))[y, x].tolist()


def sampled(page):
    expect(page.get_by_label("Sample")).to_have_text(re.compile(r": \d"))
    return page.get_by_label("Sample").inner_text()
