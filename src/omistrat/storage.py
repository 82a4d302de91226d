"""Writing results: whole or not at all, never over earlier ones, and with text kept as text."""

import hashlib
import json
import math
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import platformdirs

from omistrat.errors import InputError

# What a spreadsheet would run. A signed number or a lone sign is harmless.
_FORMULA = re.compile(r"[=@\t\r]|[+-](?!(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$|$)")
_MARKS_OF_RESULTS = ("summary.json", "run.toml")
_RESULTS = (
    *_MARKS_OF_RESULTS,
    "subtypes.tsv",
    "report.html",
    "model.omistrat",
    "tables",
    "figures",
)
_SCRATCH = ".omistrat-"


def cache_folder() -> Path:
    """Where downloads are kept: `OMISTRAT_CACHE`, or else the user's cache folder."""
    folder = os.environ.get("OMISTRAT_CACHE") or platformdirs.user_cache_path("omistrat")
    return Path(folder).expanduser().absolute()


def sha256(path: Path) -> str:
    """A file's checksum."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def as_text(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write a table as TSV, without its index."""
    safe = table.rename(columns=as_text)
    for position, dtype in enumerate(safe.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            safe.isetitem(position, safe.iloc[:, position].astype(object).map(as_text))
    safe.to_csv(path, sep="\t", index=False, na_rep="NA", lineterminator="\n")


def as_plain(value: Any) -> Any:
    """The same value in JSON's own types, with None for a number that is not finite."""
    if type(value) is int:
        return value
    if isinstance(value, dict):
        return {str(key): as_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray | pd.Index):
        return [as_plain(item) for item in value]
    if isinstance(value, np.generic):
        return as_plain(value.item())
    if value is pd.NA or (isinstance(value, float) and not math.isfinite(value)):
        return None
    return value if isinstance(value, str | int | float | None) else str(value)


def write_json(content: Any, path: Path) -> None:
    """Write strict JSON."""
    text = json.dumps(as_plain(content), indent=2, ensure_ascii=False, allow_nan=False)
    path.write_text(text + "\n", encoding="utf-8")


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a scratch file that takes the place of `path` only if the block finishes."""
    path = path.resolve()
    scratch = path.with_name(f"{_SCRATCH}{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        scratch.unlink(missing_ok=True)


def _is_occupied(folder: Path) -> bool:
    """Whether a folder holds anything but the scratch of a write that is going on or was killed."""
    return folder.is_dir() and any(not p.name.startswith(_SCRATCH) for p in folder.iterdir())


def check_destination(folder: Path, *, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse a result folder that cannot be written, or only at the cost of one of `inputs`."""
    nearest = _nearest_existing(folder)
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file. Give --out the name of a new folder.")
    if _is_occupied(folder):
        _check_replaceable(folder, overwrite, inputs)
    try:
        tempfile.TemporaryFile(prefix=_SCRATCH, dir=nearest).close()
    except OSError as error:
        raise InputError(f"Nothing can be written in {nearest}. Choose another --out.") from error


def _check_replaceable(folder: Path, overwrite: bool, inputs: Iterable[Path]) -> None:
    holds_results = all((folder / name).is_file() for name in _MARKS_OF_RESULTS)
    if not overwrite:
        cure = ", or replace the results in it with --overwrite" if holds_results else ""
        raise InputError(f"{folder} already exists and is not empty. Choose another --out{cure}.")
    if not holds_results:
        raise InputError(
            f"{folder} does not hold omistrat results, so --overwrite leaves it alone. "
            "Choose another --out."
        )
    home = folder.resolve()
    for path in inputs:
        places = path.resolve(), path.parent.resolve() / path.name
        if home in places or any(p.is_relative_to(home / n) for p in places for n in _RESULTS):
            raise InputError(
                f"{path} is an input, and --overwrite would replace it. Choose another --out."
            )


@contextmanager
def whole_folder(
    folder: Path, *, overwrite: bool = False, inputs: Collection[Path] = ()
) -> Iterator[Path]:
    """Yield a scratch folder whose content becomes that of `folder` only if the block finishes.

    A folder that exists stays where it is, with whatever in it is not a result: it may be the
    working directory or a mount point.
    """
    check_destination(folder, overwrite=overwrite, inputs=inputs)
    folder = folder.resolve()
    # Named before it is made, so that an interrupt at any moment finds it.
    scratch = _nearest_existing(folder) / f"{_SCRATCH}{uuid.uuid4().hex}"
    new, old = scratch / "new", scratch / "old"
    try:
        new.mkdir(parents=True)
        yield new
        check_destination(folder, overwrite=overwrite, inputs=inputs)
        if folder.exists():
            old.mkdir()
            earlier = [(folder / n, old / n) for n in _RESULTS if os.path.lexists(folder / n)]
            _move_all_or_none(earlier + [(path, folder / path.name) for path in new.iterdir()])
        else:
            folder.parent.mkdir(parents=True, exist_ok=True)
            new.rename(folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _nearest_existing(folder: Path) -> Path:
    return next(path for path in (folder, *folder.absolute().parents) if path.exists())


def _move_all_or_none(moves: list[tuple[Path, Path]]) -> None:
    begun = []
    try:
        for source, target in moves:
            begun.append((source, target))
            source.rename(target)
    except BaseException:
        for source, target in reversed(begun):
            if not os.path.lexists(source):
                target.rename(source)
        raise
