"""Command-line options, made from the fields of a command's settings."""

import inspect
import os
import tomllib
import typing
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

import typer
from pydantic.fields import FieldInfo

from omistrat.errors import InputError
from omistrat.options import choices_of, types_within
from omistrat.workflows.settings.base import Settings

Action = Callable[[dict[str, Any]], None]

_REPEATED = (list, Sequence)
_PANELS = (
    "Method",
    "Output",
    "Figures",
    "Evaluation",
    "Biology",
    "Proteins",
    "Survival",
    "Input",
    "Running",
)


def with_options(
    settings: type[Settings], *, without: Collection[str] = ()
) -> Callable[[Action], Callable[..., None]]:
    """Turn a function of the options that were given into a command that has them all."""
    # An option without a panel is for Python and for settings files only.
    fields = {n: f for n, f in settings.model_fields.items() if n not in without and _panel(f)}
    # A command's own fields lead its help, ahead of those that it inherits.
    own = settings.__annotations__
    names = [name for name in settings.positional if name in fields] + sorted(
        (name for name in fields if name not in settings.positional),
        key=lambda name: (_panel_rank(fields[name]), name not in own),
    )

    def decorate(action: Action) -> Callable[..., None]:
        def command(**values: Any) -> None:
            given = {
                name: value for name, value in values.items() if value not in (None, False, [])
            }
            action(
                {
                    name: _pairs(name, value) if _holds(fields[name], dict) else value
                    for name, value in given.items()
                }
            )

        parameters = [_parameter(n, fields[n], positional=n in settings.positional) for n in names]
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {each.name: each.annotation for each in parameters}
        command.__name__, command.__doc__ = action.__name__, action.__doc__
        return command

    return decorate


def _parameter(name: str, field: FieldInfo, *, positional: bool) -> inspect.Parameter:
    # Values stay text here; the settings convert and check them, as they do for the library.
    single: type = bool if field.annotation is bool else Path if _holds(field, Path) else str
    repeated = not _holds(field, int) and any(_holds(field, each) for each in _REPEATED)
    repeated |= _holds(field, dict)
    kind: Any = list[single] if repeated else single  # type: ignore[valid-type]
    if positional:
        default = typer.Argument(None, help=field.description, show_default=False)
    else:
        choices = choices_of(field.annotation)
        has_default = not field.is_required() and field.default not in (None, [], {})
        default = typer.Option(
            None,
            f"--{name.replace('_', '-')}",
            *(["-k"] if name == "k" else []),
            help=f"{field.description} One of: {', '.join(choices)}."
            if choices
            else field.description,
            metavar=_metavar(field),
            show_default=_shown(field.default) if has_default and single is not bool else False,
            rich_help_panel=_panel(field),
            autocompletion=(lambda: choices)
            if choices
            else _method_names
            if "method" in name
            else None,
        )
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind | None
    )


def _holds(field: FieldInfo, kind: type) -> bool:
    return any((typing.get_origin(part) or part) is kind for part in types_within(field.annotation))


def _metavar(field: FieldInfo) -> str:
    words = {
        bool: " ",
        dict: "NAME=VALUE",
        Path: "PATH",
        int: "NUMBER",
        float: "NUMBER",
        list: "A,B",
        Sequence: "A,B",
    }
    return next((word for kind, word in words.items() if _holds(field, kind)), "TEXT")


def _shown(default: Any) -> str:
    return ",".join(map(str, default)) if isinstance(default, list) else str(default)


def _panel(field: FieldInfo) -> str:
    return str(typing.cast(dict[str, Any], field.json_schema_extra)["panel"])


def _panel_rank(field: FieldInfo) -> int:
    return _PANELS.index(_panel(field)) if _panel(field) in _PANELS else -1


def _method_names() -> list[str]:
    from omistrat.methods.catalogue import CATALOGUE

    return list(CATALOGUE)


def _pairs(option: str, items: list[str]) -> dict[str, Any]:
    pairs = {}
    for item in items:
        name, equals, value = item.partition("=")
        if not equals:
            raise InputError(f"--{option.replace('_', '-')} takes NAME=VALUE, not {item!r}.")
        pairs[name.strip()] = _value(value.strip())
    return pairs


def _value(text: str) -> Any:
    """A number, truth value, list or table as TOML writes it; `a,b` as a list; or else text."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    try:
        return tomllib.loads(f"value = {'0' if text.startswith('.') else ''}{text}")["value"]
    except tomllib.TOMLDecodeError:
        is_list = "," in text and not os.path.isfile(text)  # noqa: PTH113 (never raises)
        return [_value(part.strip()) for part in text.split(",")] if is_list else text
