"""Every name in docs/api.md is documented, and its examples run."""

import doctest
import inspect
import pkgutil
import re
import sys
from pathlib import Path

import pytest

import omistrat

LISTED = re.findall(
    r"^::: (\S+)", (Path(__file__).parents[2] / "docs" / "api.md").read_text("utf-8"), re.MULTILINE
)


def names_under(path):
    found = pkgutil.resolve_name(path)
    if inspect.ismodule(found):
        return {f"{path}.{name}": getattr(found, name) for name in found.__all__}
    return {path: found}


PUBLIC = {name: each for path in LISTED for name, each in names_under(path).items()}


def needs_an_example(name):
    """Users make no result or error themselves, and all figures are called alike."""
    each = PUBLIC[name]
    is_given = inspect.isclass(each) and issubclass(each, omistrat.Result | Exception)
    return not is_given and not name.startswith("omistrat.plot.")


def examples_of(name):
    each = PUBLIC[name]
    found = doctest.DocTestFinder().find(each, name, globs=vars(sys.modules[each.__module__]))
    return [test for test in found if test.examples]


def test_all_that_the_package_exports_is_listed():
    assert {f"omistrat.{name}" for name in omistrat.__all__} - set(LISTED) == set()


def test_every_name_is_described_with_its_parameters_and_an_example():
    lacking = [f"{name}: a docstring" for name, each in PUBLIC.items() if not each.__doc__]
    for name in filter(needs_an_example, PUBLIC):
        each, text = PUBLIC[name], PUBLIC[name].__doc__ or ""
        if ">>>" not in text:
            lacking.append(f"{name}: an example")
        if inspect.signature(each).parameters and not re.search("(Parameters|Attributes)\n", text):
            lacking.append(f"{name}: its parameters")
    assert not lacking, "\n".join(lacking)


@pytest.mark.parametrize("name", list(filter(examples_of, PUBLIC)))
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner, report = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE), []
    for test in examples_of(name):
        runner.run(test, out=report.append)
    assert not report, "".join(report)
