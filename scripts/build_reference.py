"""Write the tables of docs/options.md and docs/summary.md, from the settings and the summary types.

Run it after changing either: python scripts/build_reference.py
"""

import inspect
import re
import types
import typing
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic.fields import FieldInfo
from typing_extensions import is_typeddict

from omistrat.evaluate.survival import Survival
from omistrat.flags import flag
from omistrat.options import choices_of
from omistrat.read import FileOptions, ReadOptions
from omistrat.report.keys import RecordSummary
from omistrat.workflows.analyse import RunSummary
from omistrat.workflows.compare import CompareSummary
from omistrat.workflows.diff import DiffSummary
from omistrat.workflows.outcome import OutcomeSummary
from omistrat.workflows.predict import AssignSummary
from omistrat.workflows.settings.compare import CompareSettings
from omistrat.workflows.settings.diff import DiffSettings
from omistrat.workflows.settings.inputs import InspectSettings
from omistrat.workflows.settings.outcome import OutcomeSettings
from omistrat.workflows.settings.predict import PredictSettings
from omistrat.workflows.settings.run import RunSettings

DOCS = Path(__file__).parents[1] / "docs"
NOTICE = "<!-- scripts/build_reference.py writes all below. Change the code, and run that. -->"

SETTINGS = (
    RunSettings,
    CompareSettings,
    PredictSettings,
    OutcomeSettings,
    DiffSettings,
    InspectSettings,
)
SUMMARIES = {
    "Every command": RecordSummary,
    "run": RunSummary,
    "compare": CompareSummary,
    "predict": AssignSummary,
    "outcome": OutcomeSummary,
    "diff": DiffSummary,
}

_JSON = {bool: "true or false", int: "whole number", float: "number", str: "text", Any: "any"}


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [heading, ["---"] * len(heading), *rows]
    return "\n".join(f"| {' | '.join(c.replace('|', '&#124;') for c in row)} |" for row in lines)


def default_of(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.default
    if value is None or value is False or value in ([], {}, ()):
        return ""
    return f"`{','.join(map(str, value)) if isinstance(value, list | tuple) else value}`"


def meaning_of(field: FieldInfo) -> str:
    choices = ", ".join(f"`{choice}`" for choice in dict.fromkeys(choices_of(field.annotation)))
    return f"{field.description} One of: {choices}." if choices else str(field.description)


def listed(commands: list[str]) -> str:
    others = [each.command for each in SETTINGS if each.command not in commands]
    return {0: "all", 1: f"all but {''.join(others)}"}.get(len(others), ", ".join(commands))


def option_tables() -> str:
    panels: dict[str, dict[tuple[str, ...], list[str]]] = defaultdict(lambda: defaultdict(list))
    for settings in SETTINGS:
        for name, field in settings.model_fields.items():
            panel = field.json_schema_extra["panel"]
            typed = name.upper() if name in settings.positional else flag(name)
            row = (f"`{typed if panel else name}`", default_of(field), meaning_of(field))
            panels[panel or "Without a flag"][row].append(settings.command)
    for name, field in ReadOptions.model_fields.items():
        if name not in InspectSettings.model_fields:
            row = (f"`{name}`", default_of(field), meaning_of(field))
            panels["Without a flag"][row].append("`read_cohort`")
    parts = []
    for panel in sorted(panels, key=lambda panel: (panel != "Input", panel)):
        rows = (
            [name, listed(commands), *rest]
            for (name, *rest), commands in sorted(panels[panel].items())
        )
        parts += [f"## {panel}", table(("option", "commands", "default", "meaning"), rows)]
    per_file = ([f"`{name}`", meaning_of(each)] for name, each in FileOptions.model_fields.items())
    parts += ["## For one file", "The keys of an entry of `per_file`."]
    return "\n\n".join([*parts, table(("key", "meaning"), per_file)]) + "\n"


def in_json(kind: Any) -> str:
    """A type in the words of JSON."""
    origin, inner = typing.get_origin(kind), typing.get_args(kind)
    if origin is typing.Literal:
        return ", ".join(f'`"{each}"`' for each in inner)
    if origin in (typing.Union, types.UnionType):
        named = " or ".join(dict.fromkeys(map(in_json, inner)))
        return named.replace("whole number or text", "subtype")
    if origin is list:
        return f"list of {in_json(inner[0])}"
    if origin is dict:
        return f"name → {in_json(inner[1])}"
    return "object" if is_typeddict(kind) else "null" if kind is type(None) else _JSON[kind]


def objects_in(kind: Any, path: str) -> Iterator[tuple[str, Any]]:
    """The typed objects that a value holds, with their paths."""
    if is_typeddict(kind):
        yield path, kind
    step = {list: "[]", dict: ".*"}.get(typing.get_origin(kind), "")
    for inner in typing.get_args(kind):
        yield from objects_in(inner, path + step)


def explanation(kind: Any) -> list[str]:
    """Its docstring, less any sentence that only says which function or key it belongs to."""
    text = " ".join(inspect.cleandoc(kind.__doc__ or "").split()).replace("``", "`")
    text = re.sub(r"^(The (keys|summary) (of|that) |`summary\.)\S.*?\.(?: |$)", "", text)
    return [text] if text else []


def describe(kind: Any, path: str, command: str, seen: dict[Any, str]) -> Iterator[str]:
    """The table of an object's keys, then those of the objects within it."""
    inherited = () if path or kind is RecordSummary else RecordSummary.__annotations__
    # `predict` imports its survival step only when it needs it.
    hints = typing.get_type_hints(kind, localns={"Survival": Survival})
    keys = {key: each for key, each in hints.items() if key not in inherited}
    rows = (
        [f"`{key}`", in_json(each), "optional" if key in kind.__optional_keys__ else "always"]
        for key, each in keys.items()
    )
    yield table(("key", "type", "presence"), rows)
    for key, each in keys.items():
        for inner_path, inner in objects_in(each, f"{path}.{key}".lstrip(".")):
            yield f"### `{inner_path}`"
            if inner in seen:
                yield f"As {seen[inner]}."
                continue
            seen[inner] = f"`{inner_path}` of `{command}`"
            yield from explanation(inner)
            yield from describe(inner, inner_path, command, seen)


def summary_tables() -> str:
    parts, seen = [], {}
    for command, kind in SUMMARIES.items():
        parts.append(f"## {command}" if kind is RecordSummary else f"## `{command}`")
        parts += describe(kind, "", command, seen)
    return "\n\n".join(parts) + "\n"


TABLES = {"options.md": option_tables, "summary.md": summary_tables}


def current(name: str) -> str:
    """A page's own introduction, and the tables as the code now gives them."""
    introduction = (DOCS / name).read_text("utf-8").partition(NOTICE)[0]
    return f"{introduction}{NOTICE}\n\n{TABLES[name]()}"


if __name__ == "__main__":
    for page in TABLES:
        (DOCS / page).write_text(current(page), encoding="utf-8")
