"""Files, steps and their forms, in a browser."""

import shutil
from pathlib import Path

from gestures import add, enter, line, press
from playwright.sync_api import expect

from kit import ROOT, photo, save, tree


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
