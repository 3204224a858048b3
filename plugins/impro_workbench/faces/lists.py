"""The people and the unnamed faces, as the page lists them."""

import re
from collections.abc import Mapping

from impro_workbench.faces.finding import Face
from impro_workbench.faces.libraries import Contents
from impro_workbench.faces.matching import Identity
from impro_workbench.tabs import Json


def describe_faces(faces: Mapping[str, Face], identities: Mapping[str, Identity]) -> list[Json]:
    """Describe each face. A picture in which none was found counts only if it is recognised."""
    return [
        {"face": id, "file": face.file, "frame": face.frame, "box": face.box}
        | identities[id]._asdict()
        for id, face in faces.items()
        if face.crop or identities[id].person
    ]


def make_lists(contents: Contents, faces: list[Json], groups: Mapping[str, str]) -> Json:
    """Sort faces into people's stored pictures, those recognised as them, groups and the rest."""
    stored: dict[str, Json] = {
        picture: {"picture": picture, "person": name} for picture, name in contents.owners.items()
    }
    people: dict[str, Json] = {
        name: {"name": name, "stored": [stored[picture] for picture in pictures], "seen": []}
        for name, pictures in contents.list_by_person().items()
    }
    unnamed: dict[str | None, list[Json]] = {}
    for face in faces:
        if face["picture"] and "face" not in stored[face["picture"]]:
            stored[face["picture"]].update(face)
        elif face["person"]:
            people[face["person"]]["seen"].append(face)
        else:
            unnamed.setdefault(groups.get(face["face"]), []).append(face)
    singles = unnamed.pop(None, [])
    largest_first = sorted(unnamed.items(), key=lambda group: -len(group[1]))
    return {
        "people": [people[name] for name in sorted(people, key=_spell_for_sorting)],
        "groups": [{"id": id, "faces": theirs} for id, theirs in largest_first],
        "singles": singles,
    }


def _spell_for_sorting(name: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name.casefold())
