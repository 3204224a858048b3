"""``impro new-plugin``: the files of a plugin package that works as it is."""

import keyword
import re
from importlib.util import find_spec
from pathlib import Path
from string import Template

from impro.errors import UsageError

_FILES = {
    "pyproject.toml": """\
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "impro-$step"
version = "0.1.0"
description = "The step $step for IMPRO"
requires-python = ">=3.11"
# Install it beside IMPRO. The distribution is impro-platform: `impro` is another project.
dependencies = ["numpy"]

[project.optional-dependencies]
test = ["pytest"]

[project.entry-points."impro.operators"]
$step = "$package"

[tool.hatch.build.targets.wheel]
packages = ["$package"]
""",
    "README.md": """\
# impro-$step

An IMPRO plugin. In the environment where IMPRO is installed:

    pip install -e ".[test]"
    impro read photos/ then $step then write out/
    pytest
""",
    "$package/__init__.py": '''\
"""The step $step for IMPRO."""

from typing import Annotated

from impro import Image, Range, hookimpl


def $function(image: Image, factor: Annotated[float, Range(0)] = 1.5) -> Image:
    """Multiply every sample by a factor.

    Args:
        factor: Above 1 brightens, below 1 darkens.

    Example: $step 1.2
    """
    return image.with_values(image.values * factor)


@hookimpl
def impro_operators():
    return [$function]
''',
    "tests/test_$function.py": """\
import numpy as np

import impro
import impro.testing
import $package


def test_is_a_sound_operator():
    impro.testing.check_operator($package.$function)


def test_clips_at_white():
    image = impro.Image(np.array([[10, 200]], np.uint8))
    assert $package.$function(image, 2).pixels.tolist() == [[20, 255]]
""",
}


def write_package(name: str, step: str) -> str:
    """Create the folder ``name``, and say what to do next."""
    if not re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)*", step) or step == "platform":
        raise UsageError(f"'{name}' cannot name a plugin: use letters, digits and hyphens")
    folder = Path(name)
    if folder.exists():
        raise UsageError(f"{folder} exists already")
    identifier = step.replace("-", "_")
    is_taken = keyword.iskeyword(identifier) or identifier in ("hookimpl", "float")
    values = {
        "step": step,
        "function": identifier + "_" * is_taken,
        "package": f"impro_{identifier}",
    }
    if find_spec(values["package"]):
        raise UsageError(f"the package {values['package']} exists already: choose another name")
    for file, text in _FILES.items():
        path = folder / Template(file).substitute(values)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(Template(text).substitute(values), encoding="utf-8")
    return (
        f"Wrote {folder}/. The step is in {folder / values['package'] / '__init__.py'}.\n\n"
        f'  pip install -e "./{folder}[test]"\n'
        f"  impro {step} --help\n"
        f"  pytest {folder}"
    )
