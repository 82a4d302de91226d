"""What the settings of every command share."""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Protocol, Self, runtime_checkable

from pydantic import AfterValidator, BeforeValidator, PrivateAttr

from omistrat.errors import InputError, keyword
from omistrat.options import File, Files, Options, Texts, as_paths, as_source, option
from omistrat.report.options import ReportOptions

FORMAT_VERSION = 1
# How a parameter of None is written, since TOML has no word for it.
NO_VALUE = "None"
# The one parameter of a method that names a file.
PATHWAYS = "pathways"


def _as_k(value: Any) -> Any:
    if isinstance(value, range | list | tuple):
        value = ",".join(map(str, value))
    if re.fullmatch(r"\d+(?:, ?\d+)+", str(value)):
        listed = sorted(map(int, value.split(",")))
        if listed[-1] - listed[0] >= len(set(listed)):
            raise ValueError(f"a list has no gaps; for all between, give {listed[0]}-{listed[-1]}")
        value = f"{listed[0]}-{listed[-1]}"
    bounds = re.fullmatch(r"\s*(\d+)\s*(?:(?:-|–|:|\.\.)\s*(\d+)\s*)?", str(value))
    if not bounds:
        raise ValueError("give one number of subtypes, such as 4, or a range to choose from: 2-8")
    least, most = int(bounds[1]), int(bounds[2] or bounds[1])
    if least > most or least < (1 if least == most else 2):
        raise ValueError("one k is at least 1, and a range runs upwards from at least 2")
    return least if least == most else f"{least}-{most}"


def k_bounds(k: int | str | Sequence[int]) -> tuple[int, int]:
    """The least and the most of a checked `K`."""
    least, _, most = str(k).partition("-")
    return int(least), int(most or least)


def _as_parameter(value: Any, name: str = "") -> Any:
    if isinstance(value, dict):
        return {key: _as_parameter(item, str(key)) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_parameter(item, name) for item in value]
    if isinstance(value, str) and value == NO_VALUE:
        return None
    return as_source(value) if name.endswith(PATHWAYS) else value


def leaves(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Every single value in nested tables and lists, with the last key above it."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, str(key))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from leaves(item, name)
    else:
        yield name, value


@runtime_checkable
class Estimator(Protocol):
    """A `Method`, or a scikit-learn clusterer."""

    def get_params(self) -> dict[str, Any]: ...


Parameters = Annotated[dict[str, Any], BeforeValidator(lambda value: _as_parameter(value))]
K = Annotated[int | str | Sequence[int], BeforeValidator(_as_k)]


class Settings(Options):
    """A command's options. Each field is a keyword, a command-line option and a run.toml key."""

    command: ClassVar[str]
    # The fields that the command line takes by position, in order.
    positional: ClassVar[tuple[str, ...]] = ("data",)

    data: Files = option([], "A folder, or matrices and a clinical table.", "Input")
    _recorded_checksums: dict[str, str] = PrivateAttr({})

    @classmethod
    def build(cls, options: Mapping[str, Any]) -> Self:
        """Checked settings: the options that are not None, over those of their `config` file."""
        given = {name: value for name, value in options.items() if value is not None}
        stored = read_config(given["config"]) if "config" in given else {}
        record = stored.pop("record", {})
        if (command := record.get("command", cls.command)) != cls.command:
            raise InputError(
                f"{given['config']} records `omistrat {command}`, not `{cls.command}`."
            )
        for name in stored.keys() & given.keys():
            if isinstance(stored[name], dict) and isinstance(given[name], dict):
                given[name] = stored[name] | given[name]
        try:
            settings = super().build(stored | given)
        except InputError as error:
            if not stored:
                raise
            raise InputError(f"With the options of {given['config']}: {error}") from None
        settings._recorded_checksums = record.get("checksums", {})
        return settings

    @property
    def data_paths(self) -> list[Path]:
        """The files and folders of `data`."""
        return as_paths(self.data)

    def files(self) -> list[Path]:
        """What these settings have a command read, besides `data`."""
        values = (value for _, value in leaves(self.model_dump(exclude={"data"})))
        return [value for value in values if isinstance(value, Path)]

    @property
    def recorded_checksums(self) -> dict[str, str]:
        """The checksum of each input when the run in `config` was made."""
        return self._recorded_checksums


class ResultSettings(Settings, ReportOptions):
    """Options of every command that writes a result folder."""

    seed: int = option(0, "The same seed gives the same result.", "Running", ge=0, lt=2**32)
    quick: bool = option(False, "Skip slow checks, where the command has any.", "Running")
    note: Texts = option([], "A remark to show in the report.", "Output")
    # The rest do not change the result, so run.toml leaves them out.
    jobs: int | None = option(None, "Cores to use; by default all.", "Running", ge=1, exclude=True)
    config: File | None = option(
        None, "A TOML file of options, such as an earlier run.toml.", "Running", exclude=True
    )
    out: Annotated[Path | str, AfterValidator(lambda path: Path(path).expanduser())] | None = (
        option(None, "The result folder to make.", "Output", exclude=True)
    )
    overwrite: bool = option(False, "Replace earlier results in it.", "Output", exclude=True)


def read_config(path: str | Path) -> dict[str, Any]:
    """The options in a TOML file, not yet checked, and any ``record`` of an earlier run."""
    try:
        stored = tomllib.loads(Path(path).expanduser().read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(
            f"{path}: {error.strerror}. Give {keyword('config')} a TOML file."
        ) from error
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error
    record = stored.get("record", {})
    if not isinstance(record, dict) or not isinstance(record.get("checksums", {}), dict):
        raise InputError(f"{path}: its [record] table is damaged. Remove it.")
    if record.get("format", FORMAT_VERSION) != FORMAT_VERSION:
        raise InputError(f"{path} was written by a newer omistrat. Upgrade to repeat it.")
    return {name.replace("-", "_"): value for name, value in stored.items()}
