"""What the browser tests do on the page."""

import io

import numpy as np
import PIL.Image
from playwright.sync_api import expect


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
