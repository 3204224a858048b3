"""Files, steps and their forms, in a browser."""

import shutil
from pathlib import Path

import PIL.Image
from playwright.sync_api import expect

from gestures import add, enter, line, press
from impro_workbench import examples
from kit import ROOT, photo, run, save, tree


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
    expect(page.locator(".stage")).to_contain_text("more/a.pdf")
    press(page, "more/")
    expect(page.locator(".files img[src]")).to_have_count(3)
    expect(page.get_by_role("option", name="<img src=x")).to_contain_text("Cannot be read")
    page.get_by_role("option", name="a.hips").click()
    expect(page.get_by_text("30 \N{MULTIPLICATION SIGN} 20")).to_be_visible()


def test_with_no_path_it_opens_on_samples_and_examples(visit):
    save("mine.png", photo())
    page = visit()
    page.set_viewport_size({"width": 900, "height": 600})
    for picture in page.locator(".examples img").all():
        expect(picture).to_have_js_property("naturalWidth", 160)
        expect(picture).to_be_in_viewport(ratio=1)
    expect(page.get_by_label("maxval", exact=True)).to_be_hidden()
    press(page, "Count nuclei")
    expect(page.get_by_role("heading", name="30 rows")).to_be_visible()
    press(page, "Working folder"), press(page, "Examples"), press(page, "Publish photos")
    expect(page.locator(".title").first).to_have_text("read .")
    expect(page.locator(".open .title b")).to_have_text("text")
    press(page, "Examples"), press(page, "Name faces")
    expect(page.locator("header").get_by_role("button", name="Faces", pressed=True)).to_be_visible()
    expect(page.locator("header").get_by_role("button", name="Undo")).to_have_count(0)
    page.keyboard.press("Control+z")
    expect(line(page)).to_have_value("read . then face-detect")
    assert tree() == ["mine.png"]


def test_the_examples_run_on_their_samples():
    examples.make_samples(Path("samples"))
    firsts = {"nuclei": "well0*", "pages": "book*", "photos": "cat*", "faces": "astronaut.jpg"}
    found = {
        e.name: run(f"read samples/{e.name}/{firsts[e.name]} then {e.line}")
        for e in examples.EXAMPLES
    }
    assert (len(found["nuclei"]), len(found["faces"])) == (30, 1)
    with PIL.Image.open("clean/book.tif") as sheet, PIL.Image.open("web/cat.jpg") as cat:
        assert (sheet.mode, cat.size) == ("1", (451, 300))


def test_keys_and_clicks_do_one_thing_and_can_be_undone(visit):
    save("in/a.png", photo()), save("in/b.png", photo()), save("in/more/deep/c.png", photo())
    page = visit("in")
    keys = page.keyboard
    add(page, "median")
    expect(page.get_by_label("size", exact=True)).to_be_focused()
    keys.type("7")
    expect(line(page)).to_have_value("read in then median 7")
    keys.press("Control+z")
    expect(line(page)).to_have_value("read in then median 5")

    enter(page, "crop 20x20 then flip then invert then gray")
    page.locator(".title").nth(2).click(), keys.press("Alt+ArrowDown"), keys.press("Alt+ArrowDown")
    expect(line(page)).to_have_value("read in then crop 20x20 then invert then gray then flip")
    expect(page.locator(".title").last).to_be_focused()
    page.locator(".title").nth(2).hover()
    page.get_by_label("Remove invert").dblclick(delay=30)
    expect(page.locator(".title b")).to_have_text(["read", "crop", "gray", "flip"])

    def remove_gray():
        page.locator(".title").nth(2).press("Delete")

    for leave in (
        lambda: keys.press("Escape"),
        remove_gray,
        lambda: keys.press("Control+z"),
        page.locator(".title").last.click,
        page.get_by_role("option", name="b.png").click,
    ):
        page.locator(".title").nth(1).click(), press(page, "Drag on the picture")
        expect(page.get_by_text("Drag a box")).to_be_visible()
        leave()
        expect(page.get_by_text("Drag a box")).to_be_hidden()

    line(page).fill("half a line")
    page.get_by_role("button", name="more/").dblclick(delay=150), press(page, "deep/")
    expect(line(page)).to_have_value("half a line")
    press(page, "Undo")
    expect(page.locator(".title").first).to_have_text("read in/more")
    press(page, "Undo")
    expect(page.get_by_role("option", name="b.png")).to_have_attribute("aria-selected", "true")


def test_panels_are_resized_and_folded_and_stay_so(visit):
    save("in/a.png", photo())
    page = visit("in")
    files, steps = page.locator("aside.gallery"), page.locator("aside.steps")
    grip = page.get_by_role("separator", name="Resize Steps")
    grip.hover(), page.mouse.down(), page.mouse.move(grip.bounding_box()["x"] + 3.5 - 100, 300)
    page.mouse.up()
    expect(steps).to_have_css("width", "430px")
    page.get_by_role("separator", name="Resize Files").press("ArrowRight")
    press(page, "Fold Steps"), page.reload()
    expect(files).to_have_css("width", "240px")
    expect(page.get_by_label("Add a step")).to_be_hidden()
    page.keyboard.press("/")
    expect(page.get_by_label("Add a step")).to_be_focused()
    expect(steps).to_have_css("width", "430px")
    add(page, "threshold")
    for width, height in ((1024, 620), (900, 600)):
        page.set_viewport_size({"width": width, "height": height})
        expect(page.get_by_label("level slider")).to_be_in_viewport(ratio=1)
        expect(page.get_by_role("button", name="Run…")).to_be_in_viewport(ratio=1)
        assert page.locator(".stage").bounding_box()["width"] >= 400
        for slider in page.locator("input[type=range]:visible").all():
            assert slider.bounding_box()["width"] >= 70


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
