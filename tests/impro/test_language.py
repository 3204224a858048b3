"""Fields in arguments, `set`, `each`, groups, and `where` on rows."""

import os
from pathlib import Path

import numpy as np
import pytest
import tifffile
from scipy import ndimage

import impro
import impro_ops as ops
from kit import load, noise, photo, plugin, run, save, tree

ECHO = """
from typing import Annotated
def echo(image: Image, text: str, *, pattern: Annotated[str, Verbatim] = "") -> dict:
    return {"text": text, "pattern": pattern}
"""


def test_several_sizes_and_formats(cli):
    save("photos/a.png", photo())
    cli(
        'read photos then each w=16,32 f=png,jpg then resize "{w}x" then write "web/{stem}-{w}.{f}"'
    )
    assert tree("web") == ["a-16.jpg", "a-16.png", "a-32.jpg", "a-32.png"]
    assert load("web/a-32.png").shape == (24, 32, 3)
    assert Path("web/a-16.jpg").read_bytes().startswith(b"\xff\xd8")


def test_an_option_of_write_from_a_field(cli):
    array = save("a.png", photo())
    cli("read a.png then each q=20,80 then write {q}.jpg --quality {q}")
    for quality in (20, 80):
        save("expected.jpg", array, quality=quality)
        assert np.array_equal(load(f"{quality}.jpg"), load("expected.jpg"))


def test_a_sweep_on_one_sheet(cli):
    array = save("a.png", photo(channels=1))
    line = "read a.png then each level=10%..30%:10% then threshold {level}"
    for result, percent in zip(run(line), (10, 20, 30), strict=True):
        assert np.array_equal(result.image.pixels > 0, array > 2.55 * percent)
        assert result.image.steps == (f"threshold {percent}%",)
    cli(f"{line} then montage --caption level --columns 3 then write try.png")
    assert load("try.png").shape[1] > 3 * 64


def test_each_before_a_source(cli):
    cli("each phase=0..330:30 then grating 32x4 --phase {phase} then stack then write drift.hips")
    x = np.arange(32)
    for phase, frame in zip(range(0, 360, 30), impro.read_all("drift.hips"), strict=True):
        wave = 127.5 + 127.5 * np.sin(2 * np.pi * x / 16 + np.radians(phase))
        assert np.abs(frame.pixels - wave).max() <= 0.5001


def test_set_gives_a_recipe_its_parameters_also_after_a_reduction(cli):
    array = save("scans/a.pgm")
    Path("clean.impro").write_text('median "{size}"\nmax\nadd {more}')
    cli("set size=3 more=0 then read scans then recipe clean.impro then write {size}.pgm")
    assert np.array_equal(load("3.pgm"), ndimage.median_filter(array, 3))


def test_a_measured_field_as_an_argument(cli):
    array = save("a.pgm")
    cli("read a.pgm then stats then threshold {mean} then write b.pgm")
    assert np.array_equal(load("b.pgm") > 0, array > array.mean())


def test_a_value_that_does_not_suit_fails_that_file_alone(cli):
    save("in/2.pgm"), save("in/x.pgm")
    errors = cli("read in then blur {stem} then write out/", status=1).err
    assert "in/x.pgm: blur: SIGMA must be a number, not 'x'" in errors
    assert tree("out") == ["2.pgm"]


@pytest.mark.parametrize("stem", ["{frame}", "a then b", "--json", "{{", "x,y", "1..3"])
def test_a_value_is_never_parsed_again(cli, stem):
    save(f"in/{stem}.pgm")
    line = "read in then each n={stem} then echo {{{n}}} --pattern {n}{{ --json"
    (row,) = cli(f"{line} {plugin('p.py', ECHO)}").rows
    assert (row["text"], row["pattern"]) == ("{" + stem + "}", "{n}{{")


def test_a_second_image_or_a_number_from_a_field():
    array, other = save("a.pgm"), save("refs/{b}.pgm")
    by_number, by_file = run("read a.pgm then each v=9,refs/{{b}}.pgm then difference {v}")
    assert np.array_equal(by_number.image, abs(array.astype(int) - 9))
    assert np.array_equal(by_file.image, abs(array.astype(int) - other))


def test_a_label_pattern_stays_literal(cli):
    cli("face-sample --people 2 --pictures 2 then write in/")
    cli(r"read in then face-train a.faces --label '^(s\d{1})(?:{x})?'")
    assert [row["person"] for row in cli("face-list a.faces --json").rows] == ["s1", "s2"]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ("1,2.5,x", [1, 2.5, "x"]),
        ("0..10:3", [0, 3, 6, 9]),
        ("0..0.3:0.1", [0, 0.1, 0.2, 0.3]),
        ("3..1", [3, 2, 1]),
        ("-1..-5:-2,7", [-1, -3, -5, 7]),
        ("007,1e3,../a", ["007", "1e3", "../a"]),
    ],
)
def test_the_values_of_each(cli, values, expected):
    assert [row["v"] for row in cli(f"blank 1x1 then each v={values} --json").rows] == expected


@pytest.mark.parametrize(
    ("steps", "said"),
    [
        ("blur {sigma}", "no earlier step gives the field 'sigma'"),
        ("set size=3 then invert then median {siez}", "Did you mean 'size'"),
        ("each s=1,-1 then blur {s}", "not -1"),
        ("each a=1,3 then dog {a} 2", "WIDE must be above NARROW"),
        ("each q=50,200 then write {q}.jpg --quality {q}", "at most 100"),
        ("each v=1..5:0", "a step that leads"),
        ("each v=1..5:-1", "a step that leads"),
        ("each v=1..", "a range such as"),
        ("each v=1,,2", "values such as"),
        ("each v=0..999999999", "at most 100,000"),
        ("each a=1..999 b=1..999", "combinations"),
        ("set size", "such as size=5"),
        ("set stem=x", "every image has 'stem'"),
        ("set a=1 a=2", "twice"),
        ("resize 5x5 --fit pad --fit cover", "--fit is given twice"),
        ("info --jobs 1 --jobs 2", "--jobs is given twice"),
        ("max --by file,nope", "field 'nope'"),
        ("write o/{stem.png", "stray brace"),
        ("write o/{}.png", "stray brace"),
        ("regions then where area above 1 then invert", "ends a pipeline"),
        ("invert then blank", "starts a pipeline"),
    ],
)
def test_what_can_be_checked_before_the_run_is(cli, steps, said):
    save("a.pgm")
    assert said in cli(f"read a.pgm then {steps} then info", status=2).err
    assert os.listdir() == ["a.pgm"]


@pytest.mark.parametrize("by", ["--by file,t", "--by file --by t", "--by t,file"])
def test_by_several_fields_keeps_specimens_apart(cli, by):
    lapses = {name: noise(3, 4, 5, 6, seed=seed) for seed, name in enumerate("ab")}
    os.mkdir("lapses")
    for name, lapse in lapses.items():
        tifffile.imwrite(f"lapses/{name}.tif", lapse, imagej=True, metadata={"axes": "TZYX"})
    cli(f"read lapses then max {by} then stack --by file then write flat/")
    cli(f"read lapses then max {by} then frames last then write last/{{stem}}-{{t}}.png")
    for name, lapse in lapses.items():
        assert np.array_equal(list(impro.read_all(f"flat/{name}.tif")), lapse.max(axis=1))
        assert np.array_equal(load(f"last/{name}-2.png"), lapse[2].max(axis=0))
    errors = cli(f"read lapses then max {by} then write lapses/ --overwrite", status=1).err
    assert "fewer frames" in errors


def test_groups_are_named_by_their_values(cli):
    for name, level in {"x/1": 10, "y/1": 50, "x/2": 30}.items():
        save(f"in/{name}.pgm", np.full((2, 2), level, np.uint8))
    cli("read in then each k=1,2 then multiply {k} then mean --by dir,k then write out/")
    found = {name: load(f"out/{name}")[0, 0] for name in tree("out")}
    assert found == {"x/1.pgm": 20, "x/2.pgm": 40, "y/1.pgm": 50, "y/2.pgm": 100}


def test_a_field_in_a_whole_stream_step_must_be_one_for_the_group(cli):
    save("a.pgm")
    line = "read a.pgm then each n=1,2 then montage --columns {n}"
    assert "{n} must be the same" in cli(f"{line} then info", status=1).err
    assert len(cli(f"{line} --by n then info --json").rows) == 2


def test_where_filters_rows(cli):
    mask = np.zeros((20, 20), np.uint8)
    mask[1:9, 1:9] = mask[12:15, 12:15] = 255
    save("masks/a.png", mask)
    printed = cli("read masks then regions then where area above 50 then set by=me --csv").out
    assert "Did you mean 'area'" in cli("read masks then regions then where aera=1", status=2).err
    assert printed.splitlines()[1:] == ["masks/a.png,1,64,4.5,4.5,1,1,8,8,me"]


def test_where_filters_the_rows_of_a_command(cli):
    cli("face-sample --people 3 --pictures 2 then face-train a.faces")
    rows = cli("face-list a.faces then where person is-not s2 --json").rows
    assert rows == [{"person": "s1", "pictures": 2}, {"person": "s3", "pictures": 2}]


@pytest.mark.parametrize(
    "source",
    [
        "def lift(i: Image) -> tuple[Image, dict]: return i.with_values(i.values + 1), {'by': 1}",
        "from dataclasses import dataclass\n@dataclass\nclass Lift: by: int\n"
        "def lift(i: Image) -> tuple[Image, Lift]: return i.with_values(i.values + 1), Lift(1)",
        "def lift(i: Image) -> Iterator[tuple[Image, dict]]:\n"
        "    yield i.with_values(i.values + 1), {'by': np.int8(1)}",
        "def lift(images: list[Image]) -> tuple[Image, dict]:\n"
        "    return images[0].with_values(images[0].values + 1), {'by': 1}",
    ],
)
def test_a_step_gives_an_image_and_fields(cli, source):
    array = save("a.pgm", noise(4, 4, top=99))
    (row,) = cli(f"read a.pgm then lift then write {{by}}.pgm --json {plugin('p.py', source)}").rows
    assert row["by"] == 1
    assert np.array_equal(load("1.pgm"), array + 1)


def test_a_word_after_two_dashes_is_an_argument(cli):
    save("then", photo(), format="PNG"), save("--json", photo(), format="PNG")
    assert cli("read -- then -- --json then info --csv").out.count("png,64") == 2
    assert ops.invert(impro.read("then")).width == 64
