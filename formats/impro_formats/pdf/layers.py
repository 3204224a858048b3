"""Which layers a viewer shows when it opens a PDF. The standard calls them optional content."""

from typing import Any

import pikepdf

from impro_formats.pdf.objects import as_dict, as_list


class Layers:
    """A document's layers.

    Attributes:
        groups: The dictionary of each.
        off: Those that are switched off.
    """

    def __init__(self, pdf: pikepdf.Pdf) -> None:
        told = as_dict(pdf.Root.get("/OCProperties"))
        setting = as_dict(told.get("/D"))
        self.groups = _dictionaries(told.get("/OCGs"))
        off = _keys(self.groups) if setting.get("/BaseState") == "/OFF" else set()
        off = off - _keys(setting.get("/ON")) | _keys(setting.get("/OFF"))
        for rule in _dictionaries(setting.get("/AS")):  # which has some follow their own wish
            if rule.get("/Event") == "/View" and "/View" in as_list(rule.get("/Category")):
                groups = _dictionaries(rule.get("/OCGs"))
                off |= _keys([group for group in groups if _wants_to_hide(group)])
        self._off = off
        self.off = [group for group in self.groups if group.objgen in off]

    def shows(self, condition: Any) -> bool:
        """Whether something with this /OC entry is seen: a layer, or a rule about several."""
        if isinstance(condition, pikepdf.Array) and len(condition):
            operator, *operands = condition
            states = [self.shows(each) for each in operands]
            return all(states) if operator == "/And" else any(states) == (operator == "/Or")
        if not isinstance(condition, pikepdf.Dictionary):
            return True
        if condition.get("/Type") != "/OCMD":
            return condition.objgen not in self._off
        if "/VE" in condition:
            return self.shows(condition["/VE"])
        policy = str(condition.get("/P", "/AnyOn"))
        groups = _dictionaries(condition.get("/OCGs"))
        fitting = [self.shows(group) == policy.endswith("On") for group in groups]
        return not groups or (all if policy.startswith("/All") else any)(fitting)


def _wants_to_hide(group: Any) -> bool:
    return bool(as_dict(as_dict(group.get("/Usage")).get("/View")).get("/ViewState") == "/OFF")


def _dictionaries(entry: Any) -> list[Any]:
    items = entry if isinstance(entry, list) else as_list(entry)
    return [each for each in items if isinstance(each, pikepdf.Dictionary)]


def _keys(groups: Any) -> set[tuple[int, int]]:
    return {group.objgen for group in _dictionaries(groups)}
