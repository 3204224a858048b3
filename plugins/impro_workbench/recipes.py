"""Recipe files. A step that is off stands in one as a comment, which a run passes over."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from impro import ImproError, Operator, Pipeline, UsageError
from impro_workbench.drafts import Card, Draft, spell_card, to_cards

_OFF = "# off: "
# A recipe's line may start or end with `then`, unless that is an argument.
_OUTER_THEN = re.compile(r"^\s*then(?!\S)|(?<!\s--)\sthen\s*$")
_INCLUDED = re.compile(r"""(?:(?<=^recipe )|(?<=then recipe ))("[^"]+"|'[^']+'|\S+)""")


def spell_recipe(draft: Draft, operators: Mapping[str, Operator], cards: Sequence[Card]) -> str:
    """The recipe of a draft and its cards. It leaves `read` out, so as to suit any files."""
    placed = list(zip(draft.places, draft.require_valid().steps, strict=True))
    lines: list[str] = []
    for place, card in enumerate(cards):
        if card["name"] == "read" and not lines:
            continue
        if card["on"]:
            lines += [shlex.join(step.words) for at, step in placed if at == place]
        else:
            lines.append(_OFF + shlex.join(spell_card(card, operators[card["name"]])))
        if re.search("[\r\n\ud800-\udfff]", "".join(lines)):
            what = "a line break or a name that is not UTF-8"
            raise ImproError(f"`{card['name']}` has {what}, which a recipe cannot hold")
    return "".join(f"{line}\n" for line in [*lines, shlex.join(draft.options)] if line)


def parse_recipe(
    base: Pipeline, operators: Mapping[str, Operator], name: str, data: bytes
) -> tuple[Pipeline, list[Card]]:
    """``base`` with a recipe's steps and run options, and the cards of all its steps."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UsageError(f"{name} is not UTF-8 text: save it as UTF-8") from error
    pipeline, cards = base, list[Card]()
    for number, line in enumerate(re.split(r"\r\n?|\n", text), start=1):
        if line.startswith(_OFF):
            cards += _read_off_card(line.removeprefix(_OFF), operators)
            continue
        line = _INCLUDED.sub(lambda match: _find_included(match[0], Path(name).parent), line)
        try:
            before, pipeline = pipeline, pipeline.then(_OUTER_THEN.sub("", line))
        except ImproError as error:
            raise UsageError(f"{name}, line {number}: {error}") from error
        cards += to_cards(pipeline.steps[len(before.steps) :])
    return pipeline, cards


def _find_included(word: str, folder: Path) -> str:
    """A recipe that another one names may lie beside that."""
    beside = folder / word.strip("'\"")
    return shlex.quote(str(beside)) if beside.exists() else word


def _read_off_card(text: str, operators: Mapping[str, Operator]) -> Iterator[Card]:
    """Yield the card of a comment, if it has one. Its values are unchecked: they may be wrong."""
    try:
        name, *words = shlex.split(text)
        synopsis = operators[name].synopsis
    except (ValueError, KeyError):
        return
    values: dict[str, list[str]] = {}
    remaining, positional = iter(words), []
    for word in remaining:
        label, equals, attached = word.partition("=")
        if option := synopsis.options.get(label):
            value = word if option.is_flag else attached if equals else next(remaining, "")
            values.setdefault(option.name, []).append(value)
        else:
            positional.append(next(remaining, word) if word == "--" else word)
    for parameter in synopsis.parameters:
        if positional and not parameter.is_option:
            count = len(positional) if parameter.is_variadic else 1
            values[parameter.name], positional = positional[:count], positional[count:]
    yield Card(name=name, values=values, on=False)
