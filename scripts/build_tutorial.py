"""Run the demo, and put its verdict, its figures and its first screen in the docs.

It needs chromium. Afterwards, check that the tutorial's prose still fits.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

DOCS = Path(__file__).parents[1] / "docs"
IMAGES = DOCS / "images"


def run_demo(home: Path) -> str:
    """The verdict as a terminal of 80 columns shows it."""
    printed = subprocess.run(
        [sys.executable, "-m", "omistrat", "demo", *sys.argv[1:]],
        cwd=home,
        env=os.environ | {"COLUMNS": "80"},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    ).stdout
    return "\n".join(line.rstrip() for line in printed.strip().splitlines())


def photograph(results: Path, figures: list[str]) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.goto((results / "report.html").as_uri())
        page.screenshot(path=IMAGES / "report.png")
        for name in figures:
            page.goto((results / "figures" / f"{name}.svg").as_uri())
            page.locator("svg").first.screenshot(path=IMAGES / f"{name}.png")


if __name__ == "__main__":
    tutorial = (DOCS / "tutorial.md").read_text("utf-8")
    with tempfile.TemporaryDirectory() as home:
        verdict = run_demo(Path(home))
        photograph(Path(home) / "omistrat-demo", re.findall(r"\(images/(\w+)\.png\)", tutorial))
    before, _, rest = tutorial.partition("```text\n")
    after = rest.partition("```")[2]
    (DOCS / "tutorial.md").write_text(f"{before}```text\n{verdict}\n```{after}", encoding="utf-8")
