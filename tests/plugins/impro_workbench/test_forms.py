"""The sliders and first values of steps, in a browser."""

from pathlib import Path

import numpy as np
import tifffile
from playwright.sync_api import expect

from gestures import add, enter, line, press
from impro_workbench.samples import save_nuclei
from kit import photo, plugin, save

_COOL = '''
from typing import Annotated

def cool(
    image: Image,
    by: Annotated[float, Range(-100, -10)],
    *,
    below: Annotated[int, Range(max=-20)] = -30,
    side: Annotated[int, Range(1, unit="pixels")] = 3,
    trace: Annotated[float, Range(above=0, max=1e-4)] = 5e-5,
) -> Image:
    """Do nothing.

    Args:
        side: An odd number.
    """
    return image
'''


def slider(page, label):
    return page.get_by_label(f"{label} slider", exact=True)


def field(page, label):
    return page.get_by_label(label, exact=True)


def expect_ends(page, label, least, most):
    for key, word in (("Home", least), ("End", most)):
        slider(page, label).press(key)
        expect(field(page, label)).to_have_value(word)


def test_sliders_span_the_data_and_the_range(visit):
    ramp = np.linspace(0, 1, 60 * 80).reshape(60, 80)
    Path("in").mkdir()
    tifffile.imwrite("in/a.tif", (100 + ramp * 3900).astype(np.uint16))
    tifffile.imwrite("in/b.tif", (ramp * 1000 - 200).astype(np.int16))
    tifffile.imwrite("in/c.tif", (ramp / 512).astype(np.float32))
    page = visit(f"in {plugin('p.py', _COOL)}")
    add(page, "levels")
    expect(line(page)).to_have_value("read in then levels 295 2830")  # 5% and 70% of the way
    expect_ends(page, "black", "100", "2829")
    expect_ends(page, "white", "2830", "4000")
    enter(page, "threshold 3%")
    expect(slider(page, "level")).to_have_attribute("max", "6.11")  # 4000 is 6.104% of 65535
    field(page, "level").fill("otsu")
    for name, least, most in (("b.tif", "-200", "800"), ("c.tif", "0", "0.00196")):
        page.get_by_role("option", name=name).click()
        expect(slider(page, "level")).to_have_attribute("max", most)
        expect(slider(page, "level")).to_have_attribute("min", least)
    add(page, "regions")
    slider(page, "min area").press("ArrowRight")
    expect(field(page, "min area")).to_have_value("2")
    expect_ends(page, "min area", "1", "4800")

    enter(page, "flip"), add(page, "cool")
    expect(field(page, "by")).to_have_value("-55")
    expect_ends(page, "by", "-100", "-10")
    expect_ends(page, "below", "-70", "-20")
    expect_ends(page, "trace", "0.000001", "0.0001")
    slider(page, "side").press("ArrowRight")
    expect(field(page, "side")).to_have_value("5")
    field(page, "side").fill("71")
    expect_ends(page, "side", "1", "71")  # the span stays while the knob moves
    field(page, "side").fill("3")
    expect(slider(page, "side")).to_have_attribute("max", "15")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_new_steps_take_their_words_from_their_input(visit):
    channels = np.full((2, 60, 80), 100, np.uint16)
    channels[0, 10:30, 10:30] = 3000
    save_nuclei("a.ome.tif", channels)
    page, steps = visit("a.ome.tif"), "read a.ome.tif"
    for phrase in (
        "keep raw",
        "channel DAPI",
        "keep kept2",
        "tiles 40x30",
        "threshold otsu",
        "regions",
        "where area at-least 0",
        "summarize area",
    ):
        add(page, phrase.split()[0])
        steps += f" then {phrase}"
        expect(line(page)).to_have_value(steps)
        expect(page.locator(".stage")).to_have_attribute("aria-busy", "false")
    page.get_by_role("button", name="channel DAPI").click()
    page.locator(".form").get_by_role("button", name="GFP").click()
    expect(field(page, "which")).to_have_value("GFP")
    add(page, "compare")
    expect(field(page, "other")).to_have_value("raw")
    page.get_by_role("button", name="read a.ome.tif").click(), add(page, "mask")
    expect(field(page, "other")).to_have_value("")
    expect(page.locator(".open")).to_contain_text("put the step keep earlier")


def test_a_step_that_fails_on_this_picture_is_marked_and_can_be_dragged(visit):
    save("in/large.png", photo(300, 300)), save("in/small.png", photo(40, 40))
    page = visit("in")
    enter(page, "crop 50x50 --at 100,100 then invert")
    page.get_by_role("option", name="small.png").click()
    expect(page.locator(".card.wrong .title b")).to_have_text(["crop"])
    expect(page.locator(".card.wrong:not(.open)").get_by_role("alert")).to_be_visible()
    page.locator(".card.wrong .title").click()
    press(page, "Drag on the picture")
    expect(page.get_by_text("Drag a box")).to_be_visible()
    page.get_by_role("option", name="large.png").click()
    expect(page.locator(".card.wrong")).to_have_count(0)
