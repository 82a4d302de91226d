"""What lets a run be repeated: its settings, versions and checksums, as in run.toml."""

import platform
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import tomli_w

from omistrat import __version__
from omistrat.cohort import Cohort
from omistrat.errors import examples
from omistrat.findings import Findings
from omistrat.storage import as_builtin, sha256
from omistrat.workflows.settings.base import FORMAT_VERSION, NO_VALUE, Settings


def checksums(cohort: Cohort, settings: Settings) -> dict[str, str]:
    """SHA-256 of the cohort's files that still exist, and of the others that the settings name."""
    paths = {Path(path).absolute() for path in (*cohort.sources, *settings.files())}
    return {str(path): sha256(path) for path in sorted(paths) if path.is_file()}


def changed_inputs(now: dict[str, str], settings: Settings) -> Findings:
    """A note if the inputs are not those of the run that is being repeated. Moving one is fine."""
    then = settings.recorded_checksums
    differing = {
        Path(path).name
        for these, those in ((then, now), (now, then))
        for path, digest in these.items()
        if digest not in those.values()
    }
    if not then or not differing:
        return Findings()
    note = (
        f"The input has changed since the run that is being repeated: "
        f"{examples(sorted(differing), 10)}. The results may differ from that run's."
    )
    return Findings(notes={"input": [note]})


def versions() -> dict[str, str]:
    """Those of omistrat, Python and the libraries that compute."""
    libraries = {name: version(name) for name in ("numpy", "scipy", "pandas", "scikit-learn")}
    return {"omistrat": __version__, "python": platform.python_version(), **libraries}


def run_toml(settings: Settings, digests: dict[str, str], files: list[str]) -> str:
    """The text that `config` reads. `files` are what `overwrite` may later replace."""
    given = {name: v for name, v in as_builtin(settings.model_dump()).items() if v is not None}
    record = {
        "format": FORMAT_VERSION,
        "command": settings.command,
        "versions": versions(),
        "checksums": digests,
        "files": files,
    }
    heading = f"# Repeat with: omistrat {settings.command} --config run.toml\n\n"
    return heading + tomli_w.dumps(_spelled_out(given) | {"record": record})


def without_folders(value: Any) -> Any:
    """Paths cut to their names. Folders stay in run.toml, so that a report can be sent on."""
    return _map_leaves(lambda leaf: _name_as_text(leaf) if isinstance(leaf, Path) else leaf, value)


def _name_as_text(path: Path) -> str:
    """A name may hold bytes that are no text, which pandas 3 refuses."""
    return path.name.encode(errors="replace").decode()


def _spelled_out(value: Any) -> Any:
    return _map_leaves(lambda leaf: NO_VALUE if leaf is None else leaf, value)


def _map_leaves(change: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _map_leaves(change, item) for name, item in value.items()}
    if isinstance(value, list):
        return [_map_leaves(change, item) for item in value]
    return change(value)
