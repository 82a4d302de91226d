"""A result folder appears whole or not at all, and replaces only what omistrat wrote."""

import os
import re
import shutil
import socket
import tempfile
import tomllib
import uuid
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from omistrat.errors import InputError, keyword

RECORD = "run.toml"
# The name of whatever is still being written starts so.
SCRATCH = ".omistrat-"

_OUT, _OVERWRITE = keyword("out"), keyword("overwrite", True)
_FORMAT_1_FILES = (RECORD, "summary.json", "subtypes.tsv", "report.html", "model.omistrat")
_FORMAT_1_UNSHOWN = ("heatmap_patients", "resampled_subtypes", "dendrogram")


class DestinationError(InputError):
    """A result cannot go into this folder without harm to what is there."""


@dataclass(frozen=True)
class _Earlier:
    """The command whose results a folder holds, and their files."""

    command: str
    files: list[Path]


def files_in(folder: Path) -> list[Path]:
    """Every file below a folder, relative to it."""
    return sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())


def claim_folder(wanted: Path) -> Path:
    """Make `wanted`, or else ``wanted-2``, ``wanted-3``... No two callers get the same one."""
    for number in count(1):
        folder = wanted.with_name(f"{wanted.name}-{number}") if number > 1 else wanted
        with suppress(FileExistsError):
            folder.mkdir()
            break
    return folder


def check_destination(
    folder: Path, command: str, *, overwrite: bool, inputs: Iterable[Path] = ()
) -> None:
    """Refuse a result folder that cannot be written, or only at the cost of something in it."""
    nearest = _nearest_existing(folder)
    if not nearest.is_dir():
        what = "a link that leads to no folder" if nearest.is_symlink() else "a file"
        raise DestinationError(f"{nearest} is {what}. Give {_OUT} the name of a new folder.")
    try:
        tempfile.TemporaryFile(prefix=SCRATCH, dir=nearest).close()
    except OSError as error:
        message = f"Nothing can be written in {nearest}. Choose another {_OUT}."
        raise DestinationError(message) from error
    _settle_killed_writes(nearest)
    if folder.is_dir() and any(not path.name.startswith(SCRATCH) for path in folder.iterdir()):
        _check_replaceable(folder, command, overwrite, inputs)


def _check_replaceable(folder: Path, command: str, overwrite: bool, inputs: Iterable[Path]) -> None:
    earlier = _earlier_results(folder)
    if not overwrite:
        replaceable = earlier is not None and earlier.command == command
        cure = f", or replace the results in it with {_OVERWRITE}" if replaceable else ""
        raise DestinationError(
            f"{folder} already exists and is not empty. Choose another {_OUT}{cure}."
        )
    if earlier is None:
        raise DestinationError(
            f"{folder} does not hold omistrat results, so {_OVERWRITE} leaves it alone. "
            f"Choose another {_OUT}."
        )
    home = folder.resolve()
    at_stake = {home, *(home / name for name in earlier.files)}
    for path in inputs:
        if at_stake & {path.resolve(), path.parent.resolve() / path.name}:
            raise DestinationError(
                f"{path} is an input, and {_OVERWRITE} would replace it. Choose another {_OUT}."
            )
    if earlier.command != command:
        raise DestinationError(
            f"{folder} holds the results of `omistrat {earlier.command}`, which those of "
            f"`omistrat {command}` do not replace. Choose another {_OUT}."
        )


def _earlier_results(folder: Path) -> _Earlier | None:
    try:
        record = tomllib.loads((folder / RECORD).read_text("utf-8-sig"))["record"]
        names = record["files"] if "files" in record else _format_1_files(folder)
        paths, command = {Path(name) for name in names}, str(record["command"])
    except (OSError, ValueError, LookupError, TypeError):
        return None
    inside = (path for path in paths if not path.anchor and ".." not in path.parts)
    return _Earlier(command, [path for path in inside if (folder / path).is_file()])


def _format_1_files(folder: Path) -> list[str]:
    """Format 1 has no list of its files, but its report names the tables and figures."""
    report = folder / "report.html"
    text = report.read_text("utf-8", errors="replace") if report.is_file() else ""
    tables = [*re.findall(r'(?:data-table="|Data: tables/)(\w+)', text), *_FORMAT_1_UNSHOWN]
    figures = re.findall(r'data-figure="(\w+)"', text)
    return [
        *_FORMAT_1_FILES,
        *(f"tables/{name}.tsv" for name in tables),
        *(f"figures/{name}.svg" for name in figures),
    ]


@contextmanager
def whole_folder(
    folder: Path, command: str, *, overwrite: bool = False, inputs: Collection[Path] = ()
) -> Iterator[Path]:
    """Yield a scratch folder whose content becomes that of `folder` only if the block finishes.

    The block writes a `RECORD` that lists its files. A folder that exists stays where it is, with
    all else that it holds: it may be the working directory or a mount point.
    """
    check_destination(folder, command, overwrite=overwrite, inputs=inputs)
    folder = folder.resolve()
    # Named before it is made, so that an interrupt at any moment finds it.
    scratch = _nearest_existing(folder) / f"{_from_this_host()}{os.getpid()}-{uuid.uuid4().hex}"
    try:
        scratch.mkdir(mode=0o700)
        (scratch / "new").mkdir()
        yield scratch / "new"
        check_destination(folder, command, overwrite=overwrite, inputs=inputs)
        if folder.exists():
            _swap(scratch, folder)
        else:
            folder.parent.mkdir(parents=True, exist_ok=True)
            (scratch / "new").rename(folder)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(folder)) from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _swap(scratch: Path, folder: Path) -> None:
    """Move the earlier files out and the new ones in. Begun again after a kill, it goes on."""
    new, old = scratch / "new", scratch / "old"
    earlier = _earlier_results(folder)
    leaving, coming = earlier.files if earlier else [], files_in(new)
    # A file of the user's that stands where a new one belongs keeps its content, beside it.
    in_the_way = [name for name in coming if os.path.lexists(folder / name) and name not in leaving]
    moves = [(folder / name, _beside(folder / name)) for name in in_the_way]
    # Each record moves last, so that the one in the folder always lists what is left to move.
    moves += [(folder / name, old / name) for name in sorted(leaving, key=Path(RECORD).__eq__)]
    moves += [(new / name, folder / name) for name in sorted(coming, key=Path(RECORD).__eq__)]
    old.mkdir(exist_ok=True)
    begun = []
    try:
        for source, target in moves:
            target.parent.mkdir(exist_ok=True)
            begun.append((source, target))
            source.rename(target)
    except BaseException:
        for source, target in reversed(begun):
            if not os.path.lexists(source):
                target.rename(source)
        raise


def _beside(path: Path) -> Path:
    names = (path.with_stem(f"{path.stem}-kept-{number}") for number in count(1))
    return next(name for name in names if not os.path.lexists(name))


def _settle_killed_writes(folder: Path) -> None:
    """Finish a swap whose process was killed, and remove what a killed write left."""
    import psutil

    for scratch in folder.glob(f"{_from_this_host()}*-*"):
        process = scratch.name.removeprefix(_from_this_host()).partition("-")[0]
        if not process.isdecimal() or psutil.pid_exists(int(process)):
            continue
        with suppress(OSError):
            if (scratch / "old").is_dir() and (scratch / "new" / RECORD).is_file():
                _swap(scratch, folder)
            shutil.rmtree(scratch)


def _from_this_host() -> str:
    """Only on its own host can a process be told to be gone."""
    return f"{SCRATCH}{zlib.crc32(os.fsencode(socket.gethostname())):x}-"


def _nearest_existing(folder: Path) -> Path:
    return next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
