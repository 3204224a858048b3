"""The endpoints between cards and words."""

import re
from collections.abc import Sequence

from impro import Pipeline
from impro_workbench.drafts import Card, Draft, to_cards
from impro_workbench.endpoints import call
from impro_workbench.tabs import Json


class Lines:
    def __init__(self, base: Pipeline) -> None:
        self.base = base
        self._operators = {operator.name: operator for operator in base.operators()}

    def make_draft(self, cards: Sequence[Card], options: Sequence[str] = ()) -> Draft:
        """Check some cards. ``options`` are the words of run options, such as ``--jobs 2``."""
        return Draft(self.base.then_words(options), self._operators, cards)

    @call
    def parse(self, text: str) -> list[Card]:
        return parse_cards(self.base, text)

    @call
    def check(self, cards: list[Card], options: list[str]) -> Json:
        draft = self.make_draft(cards, options)
        pairs = zip(draft.places, draft.pipeline.steps, strict=True)
        acting = [place for place, step in pairs if step.acts]
        return {"problems": draft.problems, "acting": acting} | draft.spell()


def parse_cards(base: Pipeline, text: str) -> list[Card]:
    """Make cards from a recipe, or from a line as it is pasted from a terminal or the manual."""
    text = re.sub(r"\\\r?\n", " ", text.strip().removeprefix("\N{BYTE ORDER MARK}"))
    text = re.sub(r"^(\$ *)?impro\s", "", text)  # the prompt and the command
    text = re.sub(r"\s>\s*\S+\.(csv|jsonl?|txt)$", "", text)  # rows that are sent to a file
    for line in text.splitlines():
        base = base.then(line.strip().removeprefix("then "))
    return to_cards(base.steps)
