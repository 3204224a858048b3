"""Cards, each a step's name, the words in its fields and whether it is on, as a pipeline."""

import dataclasses
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypedDict

from impro import ImproError, Operator, Parameter, Pipeline, Step
from impro_workbench.shell import join_steps

Values = Mapping[str, Sequence[str]]  # the words in each field

_NO_ARGUMENT = re.compile(r"then$|-(?![\d.])|[\N{EN DASH}\N{EM DASH}]")  # unless it follows --


class Card(TypedDict):
    name: str
    values: dict[str, list[str]]
    on: bool


def to_cards(steps: Iterable[Step]) -> list[Card]:
    return [Card(name=step.operator.name, values=dict(step.given), on=True) for step in steps]


class Draft:
    """A pipeline in the making, from cards that are checked one by one.

    Attributes:
        pipeline: The steps of the cards that are on, up to the first that is wrong.
        places: For each of its steps, the number of its card.
        problems: For each card, what is wrong by the name of the field, or by "" for the step.
        options: The words of the run options that were given with the cards.
    """

    def __init__(
        self,
        base: Pipeline,
        operators: dict[str, Operator],
        cards: Sequence[Card],
        options: Sequence[str] = (),
    ) -> None:
        self.pipeline, self.options = base.then_words(options), options
        self.places: list[int] = []
        self._unchecked: list[list[str]] = []  # the steps from the first wrong card on
        self.problems: list[dict[str, str]] = []
        for place, card in enumerate(cards):
            self.problems.append({})
            if card["on"]:
                self._add(place, card, operators[card["name"]])

    def _add(self, place: int, card: Card, operator: Operator) -> None:
        words, parameters = spell_card(card, operator), operator.synopsis.parameters
        self.problems[place].update(_find_problems(parameters, _drop_blanks(card["values"])))
        if not any(self.problems):
            try:
                self.pipeline = self.pipeline.then_words(words)
            except ImproError as error:
                self.problems[place][""] = str(error).removeprefix(f"{card['name']}: ")
        self.places += [place] * (len(self.pipeline.steps) - len(self.places))
        if any(self.problems):
            self._unchecked.append(words)

    def require_valid(self) -> Pipeline:
        if any(self.problems):
            raise ImproError("mend the step that is marked first")
        return self.pipeline

    def spell(self) -> dict[str, str]:
        """Spell it as the page's line, as a command and as Python."""
        steps = [step.words for step in self.pipeline.steps]
        all_options = str(with_steps(self.pipeline, ()))  # with the workbench's own
        first, *others = [*map(shlex.join, steps)] or [""]
        start = f"{first} {all_options}".strip()
        python = [f"impro.Pipeline.parse({start!r})", *(f".then({text!r})" for text in others)]
        return {
            "line": join_steps([*steps, *self._unchecked], self.options),
            "command": f"impro {join_steps([*steps, *self._unchecked], shlex.split(all_options))}",
            "python": _PYTHON.format("\n    ".join(python)),
        }


_PYTHON = """\
import impro

pipeline = (
    {}
)
print(pipeline.run().table())
"""


def with_steps(pipeline: Pipeline, steps: Iterable[Step]) -> Pipeline:
    """A pipeline of other steps, with the same plugins and run options."""
    return dataclasses.replace(pipeline, steps=tuple(steps))


def spell_card(card: Card, operator: Operator) -> list[str]:
    """A card's words, whether or not they are right."""
    parameters = operator.synopsis.parameters
    return [card["name"], *_spell_arguments(parameters, _drop_blanks(card["values"]))]


def _drop_blanks(values: Values) -> Values:
    return {name: list(filter(None, words)) for name, words in values.items()}


def _find_problems(parameters: Iterable[Parameter], values: Values) -> Iterator[tuple[str, str]]:
    for parameter in parameters:
        words = values.get(parameter.name, [])
        if parameter.is_required and not words:
            yield parameter.name, "needs a value"
        for word in () if parameter.is_flag else words:
            try:
                parameter.read(word)
            except ImproError as error:
                yield parameter.name, str(error).removeprefix(f"{parameter.label} ")


def spell_options(parameters: Iterable[Parameter], values: Values) -> Iterator[str]:
    for p in (p for p in parameters if p.is_option):
        for word in values.get(p.name, ()):
            if p.is_flag:
                yield word if word in p.labels else p.labels[0]
            else:
                yield f"{p.label}={word}"


def _spell_arguments(parameters: Sequence[Parameter], values: Values) -> Iterator[str]:
    """Spell the arguments so that nothing in a field can become an option or another step."""
    yield from spell_options(parameters, values)
    positional = [p for p in parameters if not p.is_option]
    while positional and not values.get(positional[-1].name):
        positional.pop()
    for p in positional:
        for word in values.get(p.name) or ["" if p.is_required else p.word(p.default)]:
            yield from ("--", word) if _NO_ARGUMENT.match(word) else (word,)
