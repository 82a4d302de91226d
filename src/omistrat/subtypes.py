"""A subtype is a number or a name. Either way subtypes stand in sorted order."""

from collections.abc import Iterable
from typing import Any, TypeAlias

Subtype: TypeAlias = int | str

UNASSIGNED = "unassigned"


def subtype_name(subtype: Any) -> str:
    """``"Subtype 2"``, ``"Basal"`` or ``"Unassigned"``."""
    number = subtype_number(subtype)
    if number is not None:
        return f"Subtype {number}"
    return UNASSIGNED.capitalize() if subtype == UNASSIGNED else str(subtype)


def subtype_names(subtypes: Iterable[Any]) -> dict[Any, str]:
    """The name of each subtype, in order. If subtype 1 is alone, there are none."""
    names = {each: subtype_name(each) for each in ordered_subtypes(subtypes)}
    return dict.fromkeys(names, "All patients") if list(names.values()) == ["Subtype 1"] else names


def subtype_number(subtype: Any) -> int | None:
    """The number of a subtype, whether a table holds it as 2, 2.0 or "2"."""
    text = str(subtype).removesuffix(".0")
    return int(text) if text.isdecimal() else None


def ordered_subtypes(subtypes: Iterable[Any]) -> list[Any]:
    """The distinct subtypes by number or by name, with unassigned last."""

    def place(subtype: Any) -> tuple[bool, float, str]:
        number = subtype_number(subtype)
        return subtype == UNASSIGNED, float("inf") if number is None else number, str(subtype)

    return sorted(set(subtypes), key=place)
