"""Options of `omistrat diff`."""

from omistrat.options import Names, option
from omistrat.workflows.settings.base import ResultSettings
from omistrat.workflows.settings.genes import GeneSettings
from omistrat.workflows.settings.inputs import InputSettings


class DiffSettings(GeneSettings, ResultSettings, InputSettings):
    """Differential expression and enrichment between given groups."""

    command = "diff"

    by: str = option(..., "The clinical column that holds the groups.", "Method")
    reference: str | None = option(
        None,
        "The group to compare the others with, or rest; by default one called normal or control.",
        "Method",
    )
    paired: str | None = option(
        None,
        "The column that tells whose sample each is, or none; by default one named patient, "
        "donor, subject or the like.",
        "Method",
    )
    covariates: Names = option([], "Clinical columns to adjust for.", "Method")
    batch: str | None = option(None, "A column of batches, adjusted for as a factor.", "Method")
    built_from: Names = option(
        [],
        "Views that the groups were clustered on, which get no p-values, or none; by default all "
        "for the subtypes of a subtypes.tsv.",
        "Method",
    )
    quick: bool = option(False, "Skip GSEA, unless --gsea-draws is given.", "Running")
