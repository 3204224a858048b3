"""Pasted lines against bash, and the way from cards to words and back."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from impro import ImproError, Pipeline, UsageError
from impro_workbench.lines import Lines
from impro_workbench.shell import split_script
from kit import missing, plugin, save

AWKWARD = [
    *("it's", 'say "hi"', "a\\b\\", "$HOME `x` $(y)", "~", "# a", "#fff", "a | b; c > d &", "*"),
    *("then", "--", "--jobs", "--plugin=x.py", "-x", "-5", " a  b ", "é\N{NO-BREAK SPACE}😀"),
    *("50% impro ", "a\tb", "{{a,b}}", "a then"),
]
UNPRINTABLE = ["a\nb", "a\r\n'\\n", "\\\n> x"]


def ask_bash(text):
    program = shutil.which("bash") or missing("bash")
    printed = subprocess.check_output([program, "-c", f"printf '%s\\0' {text}"])
    return os.fsdecode(printed).split("\0")[:-1]


def card(name, on=True, **values):
    return {"name": name, "values": {key: [word] for key, word in values.items()}, "on": on}


@pytest.fixture(scope="module")
def lines():
    return Lines(Pipeline())


@pytest.mark.parametrize(
    "text",
    [
        r"""my\ photos/ "say \"hi\"" 'it'\''s' "a\b\\c\$" '' a""b \# a#b # a comment""",
        """$HOME/a "${TWO}s" x$TWO.y $EMPTY "$EMPTY" '$TWO' $ "5$" ~ ~/a a~ '~' to=~/b --a=~""",
        "a \\\n b c\\\nd \"e\\\nf\" 'g\\\nh'",
        r"$'a\nb\'\x41\303\251\xe9\q' a{b,'c,d'}{1..3} {08..10} {stem} '{a,b}'",
        "*.png '*'.png no*match [ab].png",
    ],
)
def test_words_are_those_of_bash(text, monkeypatch):
    monkeypatch.setenv("TWO", "two words"), monkeypatch.setenv("EMPTY", "")
    Path("a.png").touch(), Path("b.png").touch()
    (words,) = split_script(text, is_windows=False).lines
    assert [each for word in words for each in word.expand_pattern()] == ask_bash(text)


def test_a_path_keeps_its_backslashes_on_windows():
    text = 'PS C:\\me> impro C:\\a\\b "D:\\my photos\\" \\\\host\\share\\ \\\n x'
    (words,) = split_script(text, is_windows=True).lines
    wanted = ["impro", "C:\\a\\b", "D:\\my photos\\", "\\\\host\\share\\", "x"]
    assert [word.text for word in words] == wanted


@pytest.mark.parametrize(
    "text",
    [
        "$ impro gray \\\n>   then invert",
        "(venv) ann@lab:~/cells$ python -m impro gray then invert 2>&1 >> 'my rows.csv';",
        "ann@mac cells % .venv/bin/impro gray then invert  # both\n",
        "# both\r\ngray\r\nthen invert",
        "gray\ninvert",
    ],
)
def test_what_surrounds_the_steps_is_not_taken_for_them(lines, text):
    assert lines.parse_line(text)["cards"] == [card("gray"), card("invert")]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("info | head", "pipe"),
        ("text $(touch ran)", r"\$\("),
        ('text "`touch ran`"', "backtick"),
        ("text $IMPRO_UNSET", "IMPRO_UNSET"),
        ("text ${A:-b}", "A:-b"),
        ("gray && touch ran", "&&"),
        ("impro gray\nimpro invert", "two commands"),
        ("A=1 impro gray", "A=1"),
        ("pad 5 --color #ff0000", "#ff0000"),
        ("text 'a", "not closed"),
        ("gray --plugin other.py", "other.py"),
        ("gray --version", "--version"),
    ],
)
def test_what_needs_a_shell_is_refused_by_name(lines, text, named):
    with pytest.raises(UsageError, match=named):
        lines.parse_line(text)
    assert not Path("ran").exists()


def test_run_options_are_kept_and_idle_ones_named(lines):
    parsed = lines.parse_line("--csv blank 2x2 --jobs=2 then stats")
    assert parsed["options"] == ["--csv", "--jobs", "2"]
    assert "--csv" in parsed["notes"][0]
    spelt = lines.check(parsed["cards"], parsed["options"])
    assert "parse('blank 2x2 --csv --jobs 2')" in spelt["python"]


def test_any_value_comes_back_from_the_line_the_command_and_python():
    save("a.png")
    source = "def say(a: Image, word: str, *, also: str = '') -> Image:\n    return a"
    lines = Lines(Pipeline.parse(plugin("own.py", source)))
    for value in (*AWKWARD, *UNPRINTABLE, "caf\udce9"):
        cards = [card("read", path="a.png"), card("say", word=value, also=value)]
        spelt = lines.check(cards, ["--jobs", "2"])
        for text in (spelt["line"], spelt["command"]):
            assert lines.parse_line(text) == {
                "cards": cards,
                "options": ["--jobs", "2"],
                "notes": [],
            }
        pipeline, names = lines.make_draft(cards, ["--jobs", "2"]).pipeline, {}
        exec(spelt["python"].partition("print(")[0], names)
        by_bash = Pipeline.parse(ask_bash(spelt["command"])[1:])
        assert str(by_bash) == str(names["pipeline"]) == str(pipeline)


def test_a_recipe_keeps_its_own_grammar_and_the_steps_that_are_off(lines):
    wrong = [card("blur", False, sigma="-1"), card("crop", False)]
    for value in AWKWARD:
        cards = [card("text", words=value), card("text", False, words=value, font=value), *wrong]
        recipe = lines.spell_recipe(cards, ["--jobs", "2"])
        opened = lines.read_recipe("r.impro", recipe.encode())
        assert (opened["cards"], opened["options"]) == (cards, ["--jobs", "2"])
        Path("r.impro").write_text(recipe)
        assert [step.given for step in Pipeline.parse("recipe r.impro").steps] == [
            {"words": [value]}
        ]
    opened = lines.read_recipe("r.impro", b"\xef\xbb\xbfthen text $A\\b --color #ff0000 # red\r\n")
    assert opened["cards"] == [card("text", words="$A\\b", color="#ff0000")]
    with pytest.raises(ImproError, match="line break"):
        lines.spell_recipe([card("text", words="a\nb")], [])
    with pytest.raises(UsageError, match=r"r\.impro, line 2"):
        lines.read_recipe("r.impro", b"gray\nblur x")
