"""The main uses, in Firefox. Playwright drives only its own build of that, so Marionette does."""

import shutil
import socket
import subprocess
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from marionette_driver import By, Wait
from marionette_driver.errors import MarionetteException
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

from facepro import Library
from kit import load, missing, photo, save

CANVAS = """
const image = document.querySelector(".map img");
const canvas = new OffscreenCanvas(image.naturalWidth, image.naturalHeight).getContext("2d");
canvas.drawImage(image, 0, 0);
return [...canvas.getImageData(0, 0, image.naturalWidth, image.naturalHeight).data];
"""


class Page:
    def __init__(self, driver):
        self.driver = driver

    def wait(self, condition):
        return Wait(self.driver, 30, ignored_exceptions=MarionetteException).until(condition)

    def find(self, selector, text=""):
        def first(driver):
            found = driver.find_elements(By.CSS_SELECTOR, selector)
            return next((e for e in found if text in e.text and e.is_enabled()), None)

        return self.wait(first)

    def enter(self, steps):
        self.find("textarea").send_keys(Keys.CONTROL + "a")
        self.find("textarea").send_keys(steps + Keys.ENTER)
        self.expect_line(steps)

    def expect_line(self, end):
        self.wait(lambda _: self.find("textarea").get_property("value").endswith(end))

    def press_on_picture(self, start, end):
        """Press the mouse at one pixel of a picture of one tile, and let go at another."""
        self.find(".stage[aria-busy=false] .leaflet-layer:only-child .leaflet-tile-loaded")
        box, width = (
            self.find(".map img").rect,
            self.find(".map img").get_property("naturalWidth"),
        )
        first, last = (np.multiply(each, box["width"] / width) for each in (start, end))
        places = [np.add(each, (box["x"], box["y"])).round().astype(int) for each in (first, last)]
        mouse = self.driver.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        mouse.pointer_move(*places[0].tolist()).pointer_down()
        mouse.pointer_move(*places[1].tolist()).pointer_up().perform()


@pytest.fixture
def firefox(tmp_path_factory):
    program = shutil.which("firefox-esr") or shutil.which("firefox") or missing("Firefox")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    profile = tmp_path_factory.mktemp("firefox")
    (profile / "user.js").write_text(f'user_pref("marionette.port", {port});\n')
    line = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            driver = Marionette(port=port)
            driver.raise_for_port(timeout=60)
            driver.start_session()
            driver.set_window_rect(width=1366, height=850)
            yield Page(driver)
            driver.delete_session()
        finally:
            process.terminate()


def test_the_main_uses(firefox, serve, data, networks):
    source = save("in/a.png", photo(60, 80))
    page = firefox
    page.driver.navigate(serve("."))
    page.expect_line("read ."), page.enter("read in then invert")
    page.find(".stage[aria-busy=false] .leaflet-layer:only-child .leaflet-tile-loaded")
    expected = np.dstack([255 - source, np.full((60, 80), 255)]).ravel().tolist()
    page.wait(lambda driver: driver.execute_script(CANVAS) == expected)

    page.find("#search").send_keys("crop" + Keys.ENTER)
    page.find(".open button", "Drag on the picture").click()
    page.find(".drawing"), page.press_on_picture((50, 40), (10, 20))
    page.expect_line("crop 40x20 --at 10,20")
    page.find("#search").send_keys("save" + Keys.ENTER)
    page.find(".open .title", "write")
    page.driver.refresh()
    page.find("header button", "Run").click(), page.find("dialog button", "Run on").click()
    page.find("dialog h2", "Done: 1 file written"), page.find("dialog button", "Close").click()
    assert np.array_equal(load("out/a.png"), 255 - source[20:40, 10:50])

    save("spots/a.png", np.kron([[0, 0, 0, 0], [200, 0, 90, 90]], np.ones((20, 20))).astype("u1"))
    page.enter("read spots then threshold 50 then label then regions")
    page.find("h2", "2 rows"), page.press_on_picture((50, 30), (50, 30))
    page.find("tr[aria-selected=true]", "800"), page.find(".box")
    page.find(".open input[type=range]").send_keys(Keys.END)
    page.wait(lambda _: "--min-area" in page.find("textarea").get_property("value"))

    Path("people").mkdir()
    for number in (1, 2, 3):
        face = PIL.Image.open(data / f"lfw/people/p01/{number}.jpg").crop((50, 40, 200, 210))
        face.save(f"people/{number}.png")
    page.enter("read people")
    page.find("header button", "Faces").click(), page.find("button", "Find faces").click()
    for keys in ("Ann", Keys.ENTER):
        page.find("[aria-label='Name of group 1']").send_keys(keys)
    page.find(".face-status", "3 pictures of 1 person")
    assert Library.open("people.faces").pictures_per_person == {"Ann": 3}
