"""The manual's commands run, its examples are the real files, and its reference is fresh."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile

import impro
from facepro.sample import draw_face
from impro.testing import check_codec, check_operator
from impro_workbench import samples
from kit import ROOT, apart, load, noise, photo, save, tree

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(
    r"(?:\]\(\.\./(examples/\w+\.\w+)\):\n\n)?^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL
)


@pytest.fixture
def user_files(cli):
    """What the manual supposes that a reader has."""
    for person, picture in np.ndindex(4, 5):
        save(f"people/s{person + 1}/{picture}.jpg", draw_face(0, person, picture))
    for picture in range(3):
        save(f"newcomer/{picture}.jpg", draw_face(0, 5, picture))
        save(f"door/{picture}.jpg", draw_face(0, 6, picture))
        save(f"scans/day{picture}/a.pgm", photo(channels=1, seed=picture))
        save(f"photos/2020/{picture}.jpg", photo(seed=picture))
        save(f"party/{picture}.jpg", np.pad(draw_face(0, picture, 6), 60, "edge"))
    save("visitor.jpg", draw_face(0, 0, 7)), save("flat.pgm", photo(channels=1) // 2 + 100)
    Path("clean.impro").write_text("median {size}\nnormalize\n")
    Path("lapses").mkdir()
    tifffile.imwrite("lapses/a.tif", noise(3, 2, 9, 8), imagej=True, metadata={"axes": "TZYX"})
    cli("read scans then write archive/ --format hips then write archive/more/")
    samples.draw_all(Path())
    Path("examples").symlink_to(ROOT / "examples")


@pytest.mark.usefixtures("user_files")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_runs_from_top_to_bottom(cli, page, request):
    text, names = page.read_text(encoding="utf-8"), {}
    if any("then ocr" in code for _, _, code in BLOCK.findall(text)):
        request.getfixturevalue("tesseract")
    for example, language, code in BLOCK.findall(text):
        if example:
            assert code == (ROOT / example).read_text()
        elif language == "python":
            exec(code, names)
        elif language == "sh":
            for line in code.replace("\\\n", "").splitlines():
                if line.startswith("impro ") and not re.search("--cluster|workbench", line):
                    cli(re.sub(r" [>|] .*", "", line.removeprefix("impro ")))
    for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", text):
        assert (page.parent / link).exists(), link


def test_the_manuals_python_passes_mypy_and_a_wrong_argument_does_not():
    for page in PAGES:
        blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
        for number, (example, language, code) in enumerate(blocks):
            if language == "python":
                with open(f"{page.stem.lower()}_{number if example else ''}.py", "a") as file:
                    file.write(code)
    wrong = ['ops.blur, "x"', "ops.blur", "ops.blur, 1, sigmaa=2", 'ops.flip, "up"', "ops.crop, 5"]
    lines = ["import impro, impro_ops as ops", *(f"impro.Pipeline().then({w})" for w in wrong)]
    Path("wrong.py").write_text("\n".join(lines))
    found = subprocess.run(
        [sys.executable, "-m", "mypy", "--follow-imports=silent", "--cache-dir=/dev/null", "."],
        env=os.environ | {"MYPYPATH": f"{ROOT}:{ROOT}/plugins"},
        capture_output=True,
        text=True,
    ).stdout
    assert set(re.findall(r"^(\S+): error", found, re.MULTILINE)) == {
        f"wrong.py:{line}" for line in range(2, 7)
    }, found


EQUIVALENTS = re.findall(
    r"^\| (.+) \| `(.+)` \|$", (ROOT / "docs" / "coming-from.md").read_text("utf-8"), re.MULTILINE
)


@pytest.mark.parametrize(("there", "here"), EQUIVALENTS)
def test_an_equivalent_runs_and_gives_imagemagicks_picture(cli, program, there, here):
    save("a.png", photo(96, 128)), save("other.png", photo(96, 128, seed=1))
    gives_rows = re.search("info|stats|peaks|regions|compare", here)
    assert (
        cli(f"read a.png then {here} {'' if gives_rows else 'then write b.png'}").out or tree()[2:]
    )
    if there.startswith(("`-", "`other")):
        program(f"convert a.png {there.strip('`')} -depth 8 PNG24:theirs.png")
        assert apart(load("theirs.png"), impro.convert.to_rgb(impro.read("b.png"))) < 0.01


def test_the_stub_is_not_stale():
    maker = runpy.run_path(ROOT / "docs" / "make_stub.py")
    assert maker["stub"]() == maker["STUB"].read_text(encoding="utf-8"), "run `make docs`"


def test_the_reference_is_not_stale():
    page, pictures = runpy.run_path(ROOT / "docs" / "make_reference.py")["reference"]()
    assert page == (ROOT / "docs" / "steps.md").read_text(encoding="utf-8"), "run `make docs`"
    stored = {path.stem: load(path) for path in (ROOT / "docs/pictures/steps").iterdir()}
    assert stored.keys() == pictures.keys(), "run `make docs`"
    for name in stored.keys() - {"noise", "dither"}:  # these amplify a library's last bit
        assert np.abs(pictures[name].values - stored[name]).mean() < 2, f"{name}: run `make docs`"


def test_the_reference_of_public_names_is_not_stale():
    maker = runpy.run_path(ROOT / "docs" / "make_api_reference.py")
    assert maker["page"]() == maker["PAGE"].read_text(encoding="utf-8"), "run `make docs`"


@pytest.mark.parametrize(
    "path",
    sorted(set((ROOT / "examples").glob("*.py")) - {ROOT / "examples/demo.py"}),
    ids=lambda path: path.stem,
)
def test_an_example_plugin_passes_its_checks(path):
    hooks = runpy.run_path(path)
    for function in hooks.get("impro_operators", list)():
        check_operator(function)
    for codec in hooks.get("impro_codecs", list)():
        check_codec(codec)


def test_the_example_codec(cli):
    impro.write(impro.Image(array := noise(3, 4, 4, dtype="uint16")), "a.png")
    cli(f"--plugin {ROOT}/examples/farbfeld.py read a.png then write a.ff")
    assert Path("a.ff").read_bytes() == b"farbfeld\0\0\0\4\0\0\0\3" + array.astype(">u2").tobytes()
    cli(f"--plugin {ROOT}/examples/farbfeld.py read a.ff then write a.npy")
    assert np.array_equal(np.load("a.npy"), array)


def test_the_demo_knows_a_member_and_a_stranger():
    shown = subprocess.check_output(
        [sys.executable, ROOT / "examples" / "demo.py", "demo"], text=True
    )
    assert re.search(r"s7/8.png +known +s7 ", shown)
    assert re.search(r"s12/1.png +unknown ", shown)
