"""Writing files: whole or not at all, and with text kept as text."""

import hashlib
import json
import math
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import platformdirs

from omistrat.result_folder import SCRATCH

# What a spreadsheet would run. A signed number or a lone sign is harmless.
_FORMULA = re.compile(r"[=@\t\r]|[+-](?!(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$|$)")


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
            safe.isetitem(position, safe.iloc[:, position].astype(object).map(as_text).to_numpy())
    safe.to_csv(path, sep="\t", index=False, na_rep="NA", lineterminator="\n", errors="replace")


def as_builtin(value: Any) -> Any:
    """The same value in JSON's own types, with None for a number that is not finite."""
    if type(value) is int:
        return value
    if isinstance(value, dict):
        return {str(key): as_builtin(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray | pd.Index):
        return [as_builtin(item) for item in value]
    if isinstance(value, np.generic):
        return as_builtin(value.item())
    if value is pd.NA or (isinstance(value, float) and not math.isfinite(value)):
        return None
    return value if isinstance(value, str | int | float | None) else str(value)


def write_json(content: Any, path: Path) -> None:
    """Write strict JSON."""
    text = json.dumps(as_builtin(content), indent=2, ensure_ascii=False, allow_nan=False)
    write_text(text + "\n", path)


def write_text(text: str, path: Path) -> None:
    """Write UTF-8. A file's name may hold bytes that are no text, and those become ``?``."""
    path.write_text(text, encoding="utf-8", errors="replace", newline="\n")


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a scratch file that takes the place of `path` only if the block finishes."""
    path = path.resolve()
    scratch = path.with_name(f"{SCRATCH}{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        scratch.unlink(missing_ok=True)
