import csv
import io
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import impro
from impro.cli.completion import complete
from kit import IMPRO, load, noise, pgm, plugin, save, tree


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("read a.pgm then equalise then write b.pgm", "Did you mean 'equalize'"),
        ("read a.pgm equalize then write b.pgm", "`then` missing before 'equalize'"),
        ("read a.pgm then resize 8x8 equalize then write b.pgm", "`then` missing"),
        ("read a.pgm then resize equalize then write b.pgm", "`then` missing"),
        ("read a.pgm then write --overwite", "Did you mean '--overwrite'"),
        ("read a.pgm then write b.pgm --format", "needs a value"),
        ("read a.pgm then write b.pgm --overwrite=1", "--overwrite"),
        ("read a.pgm then equalize", "neither write nor print"),
        ("read a.pgm then then info", "each side"),
        ("read a.pgm then resize then write b.pgm", "SIZE is missing"),
        ("read a.pgm then blur -1 then write b.pgm", "above 0"),
        ("read a.pgm then blur nan then write b.pgm", "must be a number"),
        ("read a.pgm then bandpass .3 .1 then write b.tif", "LOW must be below"),
        ("read a.pgm then write b.xyz", "not a format"),
        ("read a.pgm then write out", "end it with /"),
        ("read a.pgm then write b.png --format jpeg", "named as png"),
        ("read a.pgm then write a.pgm/x/", "not a folder"),
        ("read a.pgm then write {nope}.png", "field 'nope'"),
        ("read a.pgm then stats then where maen above 1", "Did you mean 'mean'"),
        ("read a.pgm then use raw then info", "kept as 'raw'"),
        ("read a.pgm then add nope.pgm then info", "neither a file nor a kept image"),
        ("read a.pgm then histogram then write b.pgm", "ends a pipeline"),
        ("read a.pgm then info then write - --json", "not both"),
        ("read nope.pgm then info", "no such file"),
        ("read *.png then info", "no images found"),
        ("equalize then write b.pgm", "start with `read"),
        ("a.pgm then info", "impro read a.pgm"),
        ("read a.pgm then info --jobs 0", "at least 1"),
    ],
)
def test_a_wrong_line_is_explained_and_does_nothing(cli, line, said):
    save("a.pgm")
    assert said in cli(line, status=2).err
    assert os.listdir() == ["a.pgm"]


def test_a_negative_number_is_an_argument(cli):
    array = save("a.pgm")
    cli("read a.pgm then rotate -90 then shift -1,0 --wrap then write b.pgm")
    assert np.array_equal(load("b.pgm"), np.roll(np.rot90(array), -1, axis=1))


def test_rows_come_in_input_order_whatever_the_threads(cli):
    for number in range(1, 13):
        save(f"in/{number}.pgm", np.full((2, 2), number, np.uint8))
    slow = plugin(
        "p.py", "def nap(i: Image) -> dict:\n time.sleep(.04 / i.pixels.max()); return {}"
    )
    rows = cli(f"read in then nap --json then stats --jobs 4 {slow}").rows
    assert [row["max"] for row in rows] == list(range(1, 13))
    assert next(iter(rows[0].items())) == ("file", os.path.join("in", "1.pgm"))


def test_info_and_repeated_fields(cli):
    Path("a.pgm").write_bytes(pgm(noise(3, 5, dtype="uint16", top=1023), 1023))
    (row,) = cli("read a.pgm then info then resize 200% then info --json").rows
    assert row["format"] == "pgm"
    assert (row["width"], row["width_2"], row["dtype"], row["maxval"]) == (5, 10, "uint16", 1023)
    assert (row["history"], row["history_2"]) == ("", "resize 200%")


def test_names_stay_text_in_csv_and_tables(cli):
    for name in ("=cmd.pgm", "[red]x.pgm", "a\x1b[2Jb.pgm"):
        save(name)
    files = [
        row["file"] for row in csv.DictReader(io.StringIO(cli("read *.pgm then stats --csv").out))
    ]
    assert "'=cmd.pgm" in files
    table = cli("read *.pgm then stats").out
    assert "[red]x.pgm" in table
    assert "\x1b" not in table


def test_csv_has_a_column_for_a_field_that_comes_late(cli):
    save("a.pgm")
    impro.write([impro.Image(noise(2, 2))] * 2, "b.pgm")
    rows = list(csv.DictReader(io.StringIO(cli("read . then stats --csv").out)))
    assert [row["frame"] for row in rows] == ["", "0", "1"]


def test_keep_and_use(cli):
    array = save("a.pgm")
    cli("read a.pgm then keep raw then invert then stats then use raw then write {max}.pgm")
    assert np.array_equal(load(f"{255 - array.min()}.pgm"), array)


def test_a_second_image_from_a_template(cli):
    first, second = save("in/a.pgm"), save("masks/a.png")
    save("in/b.pgm")
    failed = cli("read in then difference masks/{stem}.png then write out/", status=1)
    assert "masks/b.png: no such file" in failed.err
    assert np.array_equal(load("out/a.pgm"), abs(first.astype(int) - second))


@pytest.mark.parametrize("paths", ["in", "in/a/1.pgm in/b/1.pgm in/a/2.pgm"])
def test_by_runs_once_per_group(cli, paths):
    for name, level in {"a/1": 10, "b/1": 50, "a/2": 30}.items():
        save(f"in/{name}.pgm", np.full((2, 2), level, np.uint8))
    cli(f"read {paths} then mean --by dir then write means/{{dir}}.png")
    assert {name: load(f"means/{name}")[0, 0] for name in tree("means")} == {
        "a.png": 20,
        "b.png": 50,
    }


def test_dry_run_changes_nothing(cli):
    cli("face-sample --people 2 --pictures 2 then write in/")
    before = tree()
    assert "would write out/s2/1.png" in cli("read in then blur 1 then write out/ --dry-run").out
    assert "would write a.faces" in cli("read in then face-train a.faces --dry-run").err
    cli("read in then histogram --plot plots/{dir}{stem}.png --dry-run")
    assert tree() == before
    assert os.listdir() == ["in"]


def test_standard_input_and_output():
    both = pgm(noise(3, 4)) + pgm(noise(2, 2))
    line = "read - then invert then stats then write -"
    done = subprocess.run([*IMPRO, *line.split()], input=both, capture_output=True, check=True)
    assert done.stdout == pgm(~noise(3, 4)) + pgm(~noise(2, 2))
    assert b"mean" in done.stderr


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_recipes_as_people_save_them(cli, ending, mark):
    array = save("a.pgm")
    lines = [
        "invert  # it's dark",
        "",
        "  # twice",
        "flip then flip",
        "pad 1 --color #fff then crop 8x6",
        'write "my out/#1.pgm"',
    ]
    Path("r.impro").write_bytes((mark + ending.join(lines)).encode())
    cli("read a.pgm then recipe r.impro")
    assert np.array_equal(load("my out/#1.pgm"), ~array)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (b"gray\n\nblurr 2", "r.impro, line 3: there is no step 'blurr'"),
        (b"gray\nblur x", "r.impro, line 2: blur: SIGMA"),
        (b'write "a', "line 1: a quotation mark"),
        (b"recipe sub/other.impro", "includes itself"),
        (b"gray --plugin x.py", "belong on the command line"),
        ("gray".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_mistake_in_a_recipe(cli, text, said):
    save("sub/a.pgm")
    Path("sub/other.impro").write_text("recipe ../r.impro")
    Path("r.impro").write_bytes(text)
    assert said in cli("read sub then recipe r.impro then info", status=2).err


def test_help_and_listings(cli):
    assert "--max-pixels" in cli("--help").out
    assert "--fit" in cli("read a then resize --help").out
    assert "--hips-version" in cli("write --help").out
    assert cli("--version").out == f"impro {impro.__version__}\n"
    assert [row["name"] for row in cli("ops butterworth --json").rows] == ["lowpass"]
    assert {"hips", "pgm", "tiff"} < {row["format"] for row in cli("formats --json").rows}
    assert not any(row["faults"] for row in cli("plugins --json").rows)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("impro read a then equ", ["equalize"]),
        ("impro read a then resize 5x5 --fi", ["--fit", "--filter"]),
        ("impro read a then resize 5x5 --fit c", ["cover"]),
        ("impro read a then resize 5x5 t", ["then"]),
        ("impro read a then write o --format hi", ["hips"]),
        ("impro read a", []),
        ("impro nonsense x", []),
    ],
)
def test_completion(typed, offered):
    assert complete({"COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}) == offered


def test_pipelines_from_python():
    array = save("in/a.pgm")
    Path("in/b.pgm").write_bytes(b"P5 9 9 255 ")
    good, bad = impro.Pipeline.parse("read in/ then invert then stats").run()
    assert np.array_equal(good.image, ~array)
    assert (good.row["max"], good.error) == (255 - array.min(), None)
    assert isinstance(bad.error, impro.ImproError)
    assert "b.pgm" in str(bad.error)


def test_standard_output_takes_one_png(cli):
    save("a.png"), save("b.png")
    assert cli("read . then write -", status=1).out.count("IHDR") == 1
    assert cli("read a.png then tiles 4x4 then write -", status=1).out == ""
