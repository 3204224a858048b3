"""The endpoints of the Faces tab. Each request names its library, and its search or photo."""

import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from starlette.responses import Response

from impro import ImproError, Origin, Pipeline, UsageError, is_accessible
from impro_workbench.drafts import Card
from impro_workbench.endpoints import call, download
from impro_workbench.faces.drawing import draw_data_address
from impro_workbench.faces.editing import History, Stored, name_faces
from impro_workbench.faces.libraries import Change, Library, Steps
from impro_workbench.faces.lists import describe_faces, make_lists
from impro_workbench.faces.searches import Found, Photo, Search, find_missing_networks
from impro_workbench.faces.snapshots import ChangedMeanwhile, make_version
from impro_workbench.jobs import Job
from impro_workbench.lines import Lines
from impro_workbench.tabs import Json

_MOST_SEARCHES, _MOST_PHOTOS, _EIGENFACES = 8, 40, 24


class Faces:
    def __init__(self, lines: Lines) -> None:
        self._lines, self._base = lines, lines.base
        self._libraries: dict[str, Library] = {}
        self._searches: dict[str, Search] = {}
        self._photos: dict[object, Photo] = {}  # the latest used last
        self._origins: dict[tuple[str, str], Origin] = {}
        self._history, self._lock = History(), threading.Lock()

    def list_jobs(self) -> list[Job]:
        return [job for search in list(self._searches.values()) for job in search.list_jobs()]

    @call
    def view_faces(self, library: str, search: str | None, shown: str | None) -> Json:
        """The state of a library and a search. The lists come only if they are not those shown."""
        file, found = self._get_library(library), self._searches.get(search or "")
        contents = file.read()
        view: Json = {
            "version": contents.version,
            "problem": contents.problem,
            "notes": contents.notes,
            "isUntrained": contents.is_untrained,
            "others": [] if contents.version else _list_libraries(),
            "missing": find_missing_networks(self._base),
        }
        matching = None
        if found:
            with found.lock:
                view["search"] = found.follow()
                if not view["search"]["isRunning"]:
                    matching = found.get_matching(file)
                    view["matching"] = matching.follow(contents)
        revision = matching.revision if matching and matching.has_answers else None
        view["stamp"] = f"{contents.version} {search} {revision}"
        if view["stamp"] != shown:
            faces = []
            if found and matching and revision is not None:
                faces = describe_faces(found.finds.faces, matching.identify(contents))
            lists = make_lists(contents, faces, found.groups if found else {})
            view["lists"] = lists | {"hasFaces": revision is not None}
        return view

    @call
    def find_faces(self, read: Card, library: str) -> str:
        folders = [os.path.realpath(path) for path in read["values"].get("path", ()) if path]
        has_library = os.path.isfile(library) and any(
            Path(library).resolve().is_relative_to(folder) for folder in folders
        )
        search = Search(self._base, self._make_reading(read), has_library)
        with self._lock:
            self._searches[search.id] = search
            for id, old in list(self._searches.items())[:-_MOST_SEARCHES]:
                if not any(job.is_running for job in old.list_jobs()):
                    del self._searches[id]
        return search.id

    @call
    def cancel_face_search(self, search: str) -> None:
        self._searches[search].cancel()

    @call
    def open_photo(
        self, library: str, search: str | None, read: Card, file: str, frame: int
    ) -> Json:
        """A photo's faces, and who they are."""
        photo, opened = self._get_photo(read, file, frame), self._get_library(library)
        contents, matching, problem = opened.read(), photo.get_matching(opened), ""
        try:
            matching.ask_now(list(photo.finds.faces.values()), contents)
        except ImproError as error:
            problem = str(error)
        found = self._searches.get(search or "")
        identities = matching.identify(contents, found.get_matching(opened) if found else None)
        faces = describe_faces(photo.finds.faces, identities)
        is_changed = bool(found and found.is_outdated_by(photo, file, frame))
        about = {"file": file, "version": contents.version, "isChanged": is_changed}
        return about | {"id": photo.id, "faces": faces, "notes": photo.notes, "problem": problem}

    @call
    def name_faces(
        self, library: str, search: str | None, name: str, faces: list[str], stored: list[Stored]
    ) -> Json:
        """Name faces of a search or a photo, and stored pictures."""
        chosen = [self._get_found(search).finds.faces[id] for id in faces]
        name = self._get_library(library).read().spell(name)
        answer = self._change(library, lambda steps: name_faces(steps, name, chosen, stored))
        # The lists show these faces as stored at once, and not only when all are recognised anew.
        opened = self._get_library(library)
        for found in list(self._searches.values()):
            theirs = [found.finds.faces[id] for id in faces if id in found.finds.faces]
            with suppress(ImproError):  # the search's own status tells it
                found.get_matching(opened).ask_now(theirs, opened.read())
        return answer | {"name": name}

    @call
    def rename_person(self, library: str, old: str, new: str) -> Json:
        new = self._get_library(library).read().spell(new, but=old)
        answer = self._change(library, lambda steps: steps.run(steps.make("face-rename", old, new)))
        return answer | {"name": new}

    @call
    def forget_person(self, library: str, person: str, pictures: Sequence[str] = ()) -> Json:
        """Remove a person, or just some of their pictures."""
        return self._change(
            library, lambda steps: steps.run(steps.make("face-forget", person, picture=pictures))
        )

    @call
    def retrain_library(self, library: str) -> Json:
        return self._change(library, lambda steps: steps.run(steps.make("face-retrain")))

    @call
    def turn_change(self, library: str, change: str, is_undone: bool) -> str:
        """Undo or redo a change, unless the library has been changed since. Gives its version."""
        opened, made = self._get_library(library), self._history.get(change)
        if made.path != opened.path:
            raise UsageError(f"that change was made to {made.path}")
        with opened.changing:
            try:
                made.turn(is_undone)
            except ChangedMeanwhile as error:
                verb = "undone" if is_undone else "redone"
                raise ImproError(f"{error}, so this cannot be {verb}") from error
        return made.version

    @call
    def list_eigenfaces(self, library: str) -> list[str]:
        """The mean face and the strongest eigenfaces, as addresses of pictures."""
        steps = self._get_library(library).make_steps()
        results = steps.run(steps.make("face-eigenfaces"))
        return [draw_data_address(r.image) for r in islice(results, _EIGENFACES + 1) if r.image]

    @download
    def face(self, search: str, id: str) -> Response:
        return _as_jpeg(self._get_found(search).finds.faces[id].thumbnail)

    @download
    def stored_face(self, library: str, id: str) -> Response:
        return _as_jpeg(self._get_library(library).read().pictures[id])

    @download
    def face_photo(self, id: str) -> Response:
        return _as_jpeg(self._get_found(id).finds.photo)

    def _change(self, library: str, make: Callable[[Steps], object]) -> Json:
        opened = self._get_library(library)
        made = Change(opened.path)
        with opened.changing, opened.change(made) as steps:
            make(steps)
        with self._lock:
            id = self._history.add(made)
        versions = {"before": make_version(made.other), "version": made.version}
        return versions | {"change": id, "notes": list(dict.fromkeys(steps.notes))}

    def _get_library(self, path: str) -> Library:
        if not path.strip() or "\0" in path or os.path.isdir(path):
            raise UsageError("give the library a file name, such as people.faces")
        if not is_accessible(path):
            raise UsageError(f"{path} lies outside the folders that this program was started with")
        return self._libraries.setdefault(os.path.realpath(path), Library(self._base, Path(path)))

    def _get_found(self, id: str | None) -> Found:
        for found in (*list(self._searches.values()), *list(self._photos.values())):
            if found.id == id:
                return found
        raise LookupError(id)

    def _make_reading(self, read: Card) -> Pipeline:
        draft = self._lines.make_draft([read])
        for problem in draft.problems[0].values():
            raise UsageError(f"read: {problem}")
        return draft.pipeline

    def _get_photo(self, read: Card, file: str, frame: int) -> Photo:
        reading = self._make_reading(read)
        line = str(reading)
        if (line, file) not in self._origins:
            paths, exclude = (
                [*filter(None, read["values"].get(n, ()))] for n in ("path", "exclude")
            )
            origins = self._base.files(*paths, stills_only=False, exclude=exclude)
            self._origins.update({(line, origin.name): origin for origin in origins})
        origin = self._origins.get((line, file))
        if not origin or not os.path.exists(origin.file):
            raise ImproError(f"{file} has been moved or deleted")
        stamp = os.stat(origin.file).st_mtime_ns, find_missing_networks(self._base)
        key = line, file, frame, stamp
        photo = self._photos.get(key) or Photo(self._base, reading, origin, frame)
        with self._lock:
            photo = self._photos[key] = self._photos.pop(key, photo)
            for old in list(self._photos)[:-_MOST_PHOTOS]:
                del self._photos[old]
        return photo


def _list_libraries() -> list[str]:
    return sorted(path.name for path in Path().glob("*.faces") if is_accessible(path))


def _as_jpeg(data: bytes) -> Response:
    return Response(data, media_type="image/jpeg")
