"""What the report looks up exists. A type checker passes a misspelt key in `get` and `in`."""

import re
import typing
from pathlib import Path

from typing_extensions import is_typeddict

from omistrat.evaluate.survival import Survival

ROOT = Path(__file__).parents[2]
SOURCE = ROOT / "src" / "omistrat"
REPORT = {path.name: path.read_text("utf-8") for path in (SOURCE / "report").rglob("*.py")}


def looked_up(*patterns):
    return {
        (file, name)
        for file, text in REPORT.items()
        for pattern in patterns
        for name in re.findall(pattern, text)
    }


def undeclared(value, kind, path):
    if is_typeddict(kind) and isinstance(value, dict):
        hints = typing.get_type_hints(kind, localns={"Survival": Survival})
        yield from (f"{path}.{key} is not declared" for key in value.keys() - hints.keys())
        yield from (f"{path}.{key} is missing" for key in kind.__required_keys__ - value.keys())
        for key in value.keys() & hints.keys():
            yield from undeclared(value[key], hints[key], f"{path}.{key}")
    elif typing.get_origin(kind) in (dict, list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from undeclared(item, typing.get_args(kind)[-1], f"{path}.*")


def test_a_summary_has_the_keys_that_its_type_declares(any_saved):
    result = any_saved[0]
    (kind,) = typing.get_args(type(result).__orig_bases__[0])
    assert not set(undeclared(result.summary, kind, "summary"))


def test_every_optional_key_is_a_declared_one():
    reference = (ROOT / "docs" / "summary.md").read_text("utf-8")
    declared = set(re.findall(r"^\| `(\w+)`", reference, re.MULTILINE))
    keys = looked_up(
        r'(?<!tables)(?<!page)(?<!table)(?<!row)(?<!baselines"\])\.get\(\s*"(\w+)"',
        r'"(\w+)" (?:not )?in \(?(?:\w+\.)?(?:summary|test|fit|model|scores|figures|survival)\b',
    )
    assert len(keys) > 40
    assert not {(file, key) for file, key in keys if key not in declared}


def test_every_table_is_one_that_a_step_makes():
    steps = "".join(
        path.read_text("utf-8")
        for path in SOURCE.rglob("*.py")
        if path.relative_to(SOURCE).parts[0] not in ("report", "plot")
    )
    made = set(re.findall(r'\w+(?=["=])', steps))
    tables = looked_up(
        r'(?:page|tables)\.get\("(\w+)"',
        r'"(\w+)" (?:not )?in (?:\w+\.)?tables',
        r'section\.table\(\s*"(\w+)"(?![^\n]*rows=)',
        r'section\.figure\(\s*[\w.]+,\s*"(\w+)"',
    )
    assert len(tables) > 100
    # The report composes the first, and the second's name is put together.
    assert {name for _, name in tables} - made == {"clinical_table", "signature_scores"}
