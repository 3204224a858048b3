"""The Faces tab, in a browser."""

from pathlib import Path

from gestures import enter, press
from playwright.sync_api import expect

from facepro import Library


def test_faces_are_grouped_named_enrolled_and_recognised(visit, cli, data, networks):
    Path("in").mkdir()
    for number, person in enumerate(sorted((data / "lfw" / "people").iterdir())[:3]):
        for picture in sorted(person.iterdir())[:6]:
            cli(f"read {picture} then crop 150x170 then write in/{number}-{picture.name}")
    page = visit("in")
    press(page, "Faces"), press(page, "Find faces")
    page.get_by_label("Name of group-1").fill("<b>{one}")
    page.get_by_label("Name of group-2").fill("two")
    page.locator("button.face").first.click()
    with page.expect_response(lambda r: "found_faces" in r.url and not r.json()["isRunning"]):
        press(page, "Find faces")
    expect(page.get_by_label("Name of group-2")).to_have_value("two")
    press(page, "Enrol")
    expect(page.get_by_text("people.faces holds 11 pictures of 2 people")).to_be_visible()
    library = page.get_by_role("region", name="Library")
    for name in ("<b>{one}", "two", "unknown"):
        expect(library.locator(".person").filter(has_text=name)).to_contain_text("6 faces")
    expect(
        library.locator(".person").filter(has_text="eigenfaces").locator("img[src]").nth(2)
    ).to_be_visible()
    assert {row["person"] for row in cli("face-list people.faces --json").rows} == {
        "<b>{one}",
        "two",
    }
    press(page, "Rename <b>{one}")
    page.get_by_label("New name of <b>{one}").fill("unknown"), press(page, "Save")
    expect(library.get_by_role("alert")).to_contain_text("is a status")
    page.get_by_label("New name of <b>{one}").fill("two")
    expect(library.get_by_role("button", name="Merge the two")).to_be_visible()
    page.get_by_label("New name of <b>{one}").fill("--{Ann}"), page.keyboard.press("Enter")
    expect(library.locator(".person").filter(has_text="--{Ann}")).to_contain_text("6 faces")
    expect(page.get_by_label("Name of group-1")).to_have_value("--{Ann}")
    assert Library.open("people.faces").pictures_per_person == {"--{Ann}": 5, "two": 6}
    stored = Path("people.faces").read_bytes()
    press(page, "Pipeline")
    enter(page, "face-detect then face-recognize people.faces")
    page.locator("tbody tr[aria-selected]").first.click()
    expect(page.locator(".box")).to_be_visible()
    page.get_by_role("listbox", name="Files").press("End")
    for step in ("face-learn people.faces", "face-enroll people.faces --person x"):
        enter(page, step)
        expect(page.get_by_text("It acts only in a run")).to_be_visible()
        expect(page.locator(".stage")).to_have_attribute("aria-busy", "false")
    assert Path("people.faces").read_bytes() == stored
