"""Whatever our own parsers are given, they answer with a result or with a clear error.

`IMPRO_FUZZ_ROUNDS=20000 pytest tests/promises/test_fuzzing.py` tries for longer.
"""

import os
import random
import re
import shlex
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import pytest

import impro
from impro_workbench.samples import landscape, save_photo
from kit import photo, save

ROUNDS = range(int(os.environ.get("IMPRO_FUZZ_ROUNDS", 100)))
FAULT = re.compile(r"the plugin \S+ failed|\b[A-Z]\w+(Error|Exception)\b| at 0x")
ODD_WORDS = [
    *("", "0", "-1", "1", "2", "0.5", "1e-9", "nan", "inf", "1e999", "0%", "-5%", "x", "0x0"),
    *("1x1", "1,1", "-9,99", ",", "{", "}", "{x}", "{stem}", "{frame:>3}", "{frame:%Y}", "a=1"),
    *("=", "٣", "red", "a.png", "raw", "--", "then", "é", "1;2", "0um", "1..0", "9" * 30),
]


def check(cli, line):
    told = cli(line, status=None)
    assert not FAULT.search(told.err), (line, told.err)


def mutated(data, dice, reach):
    data = bytearray(data)
    for _ in range(dice.randint(1, 4)):
        at = dice.randrange(min(reach, len(data)) or 1)
        some = dice.choice([dice.randbytes(1), b"", b"\xff\xff", b"\0", b"-1", b"\n", b"99", b"<"])
        data[at : at + dice.choice([len(some), len(some), 1])] = some
    return data


def test_the_line(cli):
    save("a.png", photo(12, 16))
    steps = [o.synopsis for o in impro.Pipeline().operators() if o.plugin != "facepro"]
    for dice in map(random.Random, ROUNDS):
        step, words = dice.choice(steps), []
        for parameter in step.parameters:
            if parameter.is_required or dice.random() < 0.3:
                words += [parameter.labels[-1]] * parameter.is_option
                words += [dice.choice([*ODD_WORDS, *parameter.choices])] * (not parameter.is_flag)
        start = "" if dice.random() < 0.2 else "read a.png then keep raw then"
        check(cli, f"{start} {step.name} {shlex.join(words)} then stats --dry-run")


def test_templates(cli):
    save("a.png")
    parts = [*"{}{}::/.%!<>^09 ", "stem", "dir", "ext", "frame", "index", "mean", "%Y", ".2f", "c"]
    for dice in map(random.Random, ROUNDS):
        text = "".join(dice.choices(parts, k=dice.randint(1, 8)))
        text = dice.choice([text, f"{{mean:{text}}}", f"{{frame:{text}}}"])
        check(
            cli, f"read a.png then stats then set a='{text}' then write 'o/a{text}.png' --dry-run"
        )


def test_formulas(cli):
    save("a.png", photo(12, 16))
    atoms = ["v", "x", "r", "raw", "0", "1e308", "-2", "9" * 400, "1j", "True", "pi", "stem"]
    atoms += ["...", "*v"]
    signs = ["+", "-", "*", "/", "//", "%", "**", "<", "==", "and", "or", "@", "&", "in", ","]
    forms = [f"({{}} {sign} {{}})" for sign in signs]
    forms += [f"{name}({{}}, {{}})" for name in ("min", "round", "log", "clip", "hypot", "atan2")]
    forms += ["sqrt({})", "round({})", "(not {})", "-{}", "({} if {} else {})", "where({}, {}, {})"]

    def expression(dice, depth):
        inner = (expression(dice, depth - 1) for _ in range(3))
        return dice.choice(forms).format(*inner) if depth else dice.choice(atoms)

    for dice in map(random.Random, ROUNDS):
        text = expression(dice, dice.randint(0, 2))
        check(cli, f"read a.png then keep raw then formula -- '{text}' then stats")


@pytest.mark.parametrize("target", ["a.hips", "a.hips --hips-version 1", "a.pgm", "a.pam"])
def test_headers(cli, target):
    cli(f"gabor 9x7 then tag description=some period=3 then write {target}")
    path = Path(target.split()[0])
    sound = path.read_bytes()
    for dice in map(random.Random, ROUNDS):
        path.write_bytes(mutated(sound, dice, len(sound) - 60))
        check(cli, f"read {path} then tags then flip then write b{path.suffix} --overwrite")


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
def test_metadata(cli, exiftool):
    save_photo("a.jpg", landscape(0, (16, 12)), 0)
    exiftool(
        "-XMP-dc:Rights=a", "-XMP:GPSLatitude=1", "-IPTC:By-line=b", "-Orientation#=6", "a.jpg"
    )
    sound = Path("a.jpg").read_bytes()
    for dice in map(random.Random, ROUNDS):
        Path("a.jpg").write_bytes(mutated(sound, dice, sound.index(b"</x:xmpmeta>")))
        suffix = dice.choice(["jpg", "png", "tif", "webp", "avif"])
        line = f"tags then tag artist=c taken=2020-01-01 then flip then write b.{suffix}"
        check(cli, f"read a.jpg then {line} --overwrite")


def test_face_libraries(cli):
    cli("face-sample --people 3 --pictures 3 then write faces/")
    cli("read faces then face-train sound.faces --method fisher --size 16x16")
    for dice in map(random.Random, ROUNDS):
        shutil.copy("sound.faces", "a.faces")
        with closing(sqlite3.connect("a.faces")) as database, database, suppress(sqlite3.Error):
            tables = database.execute("select name from sqlite_master where type = 'table'")
            (table,) = dice.choice(tables.fetchall())
            rows = database.execute(f"select rowid, * from {table}")
            at, row = (
                dice.randrange(1, len(rows.description)),
                dice.choice(rows.fetchall() or [None]),
            )
            if row:
                old = row[at]
                near = bytes(mutated(old, dice, 200)) if isinstance(old, bytes) else f"{old}"[:-1]
                value = dice.choice([near, near, None, -1, 0, 1e300, "", "x", b""])
                column = rows.description[at][0]
                database.execute(
                    f'update {table} set "{column}" = ? where rowid = ?', (value, row[0])
                )
        uses = ["read faces/s1/1.* then face-recognize a.faces", "face-list a.faces"]
        check(cli, dice.choice([*uses, "face-retrain a.faces", "face-members a.faces then stats"]))
