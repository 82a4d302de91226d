"""Every name in docs/api.md is documented, and its examples run."""

import doctest
import inspect
import pkgutil
import re
import sys
from pathlib import Path

import pytest

import omistrat

DOCS = Path(__file__).parents[2] / "docs"
LISTED = re.findall(r"^::: (\S+)", (DOCS / "api.md").read_text("utf-8"), re.MULTILINE)
OPTIONS = {
    name.replace("-", "_").lower()
    for name in re.findall(
        r"^\| `-*([\w-]+)", (DOCS / "options.md").read_text("utf-8"), re.MULTILINE
    )
}
NEED_THE_NETWORK = {
    "omistrat.download.download_cbioportal",
    "omistrat.download.download_tcga",
    "omistrat.download.download_xena",
    "omistrat.prepare.proteins.embed_proteins",
}


def names_under(path):
    found = pkgutil.resolve_name(path)
    if inspect.ismodule(found):
        return {f"{path}.{name}": getattr(found, name) for name in found.__all__}
    return {path: found}


PUBLIC = {name: each for path in LISTED for name, each in names_under(path).items()}


def is_made_by_users(name):
    each = PUBLIC[name]
    return not (inspect.isclass(each) and issubclass(each, omistrat.Result | Exception))


def undescribed_parameters(name):
    each = PUBLIC[name]
    text = " ".join(part.__doc__ or "" for part in getattr(each, "__mro__", [each]))
    named = (p for p in inspect.signature(each).parameters.values() if p.kind != p.VAR_KEYWORD)
    own = {parameter.name for parameter in named} - set(re.findall(r"\w+", text))
    if "**options" in text:
        return own - OPTIONS
    # The page says once what every figure takes.
    return own - {"table", "ax"} if name.startswith("omistrat.plot.") else own


def examples_of(name):
    each = PUBLIC[name]
    found = doctest.DocTestFinder().find(each, name, globs=vars(sys.modules[each.__module__]))
    return [test for test in found if test.examples]


def test_all_that_the_package_exports_is_listed():
    assert {f"omistrat.{name}" for name in omistrat.__all__} - set(LISTED) == set()


def test_every_name_is_described_with_its_parameters_and_an_example():
    lacking = [f"{name}: a docstring" for name, each in PUBLIC.items() if not each.__doc__]
    for name in filter(is_made_by_users, PUBLIC):
        each, text = PUBLIC[name], PUBLIC[name].__doc__ or ""
        if ">>>" not in text or ("+SKIP" in text) != (name in NEED_THE_NETWORK):
            lacking.append(f"{name}: an example that runs")
        has_section = re.search("(Parameters|Attributes)\n", text) or ".plot." in name
        if inspect.signature(each).parameters and not has_section:
            lacking.append(f"{name}: its parameters")
        lacking += [f"{name}: its parameter {own}" for own in undescribed_parameters(name)]
    assert not lacking, "\n".join(lacking)


@pytest.mark.parametrize("name", list(filter(examples_of, PUBLIC)))
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner, report = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE), []
    for test in examples_of(name):
        runner.run(test, out=report.append)
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
    assert not report, "".join(report)
