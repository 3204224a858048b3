"""The command line and recipes, in a browser."""

import shutil

from gestures import enter, line, press
from playwright.sync_api import expect

from kit import photo, save, tree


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
