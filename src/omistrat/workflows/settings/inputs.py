"""Options for reading a cohort."""

from typing import Literal

from omistrat.options import File, Names, Texts, option
from omistrat.workflows.settings.base import Settings


class InputSettings(Settings):
    """Each of these but `views` is the keyword of `read_cohort` of the same name."""

    clinical: File | None = option(None, "The clinical table, if not named clinical.*.", "Input")
    views: Names = option([], "Use only these views.", "Input")
    kind: dict[str, str] = option(
        {},
        "VIEW=KIND, for values that are misread: counts, linear, continuous, beta, calls, copies "
        "or binary.",
        "Input",
    )
    ignore: Texts = option([], "A file, view, column, sample or feature to leave out.", "Input")
    patients_in: Names = option(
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
    encoding: str | None = option(None, "Of text files that are not UTF-8: cp1252.", "Input")
    time: str | None = option(None, "The column of follow-up times.", "Survival")
    event: str | None = option(None, "The column that tells who had the event.", "Survival")
    event_value: str | None = option(None, "The value in it that marks the event.", "Survival")
    endpoint: str | None = option(
        None, "OS, PFI, DSS, DFS...; by default OS; none to leave it out.", "Survival"
    )
    date_order: Literal["dmy", "mdy"] | None = option(
        None, "Whether a date such as 03/04/2020 has the day or the month first.", "Survival"
    )
    cutoff: float | None = option(
        None, "Censor follow-up at this time, in days if the column names a unit.", "Survival", gt=0
    )


class InspectSettings(InputSettings):
    """The options of `omistrat inspect`."""

    command = "inspect"

    config: File | None = option(
        None, "A TOML file, such as a run.toml; its options for reading are used.", "Running"
    )
