"""Finding steps by the words that people type."""

from pathlib import Path

from impro import Pipeline
from kit import plugin

QUERIES = Path(__file__).with_name("search_queries.txt")


def find(query):
    return [operator.name for operator in Pipeline().find_operators(query)]


def test_everyday_words_find_the_right_step_first():
    lines = [line for line in QUERIES.read_text().splitlines() if not line.startswith("#")]
    wanted = dict(line.rsplit(": ", 1) for line in lines)
    first = {query: [*find(query), "-"][0] for query in wanted}
    assert {query: name for query, name in first.items() if name not in wanted[query].split()} == {}


def test_a_step_comes_first_for_its_own_name():
    names = find(" ")
    assert [find(name)[0] for name in names] == names


def test_only_whole_words_count():
    assert (find("ocr"), find("?")) == (["ocr"], [])


def test_the_command_takes_dashes_and_finds_a_plugins_step(cli):
    assert cli("ops -threshold").out.split()[0] == "threshold"
    assert "no step matches" in cli("ops -hough-lines").err
    source = (
        'def own(a: Image) -> Image:\n    """Age it.\n\n    Also: sepia tone\n    """\n    return a'
    )
    assert cli(f"ops sepia toning --json {plugin('own.py', source)}").rows[0]["name"] == "own"
