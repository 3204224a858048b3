"""The picture and the table, in a browser."""

import re

import cv2
import numpy as np
import pytest
import tifffile
from gestures import add, at, enter, line, on_screen, press
from playwright.sync_api import expect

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
