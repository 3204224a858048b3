"""The jobs that the first screen offers, their pictures, and the files to try them on."""

import io
import shutil
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import PIL.Image
import PIL.ImageOps

from impro import Pipeline
from impro_workbench import samples
from impro_workbench.drafts import to_cards

_PICTURE_SIZE = (160, 128)
_INSTALLED = Path(str(files("skimage")), "data")  # the real pictures that come with scikit-image


class Example(NamedTuple):
    """A job whose steps suit any files of its kind, and need no optional package."""

    name: str  # also that of its folder of samples
    title: str
    sentence: str
    line: str
    tab: str = "pipeline"


EXAMPLES = (
    Example(
        "nuclei",
        "Count nuclei",
        "Get a table of each one's size, shape and brightness.",
        "keep raw then nuclei then regions --shape --intensity raw",
    ),
    Example(
        "pages",
        "Clean pages",
        "Make scans and photos of paper straight, and black on white.",
        "page then deskew then ink then write clean/ --format tiff --compression group4",
    ),
    Example(
        "photos",
        "Publish photos",
        "Make small, captioned copies for the web, without their location.",
        "resize 1600x1600 --fit inside --no-enlarge then srgb then flatten "
        "then text {stem} then write web/ --format jpeg",
    ),
    Example(
        "faces",
        "Name faces",
        "Sort the people in your pictures into groups, and say who is who.",
        "face-detect",
        tab="faces",
    ),
)


def describe(base: Pipeline, root: Path | None) -> list[dict[str, Any]]:
    """The examples for the page. ``root`` holds their samples, if those were made."""
    return [
        example._asdict()
        | {
            "cards": to_cards(base.then(example.line).steps),
            "root": root and str(root),
            "folder": root and str(root / example.name),
        }
        for example in EXAMPLES
    ]


def make_samples(root: Path) -> None:
    """Make a folder of samples for each example, below a new folder."""
    for example in EXAMPLES:
        (root / example.name).mkdir(parents=True)
    for number, skew in enumerate((3.2, -1.7, 0.6)):
        samples.save_nuclei(root / f"nuclei/well{number}.ome.tif", samples.nuclei(number)[0])
        page = PIL.Image.fromarray(samples.page(number, skew))
        page.save(root / f"pages/{number}.png", dpi=(100, 100), compress_level=1)
    for installed, name in (
        ("ihc.png", "nuclei/with-stain.png"),
        ("page.png", "pages/book.png"),
        ("chelsea.png", "photos/cat.png"),
        ("coffee.png", "photos/coffee.png"),
        ("rocket.jpg", "photos/rocket.jpg"),
    ):
        shutil.copyfile(_INSTALLED / installed, root / name)
    for installed, name in (("astronaut.png", "astronaut"), ("camera.png", "photographer")):
        with PIL.Image.open(_INSTALLED / installed) as whole:
            whole.save(root / f"faces/{name}.jpg", quality=92)
            near = PIL.ImageOps.mirror(whole.rotate(8).crop((80, 20, 380, 320)))
            near.save(root / f"faces/{name}-near.jpg", quality=92)


@cache
def draw_picture(name: str) -> bytes:
    """A small JPEG that shows what an example is about."""
    if name == "nuclei":
        channels, labels = samples.nuclei(0, (192, 192))
        colors = np.random.default_rng(1).uniform(0.3, 1, (labels.max() + 1, 3))
        light = channels[0, ..., np.newaxis] / channels[0].max() * 255
        picture = PIL.Image.fromarray((colors[labels] * light).astype(np.uint8))
    else:
        installed, box = {
            "pages": ("page.png", (0, 0, 200, 160)),
            "photos": ("coffee.png", None),
            "faces": ("astronaut.png", (100, 10, 350, 210)),
        }[name]
        with PIL.Image.open(_INSTALLED / installed) as opened:
            picture = opened.crop(box)
    buffer = io.BytesIO()
    PIL.ImageOps.fit(picture, _PICTURE_SIZE).save(buffer, "JPEG", quality=85)
    return buffer.getvalue()
