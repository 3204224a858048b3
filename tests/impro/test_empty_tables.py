"""CSV with no rows has the header that it would have with some."""

from pathlib import Path

import numpy as np
import pytest

from kit import save


@pytest.fixture(autouse=True)
def pictures(_in_an_empty_folder):
    pixels = np.zeros((40, 40), np.uint8)
    save("none.png", pixels)
    pixels[5:15, 5:15] = 255
    save("one.png", pixels)


@pytest.mark.parametrize(
    "steps",
    [
        "threshold 128 then regions",
        "threshold otsu then regions --shape --intensity one.png --intensity one.png",
        "threshold 128 then regions --parent one.png --count one.png",
        "calibrate 2um then threshold 128 then regions --units",
        "set plate=1 then match {name}.png then threshold 128 then regions --3d",
        "threshold 128 then regions --summary then where objects at-least 1",
        "threshold 128 then regions then summarize area --by file then where count at-least 1",
        "peaks",
        "peaks --parent one.png",
        "keep mask then rgb then colocalize red green --objects mask",
        "stats then stats then where max at-least 1",
    ],
)
def test_no_rows_give_the_header(cli, steps):
    header, *rows = cli(f"read one.png then {steps} --csv").out.splitlines()
    assert rows
    assert cli(f"read none.png then {steps} --csv").out == f"{header}\n"


def test_other_styles_stay_empty(cli):
    assert not cli("read none.png then peaks --json").out
    assert not cli("read none.png then peaks").out


def test_the_rows_of_a_summary_have_a_header(cli):
    cli("read none.png then threshold 128 then regions then summarize area --rows r.csv")
    assert Path("r.csv").read_text() == "file,area\n"
