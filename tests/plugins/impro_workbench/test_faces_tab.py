"""The Faces tab, in a browser."""

import shutil
from pathlib import Path

import numpy as np
import PIL.Image
from playwright.sync_api import expect

from facepro import Library
from gestures import enter, press


def stored(path="people.faces"):
    return Library.open(path).pictures_per_person


def told(page, text):
    """Wait for the tab to say something, and to be done."""
    expect(page.locator(".face-status")).to_contain_text(text)
    expect(page.locator(".faces-tab")).to_have_attribute("aria-busy", "false")


def show(page, name):
    page.get_by_role("group", name="List").get_by_role("button", name=name).click()


def type_name(page, name):
    page.keyboard.type(name), page.keyboard.press("Enter")


def faces_of(page, label):
    return page.get_by_role("listbox", name=label, exact=True).get_by_role("option")


def test_the_tab_is_a_view_of_the_library(visit, cli, data, networks):
    Path("in").mkdir()
    for person, count in (("p01", 4), ("p02", 3), ("p03", 1)):
        for number in range(1, count + 1):
            photo = PIL.Image.open(data / f"lfw/people/{person}/{number}.jpg")
            photo.crop((50, 40, 200, 210)).save(f"in/{person}-{number}.png")
    Path("party").mkdir()
    guests = [PIL.Image.open(data / f"lfw/people/{p}/9.jpg") for p in ("p02", "p05", "p01")]
    row = np.hstack([guest.crop((55, 30, 195, 220)) for guest in guests])
    PIL.Image.fromarray(row).save("party/all.png")
    for number in range(120):
        PIL.Image.new("L", (8, 8), number).save(f"in/wall-{number}.png")
    page = visit("in")
    press(page, "Faces"), press(page, "Find faces")
    expect(faces_of(page, "Faces of group 1")).to_have_count(4)
    expect(page.get_by_role("log")).to_have_text(
        "No face was found (120 files)", use_inner_text=True
    )

    # A face that is taken out is not stored, and the focus goes on to the next group.
    page.get_by_label("Faces of group 1").press("End"), page.keyboard.press("Delete")
    page.get_by_label("Name of group 1").focus(), type_name(page, "--<b>{Ann}")
    type_name(page, "unknown"), told(page, "is a status")
    assert stored() == {"--<b>{Ann}": 3}
    page.reload()
    expect(page.get_by_label("Name of group 1")).to_have_value("unknown")
    expect(page.get_by_role("group", name="Group 1")).to_contain_text("is a status")
    page.get_by_label("Name of group 1").fill(""), type_name(page, "Ben"), told(page, "of 2 people")
    faces_of(page, "Faces in no group").click()
    page.get_by_label("Name of this face").focus(), type_name(page, "Cy")
    told(page, "of 3 people")
    assert stored() == {"--<b>{Ann}": 3, "Ben": 3, "Cy": 1}

    # Correcting leaves no ghost, and removing removes.
    page.get_by_label("Name of this face").focus(), type_name(page, "Cyd")
    told(page, "Named 1 face Cyd"), show(page, "People")
    press(page, "Rename --<b>{Ann}"), type_name(page, "Ann"), told(page, "Renamed")
    expect(faces_of(page, "Recognised as Ann")).to_have_count(1)
    faces_of(page, "Recognised as Ann").click()
    expect(page.locator(".face-box")).to_have_text(["Ann?"])
    page.keyboard.press("Delete"), page.reload(), told(page, "is not Ann")
    expect(page.locator(".face-box")).to_have_text(["unknown"])
    expect(faces_of(page, "Recognised as Ann")).to_have_count(0)
    expect(page.get_by_role("button", name="Unnamed 1")).to_be_visible()
    page.get_by_label("Pictures of Ben").press("End"), page.keyboard.press("Enter")
    expect(page.get_by_label("Name of this face")).to_be_focused()
    type_name(page, "Benny"), told(page, "of 4 people")
    expect(page.get_by_role("log")).to_contain_text("seem to show one person")
    press(page, "Rename Benny"), type_name(page, "bEN"), told(page, "Merged Benny into Ben")
    expect(page.get_by_label("Rename Ben")).to_be_focused()
    faces_of(page, "Pictures of Ben").first.locator(".remove").click(), told(page, "Removed")
    press(page, "Forget Cyd"), told(page, "Forgot")
    assert stored() == {"Ann": 3, "Ben": 2}
    page.reload(), told(page, "Forgot")
    page.keyboard.press("Control+z"), page.keyboard.press("Control+z")
    told(page, "Undone: Removed")
    assert stored() == {"Ann": 3, "Ben": 3, "Cyd": 1}
    page.keyboard.press("Control+Shift+z"), told(page, "Redone: Removed")
    assert stored() == {"Ann": 3, "Ben": 2, "Cyd": 1}

    # A second tab has a library of its own, and the shell's change is never overwritten.
    shutil.copy("people.faces", "other.faces")
    second = page.context.new_page()
    second.goto(page.url), press(second, "Faces")
    second.get_by_label("Library", exact=True).fill("other.faces"), second.keyboard.press("Enter")
    told(second, "other.faces holds")
    press(page, "Rename Ben"), type_name(page, "Bob"), told(page, "Renamed")
    assert stored("other.faces") == {"Ann": 3, "Ben": 2, "Cyd": 1}
    second.close()
    cli("face-rename people.faces Cyd Sid")
    page.keyboard.press("Control+z"), told(page, "changed meanwhile")
    expect(page.get_by_role("button", name="Undo")).to_be_disabled()
    assert stored() == {"Ann": 3, "Bob": 2, "Sid": 1}

    # After a restart the people are there, and a group photo opens with their names.
    page = visit("party")
    press(page, "Faces")
    expect(faces_of(page, "Pictures of Ann")).to_have_count(3)
    expect(page.locator(".face-box")).to_have_text(["Bob?", "unknown", "Ann?"])
    photo = page.get_by_alt_text("all.png").bounding_box()
    for place, box in enumerate(page.locator(".face-box").all()):
        box = box.bounding_box()
        assert (
            abs((box["x"] + box["width"] / 2 - photo["x"]) / photo["width"] * 3 - place - 0.5) < 0.1
        )
    page.locator(".face-box").nth(1).click(), type_name(page, "Eve")
    expect(page.locator(".face-box")).to_have_text(["Bob?", "Eve", "Ann?"])

    # A photo that came later is shown for its face, and one that was replaced says so.
    guests[0].crop((55, 30, 195, 220)).save("party/later.png")
    press(page, "Find faces"), show(page, "People")
    page.get_by_label("Recognised as Bob").get_by_role("option", name="later.png").click()
    expect(page.get_by_alt_text("later.png")).to_be_visible()
    listed = page.get_by_role("listbox", name="Files").get_by_role("option", selected=True)
    expect(listed).to_contain_text("later.png")
    guests[2].save("party/later.png"), page.reload()
    expect(page.get_by_text("This file has changed")).to_be_visible()
    expect(page.locator(".face-box")).to_have_count(0)
    show(page, "Eigenfaces")
    expect(page.get_by_alt_text("Eigenface 1", exact=True)).to_be_visible()

    # A preview never changes a library.
    before = Path("people.faces").read_bytes()
    press(page, "Pipeline")
    for step in ("face-learn people.faces", "face-enroll people.faces --person x"):
        enter(page, step)
        expect(page.get_by_text("It acts only in a run")).to_be_visible()
        expect(page.locator(".stage")).to_have_attribute("aria-busy", "false")
    assert Path("people.faces").read_bytes() == before


def test_tight_portraits_and_a_cancelled_search(visit, cli, data, networks):
    shutil.copytree(data / "orl", "all")
    cli("read all/s[1-6]/[1-5].pgm then face-train people.faces --method gabor")
    rows = cli("read all/s[1-6]/[67].pgm then face-recognize people.faces --json").rows
    known = [row for row in rows if row["status"] == "known"]
    page = visit("all")
    press(page, "Faces"), press(page, "Find faces"), press(page, "Cancel")
    told(page, "Partial: the search stopped")
    enter(page, "read all/s[1-6]/[67].pgm")
    expect(page.get_by_text("Partial")).to_be_hidden()
    press(page, "Find faces"), show(page, "People")
    seen = page.get_by_role("listbox", name="Recognised as").get_by_role("option")
    expect(seen).to_have_count(len(known))
    assert len(known) > 9
