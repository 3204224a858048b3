"""What the Faces tab asks of the server, without a browser."""

import shutil
from pathlib import Path

import pytest

from facepro import Library
from impro import ImproError, Pipeline
from impro_workbench.faces import Faces
from impro_workbench.lines import Lines
from kit import ROOT


@pytest.fixture
def faces():
    return Faces(Lines(Pipeline()))


def list_people(faces, library):
    return {
        p["name"]: p["stored"] for p in faces.view_faces(library, None, None)["lists"]["people"]
    }


@pytest.mark.parametrize("format", [1, 2])
def test_an_old_library_is_changed_and_put_back(faces, format):
    shutil.copy(ROOT / f"tests/plugins/facepro/released/{format}/gabor.faces", "a.faces")
    before, people = Path("a.faces").read_bytes(), list_people(faces, "a.faces")
    assert {name: len(theirs) for name, theirs in people.items()} == (
        Library.open("a.faces").pictures_per_person
    )
    change = faces.forget_person("a.faces", "s2", [people["s2"][0]["picture"]])["change"]
    assert list_people(faces, "a.faces")["s2"] == people["s2"][1:]
    faces.turn_change("a.faces", change, is_undone=True)
    assert Path("a.faces").read_bytes()[100:] == before[100:]
    assert list_people(faces, "a.faces") == people


def test_a_refused_change_leaves_nothing(faces, cli):
    cli("face-sample --people 3 --pictures 3 then face-train a.faces --method gabor")
    before, people = Path("a.faces").read_bytes(), list_people(faces, "a.faces")
    with pytest.raises(ImproError, match="no picture gone"):
        faces.name_faces(
            "a.faces", None, "x", [], [people["s1"][0], {"person": "s2", "picture": "gone"}]
        )
    assert Path("a.faces").read_bytes() == before
    assert not list(Path().glob(".impro-*"))
    stamp = faces.view_faces("a.faces", None, None)["stamp"]
    assert "lists" not in faces.view_faces("a.faces", None, stamp)


def test_what_is_no_library_is_left_alone(faces):
    Path("notes.txt").write_text("mine " * 200)
    assert "not a face library" in faces.view_faces("notes.txt", None, None)["problem"]
    with pytest.raises(ImproError, match="not a face library"):
        faces.retrain_library("notes.txt")


def test_missing_networks_are_told(faces, monkeypatch, tmp_path):
    monkeypatch.setenv("IMPRO_MODELS", str(tmp_path))
    assert "impro face-models" in faces.view_faces("a.faces", None, None)["missing"]
