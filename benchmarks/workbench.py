"""The workbench in a real browser: from a moved slider to its result, and a huge picture.

python benchmarks/workbench.py [--folder DIR]
"""

import argparse
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import inputs
import numpy as np
import PIL.Image
import tifffile
from playwright.sync_api import sync_playwright
from speed import describe_machine, environment

# The last step's first slider is moved through these values.
SLIDERS = {
    "gamma 2": np.arange(1.1, 2, 0.1),
    "levels 10% 90%": range(11, 20),
    "threshold 50%": range(41, 50),
    "saturation 1": np.arange(1.1, 2, 0.1),
    "resize 50%": range(41, 50),
    "blur 1": np.arange(1.2, 3, 0.2),
    "sharpen": np.arange(1.1, 2, 0.1),
    "gray then blur 2 then threshold 50%": range(41, 50),
    "rotate 1 --keep-size": range(2, 11),
}
# Milliseconds from the event until a frame has been drawn with all the new tiles.
MOVE = """(slider, value) => new Promise((done) => {
    const start = performance.now();
    const drawn = () => requestAnimationFrame(() => done(performance.now() - start));
    const map = document.querySelector(".map");
    new MutationObserver(drawn).observe(map, {attributeFilter: ["data-shown"]});
    slider.value = value;
    slider.dispatchEvent(new Event("input"));
})"""


@inputs.made("24mp.jpg")
def photo(path):
    PIL.Image.fromarray(inputs.photograph(6000, 4000, 1)).save(path, quality=92)


@inputs.made("400mp.tif")
def huge(path):
    band = np.tile(inputs.photograph(2000, 2000, 0), (1, 10, 1))
    strips = (band[top : top + 16].tobytes() for _ in range(10) for top in range(0, 2000, 16))
    tifffile.imwrite(path, strips, shape=(20000, 20000, 3), dtype="uint8", rowsperstrip=16)


@contextmanager
def opened(page, path):
    line = ["impro", "workbench", path, "--no-browser"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True, env=environment()) as server:
        try:
            page.goto(server.stdout.readline().split()[-1])
            start = time.perf_counter()
            page.wait_for_selector("[data-shown]")
            print(f"\n{path} is shown after {time.perf_counter() - start:.1f} s")
            yield
            status = Path(f"/proc/{server.pid}/status").read_text()
            print(f"Peak: {int(status.partition('VmHWM:')[2].split()[0]) / 1024:.0f} MB")
        finally:
            server.terminate()


def settle(page):
    page.wait_for_timeout(300)
    page.wait_for_selector(".stage[aria-busy=false]")
    page.wait_for_selector(".leaflet-tile:not(.leaflet-tile-loaded)", state="detached")


def sliders(page):
    print("| Steps | Whole picture, ms | At full zoom, ms |\n|---|--:|--:|")
    for steps, values in SLIDERS.items():
        page.get_by_label("Command line").fill(steps)
        page.keyboard.press("Enter")
        medians, slider = [], page.locator(".open input[type=range]").first
        for zoom, some in (("Fit", values[::2]), ("1:1", values[1::2])):
            settle(page)
            page.get_by_role("button", name=zoom).click()
            settle(page)
            medians.append(statistics.median(slider.evaluate(MOVE, f"{v:g}") for v in some))
        print(f"| `{steps}` | {medians[0]:.0f} | {medians[1]:.0f} |", flush=True)


def panning(page):
    page.get_by_role("button", name="1:1").click()
    for step in range(40):
        page.mouse.move(600, 600), page.mouse.down(), page.mouse.move(400, 150), page.mouse.up()
        if step % 10 == 9:
            page.get_by_role("button", name="Zoom out").click()
            settle(page)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--folder", type=Path, help="keep the inputs here, for the next time")
    folder = parser.parse_args().folder
    describe_machine()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        os.chdir(folder or scratch)
        photo(), huge()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        with opened(page, "24mp.jpg"):
            sliders(page)
        with opened(page, "400mp.tif"):
            panning(page)


if __name__ == "__main__":
    main()
