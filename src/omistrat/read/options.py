"""The user's word on whatever the files leave open. Each reading option is declared here alone."""

import io
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Protocol, runtime_checkable

from pydantic import (
    AfterValidator,
    BeforeValidator,
    PlainSerializer,
    PlainValidator,
    field_validator,
    model_serializer,
)

from omistrat.cohort.options import SurvivalColumns
from omistrat.errors import InputError
from omistrat.names import match_name
from omistrat.options import File, Names, Options, Texts, as_list, as_path, option

Axis = Literal["rows", "columns"]
Role = Literal["view", "clinical", "ignore"]
# The panel of options that are for Python and `config` files, and have no flag.
NO_FLAG = ""


@runtime_checkable
class Frame(Protocol):
    """A pandas DataFrame."""

    def itertuples(self) -> Any: ...


def _as_tables(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_as_tables(each) for each in value]
    return as_path(os.fspath(value)) if isinstance(value, str | os.PathLike) else value


def _without_frames(value: Any) -> Any:
    """A table in memory has no line in run.toml."""
    if isinstance(value, list):
        return [each for each in value if not isinstance(each, Frame)]
    return None if isinstance(value, Frame) else value


def _as_pairs(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return as_list(value)
    listed = {name: as_list(each) for name, each in value.items()}
    return [
        f"{name}={item}"
        for name, items in listed.items()
        for item in (items if isinstance(items, list) else [items])
    ]


def _as_axes(pairs: Sequence[str]) -> list[str]:
    spelled = []
    for pair in (part.strip() for each in pairs for part in each.split(",")):
        view, equals, axis = pair.rpartition("=")
        if (known := match_name(axis, ("rows", "columns"))) is None:
            raise ValueError("give rows or columns, or for one view, VIEW=rows")
        spelled.append(f"{view}{equals}{known}")
    return spelled


def _as_conditions(pairs: Sequence[str]) -> list[str]:
    conditions = []
    for pair in pairs:
        column, _, value = pair.partition("=")
        if not column or not value:
            raise ValueError("give COLUMN=VALUE, such as stage=II or results:subtype=2")
        table, _, name = column.rpartition(":")
        # A run is repeated from any folder, so its files are named by their whole paths.
        is_file = table and as_path(table).exists()
        conditions.append(f"{as_path(table)}:{name}={value}" if is_file else pair)
    return conditions


def _as_encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except LookupError:
        raise ValueError("there is no such encoding of text") from None
    return name


def _as_delimiter(mark: str) -> str:
    mark = {"tab": "\t", "\\t": "\t", "space": " "}.get(mark.lower(), mark)
    if len(mark) != 1 or not mark.isascii() or mark in '"\r\n':
        raise ValueError('a delimiter is one character, such as "," or "\\t"')
    return mark


Encoding = Annotated[str, AfterValidator(_as_encoding)]
Tables = Annotated[
    Path | str | Frame | Sequence[Path | str | Frame],
    AfterValidator(_as_tables),
    PlainSerializer(_without_frames),
]
Axes = Annotated[
    Sequence[str] | Mapping[str, Axis], BeforeValidator(_as_pairs), AfterValidator(_as_axes)
]
Conditions = Annotated[
    Sequence[str] | Mapping[str, object], BeforeValidator(_as_pairs), AfterValidator(_as_conditions)
]


class FileOptions(Options):
    """What one file, or one sheet of a workbook, is taken for. What is left out is recognised.

    Parameters
    ----------
    role
        ``"view"``, ``"clinical"`` or ``"ignore"``.
    encoding, delimiter, decimal, header_row
        How its text is laid out. The header's line counts from 1.
    patients_in, id_column
        Where its patients and its ids are.
    clinical_columns, annotation_columns
        In a view, all that describes the patients, and all that describes the features.

    Examples
    --------
    >>> FileOptions(role="clinical", delimiter=";", header_row=3).role
    'clinical'
    """

    role: Role | None = option(None, "A view, a clinical table, or left out.", NO_FLAG)
    encoding: Encoding | None = option(None, "The encoding of its text.", NO_FLAG)
    delimiter: Annotated[str, AfterValidator(_as_delimiter)] | None = option(
        None, "The character between its columns.", NO_FLAG
    )
    decimal: Literal[".", ","] | None = option(None, "Its decimal mark.", NO_FLAG)
    header_row: int | None = option(None, "The line that names its columns, from 1.", NO_FLAG, ge=1)
    patients_in: Axis | None = option(None, "Where its patients are.", NO_FLAG)
    id_column: str | None = option(None, "The column that holds the ids.", NO_FLAG)
    clinical_columns: Texts | None = option(
        None, "In a view, all that describes the patients and is not clustered.", NO_FLAG
    )
    annotation_columns: Texts | None = option(
        None, "In a view, all that describes the features and is no sample.", NO_FLAG
    )

    @model_serializer(mode="wrap")
    def _only_given(self, dump: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
        return {name: value for name, value in dump(self).items() if value is not None}


class InputOptions(SurvivalColumns):
    """How files are read, in every command. None is needed for files that read only one way."""

    clinical: Tables | None = option(None, "The clinical table, if not named clinical.*.", "Input")
    views: Names = option([], "Use only these views.", "Input")
    only: Conditions = option(
        [],
        "COLUMN=VALUE keeps only these patients; RESULTS:subtype=2 keeps a subtype of the result "
        "folder RESULTS.",
        "Input",
    )
    kind: dict[str, str] = option(
        {},
        "VIEW=KIND, for values that are misread: counts, linear, continuous, beta, calls, copies "
        "or binary.",
        "Input",
    )
    ignore: Texts = option([], "A file, view, column, sample or feature to leave out.", "Input")
    keep: Texts = option(
        [], "A view, feature or sample to cluster, though it is unlike the others.", "Input"
    )
    patients_in: Axes = option(
        [], "rows or columns, where the ids do not tell; for one view, VIEW=rows.", "Input"
    )
    id_column: str | None = option(None, "The clinical column that holds the ids.", "Input")
    samples: Literal["tumour", "all"] | None = option(
        None, "One tumour for each patient (the default), or every sample, normals too.", "Input"
    )
    tissue: str | None = option(None, "The clinical column that marks normal tissue.", "Input")
    replicates: Literal["first", "last", "mean"] | None = option(
        None, "What stands for a patient with several samples.", "Input"
    )
    features: Literal["auto", "symbols", "keep"] | None = option(
        None,
        "By default, Ensembl and Entrez genes become symbols; `symbols` also averages aliases, "
        "proteins and probes by gene.",
        "Input",
    )
    probe_genes: File | None = option(None, "Probes and their genes, to average by gene.", "Input")
    repeated_features: Literal["highest", "mean", "sum"] | None = option(
        None, "What stands for a feature that is listed twice.", "Input"
    )
    measure: Names = option(
        [], "Which of several measures, layers or profiles to read: tpm_unstranded, iBAQ.", "Input"
    )
    platforms: Literal["shared", "commonest"] | None = option(
        None, "For GDC files of several platforms: their shared features, or one platform.", "Input"
    )
    absent_from_maf: Literal["missing", "wild-type"] | None = option(
        None, "What a patient with no line in a MAF is.", "Input"
    )
    decimal: Literal[".", ","] | None = option(None, "The decimal mark, if in doubt.", "Input")
    encoding: Encoding | None = option(
        None, "Of text files in neither UTF-8, UTF-16 nor Windows-1252: gbk.", "Input"
    )
    per_file: Mapping[str, FileOptions | Mapping[str, object]] = option(
        {}, "`FileOptions` by the name of a file, as `omistrat inspect` saves them.", NO_FLAG
    )

    @field_validator("per_file", mode="before")
    @classmethod
    def _as_file_options(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        files = {}
        for name, each in given.items():
            try:
                files[name] = FileOptions.build(each) if isinstance(each, Mapping) else each
            except InputError as error:
                raise ValueError(f"for {name}, {str(error).rstrip('.')}") from None
        return files

    def of_file(self, source: str) -> FileOptions:
        """What was said of one file. A sheet such as ``study.xlsx [RNA]`` has its own entry."""
        given = self.per_file.get(source)
        return given if isinstance(given, FileOptions) else FileOptions()

    def named_columns(self, columns: Sequence[str], *, times_only: bool = False) -> set[str]:
        """Those of `columns` that an option names as clinical."""
        names = [self.time, *self.death_time, *self.last_seen]
        if not times_only:
            names += [self.event, self.tissue, *(each.partition("=")[0] for each in self.only)]
        return {found for name in names if name and (found := match_name(name, columns))}

    @property
    def orientations(self) -> dict[str, str]:
        """`patients_in` by view, with the empty name for every view."""
        return dict(item.rpartition("=")[::2] for item in self.patients_in)

    @property
    def survival_columns(self) -> SurvivalColumns:
        """The options that a `Cohort` keeps."""
        return SurvivalColumns.among(self)


class ReadOptions(InputOptions):
    """The keywords of `read_cohort`: the options of every command, and two for programs.

    Examples
    --------
    >>> ReadOptions(patients_in={"mrna": "rows"}, only={"stage": ["I", "II"]}).only
    ['stage=I', 'stage=II']
    """

    known_features: Annotated[Collection[str], PlainValidator(list)] = option(
        [], "Feature names that are expected, such as a model's.", NO_FLAG
    )
    check_survival: bool = option(
        True, "Whether to refuse survival that is faulty or has no event.", NO_FLAG
    )
