"""Write the operator reference and the manual's pictures from the registry: `make docs`."""

import contextlib
import re
import shutil
import tempfile
from itertools import groupby, takewhile
from pathlib import Path

import cv2
import numpy as np
import skimage.data

import impro
from facepro.sample import draw_face
from impro import Image, convert
from impro.plan.vocabulary import Vocabulary
from impro.registry import Registry
from impro.steps.signatures import Gives, Takes
from impro_ops import generate
from impro_workbench import samples

DOCS = Path(__file__).absolute().parent
OPENING = """\
# Steps

<!-- Written by make_reference.py from the steps' signatures and docstrings. -->

`impro STEP --help` gives the same text. Each picture shows an example's input on the left and its
result on the right; plain numbers are stretched from black to white for showing.

- Borders reflect, unless a step uncovers new canvas.
- A step keeps the sample type, the maxval and alpha, unless changing them is its job.
- "Plain floats" have no declared range: put `normalize` after such a step to write PNG or PGM.
- A level is a sample value, such as `128`, or a percentage of white, such as `50%`.
- A step that cannot work on an image names the step to put first.
"""
NOTHING_TO_SEE = ("where", "frames", "depth", "deskew", "match", "track", "ocr")
OTHER_SOURCES = {
    "stains": "read tissue.png",
    "nuclei": "read tissue.png",
    "ink": "read print.png",
    "upright": "read print.png",
    "page": "read desk.png",
}


def scene():
    """A dull colour picture with a face, a ring, a bar and a fine pattern."""
    y, x = np.mgrid[:120, :160]
    picture = np.dstack([40 + x * 0.35, 50 + y * 0.3, 100 - x * 0.2])
    picture[4:116, 4:96] = draw_face(0, 3, 0)[..., None] * [0.85, 0.72, 0.62]
    picture[abs(np.hypot(x - 128, y - 30) - 16) < 6] = (205, 180, 70)
    picture[60:72, 104:152] = (90, 185, 170)
    picture[80:112, 104:152] = 60 + generate.checkers("48x32", cell=4).pixels[..., None] / 2
    return Image(convert.quantize(picture, np.uint8))


def sheet_on_desk():
    """A piece of real print, laid askew on a dark ground."""
    text = skimage.data.page()[:150]
    evenly_lit = cv2.divide(text, cv2.dilate(text, np.ones((15, 15))), scale=235)
    sheet = np.pad(evenly_lit, ((60, 90), (30, 30)), constant_values=230)
    height, width = sheet.shape
    corners = np.float32([(0, 0), (width, 0), (width, height), (0, height)])
    seen = np.float32([(70, 35), (305, 50), (325, 225), (35, 200)])
    view = cv2.getPerspectiveTransform(corners, seen)
    return Image(cv2.warpPerspective(sheet, view, (360, 260), borderValue=60))


def run(line):
    results = list(impro.Pipeline.parse(line).run())
    assert not any(result.error for result in results), line
    return [result.image for result in results]


def side_by_side(images):
    shown = [convert.to_rgb(convert.for_display(image)).pixels for image in images]
    height = max(map(len, shown))
    padded = [np.pad(p, ((0, height - len(p)), (0, 8), (0, 0)), constant_values=255) for p in shown]
    return Image(np.hstack(padded)[:, :-8])


def illustration(operator):
    example = operator.synopsis.example
    if not example or operator.plugin in ("core", "facepro") or operator.name in NOTHING_TO_SEE:
        return None
    if operator.gives not in (Gives.IMAGE, Gives.IMAGES) or "--by" in example:
        return None
    if operator.takes is Takes.NOTHING:
        return side_by_side(run(example))
    source = OTHER_SOURCES.get(operator.name, "read scene.png")
    earlier = example.rpartition(" then ")[0] if operator.takes is Takes.IMAGE else ""
    before = run(f"{source} then {earlier}" if earlier else source)
    parted = " then split then normalize --clip 0.5" if operator.name == "stains" else ""
    return side_by_side(before + run(f"{source} then {example}{parted}"))


def section(synopsis, has_picture):
    table = [f"| `{p.usage}` | {p.explanation} |" for p in synopsis.parameters if p.explanation]
    unexplained = [f"`{p.usage}`" for p in synopsis.parameters if p.is_option and not p.explanation]
    parts = [
        f"### {synopsis.name}",
        f"`{synopsis.usage}`",
        synopsis.description,
        "\n".join(["| | |", "|---|---|", *table]) if table else "",
        f"Also {', '.join(unexplained)}." if unexplained else "",
        f"Example: `{synopsis.example}`" if synopsis.example else "",
        f"![{synopsis.name}](pictures/steps/{synopsis.name}.png)" if has_picture else "",
    ]
    return "\n\n".join(filter(None, parts))


def reference():
    """The page, and its pictures by step."""
    vocabulary = Vocabulary(Registry())
    entries = [vocabulary.operator(name) for name in vocabulary.names(installed=False)]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        impro.write(scene(), "scene.png")
        impro.write(Image(samples.tissue()[140:340, 130:350]), "tissue.png")
        impro.write(Image(skimage.data.page()), "print.png")
        impro.write(sheet_on_desk(), "desk.png")
        impro.write(generate.gradient("160x120", direction="radial"), "other.png")
        pictures = {e.synopsis.name: shown for e in entries if (shown := illustration(e))}
    index, sections = ["| Plugin | Steps |", "|---|---|"], []
    for plugin, group in groupby(entries, lambda entry: entry.plugin):
        synopses = [entry.synopsis for entry in group]
        index.append(f"| {plugin} | {', '.join(f'[{s.name}](#{s.name})' for s in synopses)} |")
        sections += [f"## Plugin {plugin}", *(section(s, s.name in pictures) for s in synopses)]
    return "\n\n".join([OPENING.strip(), "\n".join(index), *sections]) + "\n", pictures


def front_picture():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        run("face-sample then write faces/")
        run("read faces/s[1-5]/[1-5].png then face-train a.faces --method gabor")
        probes = "faces/s[1-5]/8.png faces/s1[12]/1.png"
        return run(
            f"read {probes} then face-recognize a.faces then montage --caption person --columns 7"
        )[-1]


def cookbook_pictures():
    """Each is made from what the cookbook's own line has written."""
    jobs = (DOCS / "cookbook.md").read_text(encoding="utf-8").partition("measure nuclei")[2]
    lines = re.findall(r"^impro ([^>\n]*)", jobs.replace("\\\n", ""), re.MULTILINE)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        samples.draw_all(Path())
        Path("examples").symlink_to(DOCS.parent / "examples")
        for line in takewhile(lambda line: "duplicates" not in line, lines):
            run(line.replace("--csv", ""))
        copies = "read albums then duplicates then where copies above 1"
        pages = "read crooked/0.png book.pdf then frames 0 then resize 280x then gray then depth 8"
        return {
            "nuclei": run("read outlined/well0* then crop 512x200 --at 0,184")[0],
            "plate": run("read previews then montage --caption stem --columns 4")[-1],
            "tissue": side_by_side(run("read tissue outlined/colon.png then crop 360x256")),
            "published": run("read site/*_0-jpg-512.avif then resize 360x")[0],
            "straightened": side_by_side(run(pages)),
            "drift": side_by_side(run("read drift.hips then frames --every 4 then resize 96x")),
            "duplicates": run(f"{copies} then montage --caption best --columns 5")[-1],
        }


if __name__ == "__main__":
    page, pictures = reference()
    (DOCS / "steps.md").write_text(page, encoding="utf-8")
    shutil.rmtree(DOCS / "pictures", ignore_errors=True)
    for name, picture in pictures.items():
        impro.write(picture, DOCS / "pictures" / "steps" / f"{name}.png")
    for name, picture in cookbook_pictures().items():
        impro.write(picture, DOCS / "pictures" / "cookbook" / f"{name}.png")
    impro.write(front_picture(), DOCS / "pictures" / "recognized.png")
