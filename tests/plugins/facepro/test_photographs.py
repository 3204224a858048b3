"""The real networks on real photographs. benchmarks/photographs.py measures them at full size."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
import skimage.data

from facepro import Library
from facepro.detectors import hiding, yunet
from facepro.steps import blurring, detecting, grouping
from impro.testing import check_operator
from kit import load, save

pytestmark = [pytest.mark.usefixtures("networks"), pytest.mark.xdist_group("photographs")]
PEOPLE = [f"p{number:02}" for number in range(1, 13)]


@pytest.fixture(scope="module")
def lfw(data):
    """Each person's files, and under None the strangers'."""
    files = {person: sorted((data / "lfw/people" / person).iterdir()) for person in PEOPLE}
    return files | {None: sorted((data / "lfw/strangers").iterdir())}


@pytest.fixture
def library(lfw, networks, tmp_path_factory):
    """a.faces, trained once on five photos of each person."""
    path = tmp_path_factory.getbasetemp() / "lfw.faces"
    if not path.exists():
        pictures = [load(file) for person in PEOPLE for file in lfw[person][:5]]
        Library.train(pictures, np.repeat(PEOPLE, 5)).save(path)
    return Library.open(shutil.copy(path, "a.faces"))


def middle(file):
    """The labelled face, without its neighbours."""
    return load(file)[45:205, 55:195]


def turned(picture, degrees):
    matrix = cv2.getRotationMatrix2D((125, 125), -degrees, 1)
    return cv2.warpAffine(picture, matrix, (250, 250))


def named(cli, source, library="a.faces"):
    return [
        row["person"] for row in cli(f"read {source} then face-recognize {library} --json").rows
    ]


def test_members_are_named_and_strangers_are_not(library, lfw):
    assert library.settings.method == "deep"
    said = np.array([[library.recognize(load(f)).person for f in lfw[p][5:]] for p in PEOPLE])
    is_right = said == np.array(PEOPLE)[:, None]
    assert is_right.mean() >= 0.94
    assert np.all(is_right | (said == "unknown"))
    assert np.mean([library.recognize(load(f)).status == "known" for f in lfw[None]]) <= 0.01
    assert library.recognize(skimage.data.coffee()).reason == "no face was found"


@pytest.mark.parametrize("degrees", [30, -30, 90, 180])
def test_tilted_and_lying_photos(library, lfw, degrees):
    pairs = [(person, file) for person in PEOPLE for file in lfw[person][5:9]]
    right = [library.recognize(turned(load(f), degrees)).person == p for p, f in pairs]
    assert np.mean(right) >= (0.9 if abs(degrees) == 30 else 0.85)


@pytest.mark.usefixtures("library")
@pytest.mark.parametrize("turns", [0, 1])
def test_small_faces_in_a_large_photo(cli, lfw, turns):
    scene = cv2.resize(skimage.data.rocket(), (4000, 2600))
    for at, person in enumerate(PEOPLE[:4]):
        scene[at * 600 + 300 :][:160, at * 950 + 200 :][:, :140] = middle(lfw[person][6])
    save("scene.jpg", np.rot90(scene, turns))
    rows = cli("read scene.jpg then face-detect then face-recognize a.faces --json").rows
    assert [row["nearest"] for row in rows] == PEOPLE[:4]
    assert all(abs(row["tilt"] + 90 * turns) < 25 for row in rows)


def test_of_several_faces_the_persons_own_is_trained(cli, lfw):
    for person in PEOPLE[:2]:
        for at, file in enumerate(lfw[person][:4]):
            bystander = cv2.resize(middle(lfw[None][at + 9 * PEOPLE.index(person)]), (280, 320))
            own = np.pad(middle(file), ((80, 80), (0, 0), (0, 0)))
            save(f"people/{person}/{at}.png", np.hstack([own, bystander, 0 * own]))
    for at in range(3):
        save(
            f"people/couple/{at}.png",
            np.hstack(
                [middle(lfw[p][at]) for p in PEOPLE[2:4]] + [np.zeros((160, 140, 3), np.uint8)]
            ),
        )
    assert cli("read people then face-train b.faces").err.count("several faces in it could be") == 3
    assert named(cli, f"{lfw['p01'][9]} {lfw['p02'][9]} {lfw[None][0]}", "b.faces") == [
        *PEOPLE[:2],
        "unknown",
    ]
    cli(f"read {lfw['p04'][4]} people/couple then face-enroll b.faces --person Dee")
    assert Library.open("b.faces").pictures_per_person["Dee"] == 4
    assert named(cli, f"{lfw['p04'][9]} {lfw['p03'][9]}", "b.faces") == ["Dee", "unknown"]


def test_a_misfiled_photo_is_named_and_shuts_no_one_out(cli, library, lfw):
    assert "one person" in cli(f"read {lfw['p02'][7]} then face-enroll a.faces --person p01").err
    assert Library.open("a.faces").model.threshold > 0.9 * library.model.threshold


def test_a_library_lives_on(cli, library, lfw, data):
    newcomer = sorted((data / "lfw/people/p30").iterdir())
    rows = cli(
        f"read {newcomer[0]} {newcomer[0]} {lfw['p01'][8]} then face-learn a.faces --json"
    ).rows
    assert [row["person"] for row in rows] == ["unknown", "learnt-1", "p01"]
    cli("face-rename a.faces learnt-1 Eve")
    cli(f"read {newcomer[1]} {newcomer[2]} then face-enroll a.faces --person Eve")
    cli("face-members a.faces then face-enroll a.faces"), cli("face-forget a.faces p01")
    assert len(Library.open("a.faces").members) == len(library.members) + 3 - 5
    probes = f"{newcomer[5]} {lfw['p01'][8]} {lfw['p02'][8]}"
    before = cli(f"read {probes} then face-recognize a.faces --json").rows
    assert [row["person"] for row in before] == ["Eve", "unknown", "p02"]
    cli("face-retrain a.faces --method gabor --size 64x64")
    assert named(cli, lfw["p02"][0]) == ["p02"]
    cli("face-retrain a.faces --method deep --size 128x128")
    assert cli(f"read {probes} then face-recognize a.faces --json").rows == before
    assert len(cli("face-eigenfaces a.faces --json").rows) > 20


def test_a_classic_library_keeps_its_answers_and_can_become_deep(cli, data, monkeypatch):
    probes = f"{data}/orl/s?/9.pgm {data}/orl/s20/1.pgm"
    line = f"read {probes} then face-recognize b.faces --json"
    with monkeypatch.context() as without:
        without.setenv("IMPRO_MODELS", "none")
        cli(f"read {data}/orl/s?/[1-5].pgm then face-train b.faces")
        before = cli(line).rows
    assert cli(line).rows == before
    cli("face-retrain b.faces --method deep")
    assert named(cli, probes, "b.faces") == [*(f"s{n}" for n in range(1, 10)), "unknown"]
    cli("face-retrain b.faces --method gabor")
    assert cli(line).rows == before


@pytest.mark.usefixtures("library")
def test_without_the_networks(cli, data, lfw, monkeypatch):
    monkeypatch.setenv("IMPRO_MODELS", "none")
    assert "face-models" in cli(f"read {lfw[None][0]} then face-recognize a.faces", status=2).err
    cli("face-rename a.faces p01 Ann"), cli("face-forget a.faces p02")
    assert "face-models" in cli(f"read {data}/lfw/people/p0[1-4] then face-train b.faces").err
    assert "face-models" not in cli(f"read {data}/orl/s? then face-train c.faces").err


def test_pictures_in_which_the_networks_see_nothing_get_gabor(cli):
    for at, name in enumerate(["brick", "grass", "brick", "grass"]):
        save(f"things/{name}/{at}.png", getattr(skimage.data, name)()[at * 99 :][:99, :99])
    assert cli("read things then face-train b.faces --json").rows[0]["method"] == "gabor"


def test_methods_are_evaluated_side_by_side(cli, data):
    line = f"read {data}/lfw/people/p0[1-4] then face-evaluate --method deep --method gabor"
    deep, gabor = cli(f"{line} --strangers 1 --report r.html --json").rows
    assert deep["identified"] > 0.9 > gabor["identified"]
    assert "taken for" in Path("r.html").read_text()


def test_group_look_rename_train(cli, lfw):
    truth = {
        f"{p}-{at}": f for n, p in enumerate(PEOPLE[:5]) for at, f in enumerate(lfw[p][: 9 - n])
    }
    for name, file in (truth | {"lone-0": lfw[None][0]}).items():
        save(f"heap/{name}.png", load(file))
    save("heap/none.png", skimage.data.coffee())
    done = cli("read heap then face-group --largest then write groups/{person}/ --json")
    assert "heap/none.png" in done.err
    ours = np.array([row["person"] for row in done.rows])
    theirs = np.array([Path(row["file"]).stem.split("-")[0] for row in done.rows])
    joined, same = (np.triu(labels[:, None] == labels, 1) for labels in (ours, theirs))
    assert 2 * np.sum(joined & same) / (joined.sum() + same.sum()) >= 0.93
    assert (ours[0], ours[1]) == ("unknown", "group-1")
    shutil.rmtree("groups/unknown"), Path("groups/group-1").rename("groups/Ann")
    cli("read groups then face-train b.faces")
    assert named(cli, lfw["p01"][12], "b.faces") == ["Ann"]
    again = cli("read heap then face-detect --largest then face-group --json").rows
    assert [row["x"] for row in again] == [row["x"] for row in done.rows]


@pytest.mark.usefixtures("library")
@pytest.mark.parametrize("form", ["rgb", "depth 16", "gray", "resize 400%", "rotate 90"])
def test_blurred_faces_are_beyond_recognition(cli, lfw, form):
    faces = [middle(file) for file in (lfw["p01"][0], lfw["p02"][0], lfw[None][0])]
    save("three.png", np.pad(np.hstack(faces), ((60, 60), (0, 0), (0, 0))))
    cli(f"read three.png then {form} then write in.png")
    (row,) = cli("read in.png then face-blur then write all.png --json").rows
    assert row["blurred"] >= 3  # a bystander shows behind the first
    before, after = load("in.png"), load("all.png")
    assert after.dtype == before.dtype
    assert np.array_equal(after[:3, :3], before[:3, :3])
    assert set(named(cli, "all.png then face-detect")) <= {"unknown", "not-a-face"}
    cli("face-forget a.faces p02")
    (row,) = cli("read in.png then face-blur --except a.faces then write some.png --json").rows
    assert (row["blurred"] >= 2, row["spared"]) == (True, 1)
    assert "p01" in named(cli, "some.png then face-detect")


def test_blurring_reaches_dim_and_hidden_faces_and_cannot_be_copied_over(cli, lfw):
    face = middle(lfw["p05"][0])
    save("in/dim.png", face[..., 1].astype(np.uint16) * 16)
    save("in/clear.png", np.dstack([face, np.zeros(face.shape[:2], np.uint8)]))
    assert all(row["blurred"] for row in cli("read in then face-blur then write out/ --json").rows)
    assert (
        np.abs(load("out/clear.png")[60:110, 40:100, :3] - face[60:110, 40:100].astype(int)).mean()
        > 10
    )
    assert "before `face-blur`" in cli("read in then face-blur then info then copy c/", 2).err


def test_a_face_that_lies_beside_an_upright_one_is_blurred(lfw):
    hidden = []
    for upright, lying in zip(lfw[None][:12], lfw[None][12:24], strict=True):
        pair = cv2.resize(np.hstack([load(upright), turned(load(lying), 90)]), (200, 100))
        scene = np.pad(pair, ((100, 100), (100, 100), (0, 0)))
        blurred, _ = blurring.face_blur(scene)
        hidden.append(np.any(blurred.pixels[145:155, 245:255] != scene[145:155, 245:255]))
    assert sum(hidden) >= 11


def test_large_patterns_are_not_blurred(cli):
    save("in/cups.png", np.tile(skimage.data.coffee(), (3, 4, 1)))
    save("in/cells.png", np.tile(skimage.data.cell(), (2, 2)))
    assert [row["blurred"] for row in cli("read in then face-blur --json").rows] == [0, 0]


def test_large_doubtful_faces_are_not_taken_for_patterns(lfw, monkeypatch):
    close_ups = []
    for file in lfw[None][:25]:
        covered = load(file).copy()
        covered[128:195, 75:175] = 200
        parts = load(file)[100:165, 105:160], turned(covered, 140)[60:190, 60:190]
        close_ups += [cv2.resize(part, (600, 600)) for part in (*parts, covered[90:170, 85:165])]

    def scores():
        return [[face.score for face in hiding.find_faces_to_hide(each)] for each in close_ups]

    kept = scores()
    monkeypatch.setattr(hiding, "_is_pattern", lambda rgb, face: False)
    assert kept == scores()
    assert sum(max(each) < yunet.CLEAR_SCORE for each in kept if each) >= 10


def test_blurring_leaves_no_preview_and_names_each_picture_it_missed(cli, lfw, exiftool):
    Path("in").mkdir()
    shutil.copyfile(lfw["p01"][0], "in/face.jpg")
    region = "-XMP-mwg-rs:RegionInfo={RegionList=[{Name=Ann,Type=Face}]}"
    save("in/none.jpg", skimage.data.rocket())
    named = [region, "-XMP:PersonInImage=Ann", "-Artist=Bo"]
    exiftool(f"-ThumbnailImage<={lfw['p01'][0]}", *named, "in/face.jpg", "in/none.jpg")
    save("in/cup.png", skimage.data.coffee()), save("in/wall.png", skimage.data.brick())
    said = cli("read in then face-blur then write out/").err
    assert "in/cup.png" in said
    assert "in/wall.png" in said
    for tags in map(str, exiftool("out/face.jpg", "out/none.jpg")):
        assert ["Bo" in tags, "Ann" in tags, "Thumbnail" in tags] == [True, False, False]
    assert np.array_equal(load("out/none.jpg"), load("in/none.jpg"))


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_blurring_leaves_no_name_in_captions_or_keywords(cli, lfw, exiftool, suffix):
    save(f"a.{suffix}", middle(lfw["p01"][0]))
    places = {
        "EXIF": "ImageDescription UserComment XPTitle XPKeywords XPComment XPSubject",
        "XMP": "Title Description Subject Headline HierarchicalSubject TagsList LastKeywordXMP "
        "Personality PreservedFileName RawFileName Event Label PersonInImage",
        "IPTC": "ObjectName Keywords Headline Caption-Abstract SpecialInstructions",
    }
    names = [f"-{group}:{tag}=Annabel" for group, tags in places.items() for tag in tags.split()]
    credits = ["-EXIF:Artist=Bo", "-XMP:Rights=Bo", "-IPTC:By-line=Bo"]
    exiftool(*names, "-Comment=Annabel", *credits, f"a.{suffix}")
    assert "captions" in cli(f"read a.{suffix} then face-blur then write b.{suffix}").err
    assert "Annabel" not in str(exiftool(f"b.{suffix}"))
    assert list(exiftool(f"b.{suffix}").values()).count("Bo") >= len(credits)
    assert "captions" not in cli(f"read b.{suffix} then face-blur then write c.{suffix}").err


@pytest.mark.parametrize("suffix", ["hips", "ppm", "gif", "pdf", "webp"])
def test_blurring_leaves_no_name_in_other_formats(cli, lfw, suffix):
    save("a.png", middle(lfw["p01"][0]))
    facts = "description=Annabel keywords=Annabel who=Annabel"
    cli(f"read a.png then tag {facts} then write a.{suffix}")
    assert "Annabel" in cli(f"read a.{suffix} then tags").out
    assert "captions" in cli(f"read a.{suffix} then face-blur then write b.{suffix}").err
    assert "Annabel" not in cli(f"read b.{suffix} then tags").out
    assert b"Annabel" not in Path(f"b.{suffix}").read_bytes()


@pytest.mark.parametrize("step", [detecting.face_detect, grouping.face_group, blurring.face_blur])
def test_is_sound(step):
    check_operator(step, **({"except_": None} if step is blurring.face_blur else {}))


def test_a_photo_that_was_enrolled_matches_its_stored_picture(cli, lfw):
    photos = " ".join(map(str, lfw["p02"][:6]))
    cli(f"read {photos} then face-train b.faces --person Ann")
    rows = cli(f"read {photos} {lfw['p02'][8]} then face-match b.faces --json").rows
    stored = [row["picture"] for row in cli("face-members b.faces --ids --json").rows]
    assert [row["picture"] for row in rows if row["picture_distance"] < 0.005] == stored
