import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("name", ["options.md", "summary.md"])
def test_the_page_is_what_the_code_gives(name):
    current = runpy.run_path(str(ROOT / "scripts" / "build_reference.py"))["current"]
    committed = (ROOT / "docs" / name).read_text("utf-8")
    assert committed == current(name), "Run: python scripts/build_reference.py"
