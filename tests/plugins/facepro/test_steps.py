import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import impro
from facepro import Library
from facepro.steps import building, detecting, recognizing, viewing
from impro.testing import check_operator
from kit import load, noise, save, tree

pytestmark = pytest.mark.usefixtures("sample")
METHODS = ["gabor", "fisher", "mlp", "eigen"]


def people(cli, paths, library="a.faces", options=""):
    return [
        row["person"]
        for row in cli(f"read {paths} then face-recognize {library} {options} --json").rows
    ]


def listed(cli, library="a.faces"):
    return {row["person"]: row["pictures"] for row in cli(f"face-list {library} --json").rows}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("members", ["s1/1.png", "s[12]/1.png", "s[1-3]/[12].png", "s?/[1-5].png"])
def test_a_member_a_stranger_and_no_face(cli, method, members):
    person = "--person s1" * members.startswith("s1/")
    (summary,) = cli(
        f"read faces/{members} then face-train b.faces --method {method} {person} --json"
    ).rows
    assert summary["method"] == method
    save("noise.png", noise(112, 92))
    rows = cli(
        "read faces/s1/1.png faces/s11/1.png noise.png then face-recognize b.faces --json"
    ).rows
    assert [row["person"] for row in rows] == ["s1", "unknown", "not-a-face"]
    assert ["reason" in row for row in rows] == [False, True, True]
    assert all(row["nearest"].startswith("s") for row in rows)


def test_thresholds_set_by_hand(cli):
    assert people(cli, "faces/s11/1.png", options="--threshold 9")[0].startswith("s")
    assert people(cli, "faces/s1/6.png", options="--threshold 0") == ["unknown"]
    assert people(cli, "faces/s1/6.png", options="--face-threshold 1") == ["not-a-face"]
    assert cli("face-retrain a.faces --threshold 9 --json").rows[0]["threshold"] == 9
    assert cli("face-retrain a.faces --json").rows[0]["threshold"] == 9
    assert cli("face-retrain a.faces --method eigen --json").rows[0]["threshold"] > 100


def test_mixed_sizes_depths_and_colour_are_normalised(cli):
    cli("read faces/s1 then resize 150% then rgb then write mixed/s1/")
    cli("read faces/s2 then depth 16 then write mixed/s2/")
    cli("read mixed then face-train b.faces")
    assert people(cli, "faces/s[12]/1.png", "b.faces") == ["s1", "s2"]


def test_who_is_in_a_picture(cli):
    cli("read faces/s[12] then write flat/{dir}_{stem}.png")
    assert re.search(
        "ambiguous.*--person.*--label", cli("read flat then face-train b.faces", 2).err
    )
    assert "finds no name" in cli("read flat then face-train b.faces --label (x)", 2).err
    assert "is a status" in cli("read flat then face-train b.faces --person unknown", 2).err
    shutil.copytree("faces/s2", "other/s1")
    assert "both give the name" in cli("read faces/s1 other then face-train b.faces", 2).err
    shutil.copytree("faces/s3", "other/s1/beach")
    assert re.search("lies within.*--label", cli("read other then face-train b.faces", 2).err)
    assert not Path("b.faces").exists()
    cli("read flat then face-train b.faces --label ^(.+)_")
    assert listed(cli, "b.faces") == {"s1": 8, "s2": 8}


def test_preparation_is_remembered(cli):
    cli("read faces then resize 64x64 then equalize then blur 1 then face-train b.faces")
    for step in ("face-recognize", "face-learn", "face-enroll", "face-project"):
        assert (
            "`equalize then blur 1`" in cli(f"read faces/s1 then blur 1 then {step} b.faces", 2).err
        )
    assert people(
        cli, "faces/s1/1.png then equalize then blur 1.0 then write ready.png", "b.faces"
    ) == ["s1"]
    assert people(cli, "ready.png", "b.faces", "--as-is") == ["s1"]
    rows = cli("face-members b.faces then face-recognize b.faces --json").rows
    assert all(row["person"] == row["person_2"] for row in rows)


@pytest.mark.parametrize("method", METHODS)
def test_enrolling(cli, method):
    cli(f"face-retrain a.faces --method {method}")
    eigenfaces = Library.open("a.faces").model.space.axes
    for _ in range(2):
        assert "after the folder" in cli("read faces/s10/[1-5].png then face-enroll a.faces").err
    cli("face-members a.faces then face-enroll a.faces")
    assert "stored as s10" in cli("read faces/s10/1.png then face-enroll a.faces --person x").err
    assert listed(cli) == {f"s{number}": 5 for number in range(1, 11)}
    assert np.array_equal(Library.open("a.faces").model.space.axes, eigenfaces)
    assert people(cli, "faces/s10/6.png faces/s11/1.png") == ["s10", "unknown"]


def test_a_library_can_start_by_enrolling(cli):
    (
        cli("read faces/s1 then face-enroll new/b.faces"),
        cli("read faces/s2 then face-enroll new/b.faces"),
    )
    assert "face-retrain" in cli("read faces/s1 then face-recognize new/b.faces", status=2).err
    cli("face-retrain new/b.faces")
    assert people(cli, "faces/s[12]/1.png", "new/b.faces") == ["s1", "s2"]


def test_learning_and_renaming(cli):
    threshold = Library.open("a.faces").model.threshold
    rows = cli(
        "read faces/s11/[12].png faces/s1/6.png faces/s12/1.png then face-learn a.faces --json"
    ).rows
    assert [(row["person"], row["learnt"]) for row in rows] == [
        ("unknown", "learnt-1"),
        ("learnt-1", None),
        ("s1", None),
        ("unknown", "learnt-2"),
    ]
    assert people(cli, "faces/s11/1.png") == ["learnt-1"]
    assert Library.open("a.faces").model.threshold == threshold
    cli("face-rename a.faces learnt-1 s11"), cli("face-rename a.faces learnt-2 s1")
    assert (listed(cli)["s1"], len(listed(cli))) == (6, 10)
    assert people(cli, "faces/s1[12]/1.png") == ["s11", "s1"]
    assert (
        cli("read faces/s10/1.png then face-learn a.faces --json").rows[0]["learnt"] == "learnt-3"
    )
    assert "no person 'x'" in cli("face-rename a.faces x y", status=2).err


def test_retraining_at_a_smaller_size_loses_nothing(cli):
    before = cli("read faces/s1/6.png then face-recognize a.faces --json").rows
    cli("face-retrain a.faces --size 20x24"), cli("face-retrain a.faces --size 128x128")
    assert cli("read faces/s1/6.png then face-recognize a.faces --json").rows == before


def test_the_training_set_can_be_part_of_the_members(cli):
    (summary,) = cli(
        "read faces then face-train b.faces --train-per-person 1 --components 50 --json"
    ).rows
    assert (summary["pictures"], summary["eigenfaces"]) == (96, 11)


def test_projecting_and_rebuilding(cli):
    cli("read faces/s?/[1-5].png then face-train a.faces --components 44 --size 92x112 --overwrite")
    cli("face-eigenfaces a.faces --raw then stack then write basis.npy")
    (mean, *eigenfaces), face = np.load("basis.npy"), load("faces/s1/1.png")
    (row,) = cli("read faces/s1/1.png then face-project a.faces --json").rows
    assert row["weights"] == pytest.approx(np.tensordot(eigenfaces, face - mean), abs=0.01)
    cli("read faces/s1/1.png then face-reconstruct a.faces then write all.png")
    cli("read faces/s1/1.png then face-reconstruct a.faces --components 0 then write none.png")
    assert np.array_equal(load("all.png"), face)
    assert np.array_equal(load("none.png"), mean.round())
    cli("read faces/s1/1.png then face-reconstruct a.faces --components 45 then info", status=2)
    assert sum(
        row["variance"] or 0 for row in cli("face-eigenfaces a.faces --json").rows
    ) == pytest.approx(1)


def test_members_and_sorting(cli):
    cli("face-members a.faces then where person=s2 then write out/")
    assert tree("out") == [f"s2/{number}.png" for number in range(1, 6)]
    cli(
        "read faces/s1/7.png faces/s11/8.png then face-recognize a.faces "
        "then copy sorted/{person}/{stem}.png"
    )
    assert tree("sorted") == ["s1/7.png", "unknown/8.png"]


def test_the_report_is_one_page_in_which_names_stay_text(cli):
    shutil.copytree("faces/s1", "faces/<b>twin")
    cli("read faces then face-evaluate --method eigen --method mlp --strangers 2 --report r.html")
    page = Path("r.html").read_text()
    for part in (
        "Mean face",
        "Variance kept",
        "number of eigenfaces",
        "CMC",
        "DET",
        "Training curve",
        "taken for",
    ):
        assert part in page
    assert "&lt;b&gt;twin" in page
    assert "<b>" not in page
    assert all(
        address.startswith("data:")
        for address in re.findall(r'(?:src="|href="|url\()([^")]*)', page)
    )


def test_the_python_api():
    images = list(impro.read_all("faces/s[1-4]/[1-3].png"))
    Library.train(images, [image.origin.dir for image in images], method="fisher").save("b.faces")
    library = Library.open("b.faces")
    assert library.recognize(load("faces/s3/8.png")).person == "s3"
    assert library.forget("s3").recognize(impro.read("faces/s3/8.png")).status == "unknown"
    with pytest.raises(impro.ImproError, match="exists"):
        library.save("b.faces")


@pytest.mark.parametrize(
    ("step", "arguments"),
    [
        (recognizing.face_recognize, ["a.faces"]),
        (recognizing.face_learn, ["a.faces"]),
        (detecting.face_detect, []),
        (viewing.face_project, ["a.faces"]),
        (viewing.face_reconstruct, ["a.faces"]),
        (viewing.face_members, ["a.faces"]),
        (viewing.face_eigenfaces, ["a.faces"]),
        (viewing.face_list, ["a.faces"]),
        (viewing.face_sample, []),
        (building.face_retrain, ["a.faces"]),
        (building.face_rename, ["a.faces", "s1", "s2"]),
        (building.face_forget, ["a.faces", "s1"]),
    ],
)
def test_is_sound(step, arguments):
    check_operator(step, *arguments)


def test_training_is_sound():
    check_operator(building.face_train, "b.faces", person="s1")
    check_operator(building.face_enroll, "b.faces", person="s1")


def test_one_stored_picture_is_found_moved_and_forgotten(cli):
    cli("face-sample --people 3 --pictures 3 then write few/")
    cli("read few then face-train b.faces --method gabor")
    (row,) = cli("read few/s2/2.png then face-match b.faces --json").rows
    members = cli("face-members b.faces --ids --json").rows
    assert (row["picture"], row["picture_distance"] < 0.01) == (members[4]["picture"], True)
    cli(f"face-rename b.faces s2 Ann --picture {row['picture']}")
    assert Library.open("b.faces").pictures_per_person == {"s1": 3, "s2": 2, "Ann": 1, "s3": 3}
    assert "no picture" in cli(f"face-forget b.faces s2 --picture {row['picture']}", status=2).err
    cli(f"face-forget b.faces s1 --picture {members[0]['picture']}")
    left = cli("face-members b.faces --ids --json").rows
    assert [each["picture"] for each in left] == [each["picture"] for each in members[1:]]
