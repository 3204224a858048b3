"""The command line and recipes, in a browser."""

import shutil
from pathlib import Path

from playwright.sync_api import expect

from gestures import add, enter, line, press
from kit import photo, plugin, save, tree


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


def test_a_pasted_line_is_read_as_a_shell_would_and_a_recipe_loses_nothing(visit):
    save("my photos/a.png", photo())
    own = plugin("own.py", "def same(a: Image) -> Image:\n    return a")
    page = visit(f". {own}")
    enter(
        page, '$ impro read my\\ photos/ --jobs 2 \\\n then text "say \\"hi\\"" then same > r.csv'
    )
    spelt = """read 'my photos/' then text 'say "hi"' then same --jobs 2"""
    expect(line(page)).to_have_value(spelt)
    expect(page.get_by_text("> r.csv is left out")).to_be_visible()
    press(page, "Copy command")
    expect(page.get_by_text("Copied")).to_be_visible()
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied == f"impro {spelt} {own}"
    enter(page, f"{copied} then invert")
    expect(line(page)).to_have_value(spelt.replace("same", "same then invert"))

    Path("latin.impro").write_bytes("text café".encode("latin-1"))
    page.locator("input[type=file]").set_input_files("latin.impro")
    expect(page.get_by_text("latin.impro is not UTF-8 text: save it as UTF-8")).to_be_visible()
    Path("off.impro").write_text("# off: blur 3\ninvert\n--jobs 1\n")
    page.locator("input[type=file]").set_input_files("off.impro")
    expect(line(page)).to_have_value("read 'my photos/' then invert --jobs 1")
    with page.expect_download() as download:
        press(page, "Save recipe")
    assert download.value.path().read_text() == Path("off.impro").read_text()


def test_the_search_adds_the_step_for_all_that_was_typed(visit):
    save("in/a.png")
    page, held = visit("in"), []
    search = page.get_by_role("combobox", name="Add a step")
    search.fill("fill holes")
    expect(page.locator("#found").get_by_role("option").first).to_contain_text("fill-holes")
    page.route("**/find_steps", lambda route: held.append(route), times=1)
    add(page, "-negate")  # while the list is still that of the older query
    expect(line(page)).to_have_value("read in then invert")
    for route in held:
        route.continue_()
    expect(page.get_by_role("listbox", name="Steps to add")).to_be_hidden()
