"""The workbench in a real browser: from a moved slider to its result, and a huge picture.

python benchmarks/workbench.py [--folder DIR] [LINE...]
"""

import argparse
import math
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

MASK = "gray then blur 2 then threshold 50% then"
# Every slider of the last step is moved. A word in capitals stands for its steps.
LINES = [
    *("gamma 2", "levels 10% 90%", "threshold 50%", "saturation 1.5", "normalize", "clahe"),
    *("add 20", "multiply 1.5", "resize 50%", "crop 50%", "pad 100", "trim", "rotate 5"),
    *("blur 5", "sharpen", "median 5", "bilateral 3", "denoise", "dog 2 6", "noise 5%", "canny"),
    *("lowpass 0.1", "highpass 0.1", "bandpass 0.05 0.15", "bandreject 0.05 0.15", "deskew"),
    *("text Hello", "overlay logo.png --size 15%", "tiles 2000x2000", "pyramid", "nuclei"),
    *("erode 5", "dilate 5", "open 5", "close 5", "tophat 15", "gray then threshold sauvola"),
    *("MASK fill-holes", "MASK filter-objects", "MASK label then expand 6", "MASK watershed"),
    *("keep a then MASK keep m then use a then outline m", "MASK regions", "gray then peaks"),
    "histogram",
]
EXACT = ".stage[aria-busy=false] [data-shown]:not([data-shown=rough])"
# Milliseconds from the event until a frame has been drawn that shows the new value: roughly,
# or else exactly.
MOVE = """(slider, direction) => new Promise((done) => {
    const [start, stage] = [performance.now(), document.querySelector(".stage")];
    const watcher = new MutationObserver((changes) => {
        const isRedrawn = changes.some((each) => each.attributeName === "data-shown");
        const hasRows = stage.querySelector(".table, .messages p") && stage.ariaBusy === "false";
        if (!isRedrawn && !hasRows) return;
        watcher.disconnect();
        requestAnimationFrame(() => done(performance.now() - start));
    });
    watcher.observe(stage, {subtree: true, attributeFilter: ["data-shown", "aria-busy"]});
    setTimeout(() => done(null), 20000);
    slider.stepUp(direction);
    slider.dispatchEvent(new Event("input"));
})"""


@inputs.made("24mp.jpg")
def photo(path):
    PIL.Image.fromarray(inputs.photograph(6000, 4000, 1)).save(path, quality=92)
    PIL.Image.fromarray(inputs.photograph(300, 200, 2)).save("logo.png")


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


def move(slider):
    """The median of five moves in a row, as in a drag."""
    direction = slider.evaluate("s => s.value - s.min < s.max - s.value ? 1 : -1")
    times = [slider.evaluate(MOVE, direction) for _ in range(5)]
    return statistics.median(each or math.inf for each in times)


def sliders(page, lines):
    print("| Steps | Sliders | Slowest, ms | At full zoom, ms | Then exact, s |")
    print("|---|--:|--:|--:|--:|")
    for steps in lines:
        page.get_by_label("Command line").fill(steps.replace("MASK", MASK))
        page.keyboard.press("Enter")
        settle(page)
        page.evaluate("document.querySelectorAll('.open details').forEach((d) => d.open = true)")
        found, slowest = page.locator(".open input[type=range]").all(), []
        for zoom in ("1:1", "Fit"):
            page.get_by_role("button", name=zoom).click()
            page.wait_for_timeout(300)
            slowest.append(max(map(move, found), default=0))
        start = time.perf_counter()
        page.wait_for_function("(shown) => document.querySelector(shown)", arg=EXACT)
        figures = f"{slowest[1]:.0f} | {slowest[0]:.0f} | {time.perf_counter() - start:.1f}"
        print(f"| `{steps}` | {len(found)} | {figures} |", flush=True)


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
    parser.add_argument("lines", nargs="*", default=LINES, help="the steps to time")
    arguments = parser.parse_args()
    describe_machine()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        os.chdir(arguments.folder or scratch)
        photo(), huge()
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--no-zygote"]
        )
        page = browser.new_page(viewport={"width": 1366, "height": 768}, bypass_csp=True)
        page.set_default_timeout(120_000)
        with opened(page, "24mp.jpg"):
            sliders(page, arguments.lines)
        with opened(page, "400mp.tif"):
            panning(page)


if __name__ == "__main__":
    main()
