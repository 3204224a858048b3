"""Pipelines that Python builds, compares, prints, pickles and runs."""

import dataclasses
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import impro
import impro_ops as ops
from impro import Image, Pipeline
from kit import chains, load, noise, photo, plugin, save, tree

CLEAN = Pipeline().then(ops.blur, 2).then(ops.threshold, "otsu")


@pytest.mark.parametrize(
    ("built", "line"),
    [
        (CLEAN, "blur 2 then threshold otsu"),
        (Pipeline().then(ops.blur, sigma=np.float32(0.5)), "blur 0.5"),
        (Pipeline().then(ops.blur, 0.1 + 0.2), "blur 0.30000000000000004"),
        (Pipeline().then(ops.sharpen, 1.0, amount=1), "sharpen"),
        (Pipeline().then(ops.dog, wide=3), "dog 1 3"),
        (Pipeline().then(ops.threshold, 1 / 3), "threshold 0.3333333333333333"),
        (Pipeline().then(ops.resize, (8, 6), enlarge=False), "resize 8x6 --no-enlarge"),
        (Pipeline().then(ops.crop, "8x6", at=(-1, 2)), "crop 8x6 --at -1,2"),
        (Pipeline().then(ops.pad, 3, color="#fff"), "pad 3 --color '#fff'"),
        (Pipeline().then(ops.convolve, np.array([[1, 0.25]])), "convolve 1,0.25"),
        (Pipeline().then(ops.normalize, sequence=True), "normalize --sequence"),
        (Pipeline().then(ops.max, by=["file", "t"]), "max --by file,t"),
        (Pipeline().then(ops.add, Path("{a} b.png")), "add '{{a}} b.png'"),
        (Pipeline().then(ops.where, "stem", "is", "then"), "where stem is -- then"),
        (Pipeline().then(ops.histogram, plot="--a.png"), "histogram --plot=--a.png"),
        (Pipeline().then(ops.blank, "4x4").then("write a.png"), "blank 4x4 then write a.png"),
        (Pipeline.parse("--jobs 2 invert").then(CLEAN), f"invert then {CLEAN} --jobs 2"),
    ],
    ids=str,
)
def test_the_builder_and_words_give_the_same_value(built, line):
    assert str(built) == line
    assert Pipeline.parse(line) == built != CLEAN.then(ops.invert)
    assert hash(Pipeline.parse(line)) == hash(built)
    assert pickle.loads(pickle.dumps(built)) == built


@given(chains())
def test_any_line_comes_back_from_its_words(line):
    pipeline = Pipeline.parse(line)
    assert Pipeline.parse(str(pipeline)) == pipeline


@given(st.text(st.sampled_from("a -#'\"\\{}=\n\N{NO-BREAK SPACE}\N{EN DASH}")) | st.just("then"))
def test_any_text_comes_back_from_its_words(text):
    word = text.replace("{", "{{").replace("}", "}}")
    pipeline = Pipeline().then(ops.where, "stem", "is", word)
    assert Pipeline.parse(str(pipeline)).steps[0].arguments["comparison"] == ["is", text]


def test_it_is_immutable():
    CLEAN.then(ops.invert)
    assert len(CLEAN.steps) == 2
    with pytest.raises(dataclasses.FrozenInstanceError):
        CLEAN.steps = ()


def test_one_with_a_plugin_file_opens_in_another_process():
    source = "def half(i: Image) -> Image: return i.with_pixels(i.pixels // 2)"
    pickled = pickle.dumps(Pipeline.parse(f"half {plugin('p.py', source)}"))
    Path("p.py").unlink()
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer)([[8]]).pixels)"
    assert subprocess.check_output([sys.executable, "-c", script], input=pickled) == b"[[4]]\n"


@pytest.mark.parametrize(
    ("build", "said"),
    [
        (lambda: Pipeline().then(ops.blur), "blur: SIGMA is missing"),
        (lambda: Pipeline().then(ops.blur, -1), "above 0"),
        (lambda: Pipeline().then(ops.blur, [2]), "must be a number"),
        (lambda: Pipeline().then(ops.median, 2.5), "whole number"),
        (lambda: Pipeline().then(ops.crop, (0, 4)), "a width and a height"),
        (lambda: Pipeline().then(ops.blur, 1, sigmaa=2), "Did you mean 'sigma'"),
        (lambda: Pipeline().then(ops.dog, 3, 1), "WIDE must be above"),
        (lambda: Pipeline().then("blur", 2), "all the words"),
        (lambda: CLEAN.run(), "it needs images"),
        (lambda: CLEAN.run("nope/"), "no such file"),
        (lambda: CLEAN.run([[0]], job=2), "Did you mean 'jobs'"),
        (lambda: Pipeline.parse("blank").run(noise(2, 2)), "give no inputs"),
    ],
)
def test_a_mistake_is_a_usage_error(build, said):
    with pytest.raises(impro.UsageError, match=said):
        build()


def test_one_array_in_one_image_out():
    def halved(image: Image, by: int = 2) -> Image:
        return image.with_pixels(image.pixels // by)

    array = noise(9, 8)
    result = Pipeline().then(ops.median, 3).then(halved, by=4).then(ops.add, array // 2)(array)
    assert result.shape == (9, 8)
    assert np.array_equal(result, ndimage.median_filter(array, 3) // 4 + array // 2)
    with pytest.raises(impro.ImproError, match="crop: 99x99 does not lie within"):
        Pipeline.parse("crop 99x99")(array)
    with pytest.raises(impro.ImproError, match="not exactly one image"):
        Pipeline.parse("tiles 4x4")(array)


def test_every_kind_of_input():
    arrays = [save(f"in/{number}.png") for number in range(3)]
    for inputs in (
        ["in"],
        [Path("in")],
        [sorted(Path("in").glob("*.png"))],
        ["in/0.png", Path("in/1.png"), arrays[2]],
        [arrays],
        [(Image(array) for array in arrays)],
        [impro.read_all("in")],
    ):
        results = Pipeline().then(ops.invert).run(*inputs)
        assert np.array_equal([result.image for result in results], np.invert(arrays))
    assert list(CLEAN.run([])) == []


def test_arrays_are_written_under_names_of_their_own():
    list(Pipeline.parse("write out/").run([noise(2, 2), second := noise(3, 3)]))
    assert tree("out") == ["image-0.png", "image-1.png"]
    assert np.array_equal(load("out/image-1.png"), second)


def test_a_table_of_rows_that_hides_no_failure():
    masks = [save(f"scans/{n}.png", photo(channels=1, seed=n) // 128 * 255) for n in range(2)]
    counting = Pipeline().then(ops.regions)
    table = counting.run("scans/").table()
    assert table.groupby("file")["area"].sum().tolist() == [(m > 0).sum() for m in masks]
    Path("scans/bad.png").touch()
    failing = counting.run("scans/")
    with pytest.raises(impro.ImproError, match=r"bad\.png"):
        failing.table()
    assert failing.table(skip_failed=True).equals(table)


def test_only_a_table_imports_pandas():
    script = (
        "import sys, impro, impro_ops as ops; impro.Pipeline().then(ops.blur, 1)([[1.0]]);"
        "assert not {'pandas', 'typer', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_steps_take_arrays_wherever_they_take_images():
    a, b = noise(8, 8, top=99), noise(8, 8, top=99, seed=1)
    assert np.array_equal(ops.add(Image(a), b), a + b)
    assert np.array_equal(ops.equalize(a), ops.equalize(Image(a)))
    assert np.array_equal(ops.max([a, b]), np.maximum(a, b))
    assert np.array_equal(ops.merge(np.array([a, b, a])), np.dstack([a, b, a]))
    assert ops.compare(a, a).rmse == 0
    assert ops.normalize(a, sequence=[a, b * 0 + 255]).pixels.max() < 100


def test_a_table_is_never_only_the_rest_of_a_run():
    started = Pipeline().then(ops.stats).run([noise(4, 4), noise(4, 4, seed=1)])
    next(iter(started))
    with pytest.raises(impro.UsageError, match="taken already"):
        started.table()


def test_an_array_that_is_no_picture_fails_alone():
    results = list(CLEAN.run([noise(4, 4), np.zeros(3), noise(4, 4)]))
    assert [bool(result.error) for result in results] == [False, True, False]


def test_the_file_of_an_image_that_is_an_input_is_not_replaced():
    for name in ("a.png", "b.png"):
        save(name, photo(seed=ord(name[0])))
    before = Path("b.png").read_bytes()
    line = Pipeline.parse("where stem is a then flip then write b.png --overwrite")
    (result,) = line.run([impro.read("a.png"), impro.read("b.png")])
    assert "another input" in str(result.error)
    assert Path("b.png").read_bytes() == before
