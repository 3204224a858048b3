"""The columns that a line's table will have, for a header when it has no rows."""

from collections.abc import Sequence

from impro.image.image import find_free_name
from impro.plan import core_steps
from impro.steps.signatures import Gives, Takes
from impro.steps.step import Step


def list_columns(steps: Sequence[Step]) -> list[str]:
    """The columns as far as the words tell. Others, such as ``frame``, depend on the files."""
    columns = ["file"]
    assigned: list[str] = []
    for step in steps:
        operator = step.operator
        if operator.takes is Takes.STREAM and operator.gives is Gives.IMAGE:
            columns = ["file", *step.by, *assigned]
        elif operator.takes is Takes.STREAM and operator.ends_images:
            columns = [*step.by]
        if operator.function in (core_steps.set_, core_steps.each):
            names = [assignment.name for assignment in step.arguments["field"]]
            columns, assigned = columns + names, assigned + names
        for name in (*step.given_fields, *operator.list_columns(step.arguments)):
            columns.append(find_free_name(name, columns))
    return list(dict.fromkeys(columns))
