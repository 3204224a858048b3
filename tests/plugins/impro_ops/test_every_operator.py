"""What holds for every bundled operator, taken straight from the registry."""

import re

import numpy as np
import pytest

import impro_ops
from impro import Image, ImproError, kit
from impro.plan.vocabulary import Vocabulary
from impro.registry import Registry
from impro.steps.parameters import REQUIRED
from impro.steps.signatures import Gives, Takes
from impro.testing import check_operator
from kit import noise

EVERY = list(Vocabulary(Registry()).operators())
# FACEPRO's steps need a library, and are checked beside its other tests.
OPERATORS = {o.name: o for o in EVERY if o.plugin not in ("facepro", "core") or o.name == "info"}
STEPS = {operator.name for operator in EVERY}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", OPERATORS)
def test_is_sound(name, request):
    if name == "ocr":
        request.getfixturevalue("tesseract")
    check_operator(OPERATORS[name], keeps_metadata=name != "strip")


def test_every_step_is_in_the_package_and_says_which_fields_it_adds():
    functions = {
        o.function
        for name, o in OPERATORS.items()
        if name != "info" and o.plugin not in ("cells", "pages")
    }
    assert functions == {getattr(impro_ops, name) for name in impro_ops.__all__}
    assert all(hasattr(function, "impro_declarations") for function in functions)
    assert [name for name, operator in OPERATORS.items() if operator.fields is None] == []


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "complex64"])
@pytest.mark.parametrize("channels", [1, 5])
def test_a_refusal_names_the_step_to_put_first(dtype, channels):
    image = Image(noise(20, 20, channels).astype(dtype))
    for operator in OPERATORS.values():
        arguments = {p.name: p.default for p in operator.parameters}
        is_ready = all(value is not REQUIRED for value in arguments.values())
        if is_ready and operator.takes is Takes.IMAGE:
            try:
                result = operator.call(arguments, image)
                result if operator.gives in (Gives.IMAGE, Gives.ROW) else list(result)
            except ImproError as error:
                assert re.search(r"put `([\w-]+)", str(error))[1] in STEPS, operator.name


def test_channels_that_do_not_pair_are_refused_with_steps_that_exist():
    with pytest.raises(ImproError, match="put `gray` or `channel` first"):
        impro_ops.add(Image(noise(9, 9, 3)), Image(noise(9, 9, 5)))


def test_no_help_text_names_a_function_of_the_kit():
    functions = {name for name in kit.__all__ if "_" in name}
    for name, operator in OPERATORS.items():
        assert functions.isdisjoint(re.findall(r"`(\w+)`", operator.function.__doc__)), name


@pytest.mark.parametrize(
    "step",
    [
        "resize 50%",
        "blur 1",
        "rotate 10",
        "median 3",
        "equalize",
        "sobel",
        "gamma 2",
        "erode 3",
        "add 1",
    ],
)
@pytest.mark.parametrize(("dtype", "maxval"), [("uint8", 255), ("uint16", 65535), ("uint16", 1023)])
def test_type_and_range_are_kept(cli, step, dtype, maxval):
    np.save("a.npy", noise(12, 12, dtype=dtype, top=maxval))
    (row,) = cli(f"read a.npy --maxval {maxval} then {step} then info --json").rows
    assert (row["dtype"], row["maxval"]) == (dtype, maxval)
