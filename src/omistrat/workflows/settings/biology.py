"""Options for the biology of subtypes."""

from pathlib import Path
from typing import Literal, Self

from omistrat.options import Names, Source, option
from omistrat.workflows.settings.genes import GeneSettings

_PANEL = "Biology"


class BiologySettings(GeneSettings):
    """What is said about subtypes."""

    rank_by: Literal["effect", "log2_fold_change", "auc"] = option(
        "effect", "How markers are ranked; effect is signal-to-noise.", _PANEL
    )
    clinical_markers: Names = option(
        [],
        "Positive-or-negative columns whose co-occurrence is shown; by default ER, PR, HER2.",
        _PANEL,
    )
    marker_sets: Source | None = option(
        None, "Name the subtypes from this GMT file, or from cell-types.", _PANEL
    )
    signatures: Source | None = option(
        None, "A GMT file of signatures to test against survival.", _PANEL
    )

    def files(self) -> list[Path]:
        from omistrat.knowledge.go_files import gene_set_files

        sources = filter(None, (self.marker_sets, self.signatures))
        return super().files() + [path for source in sources for path in gene_set_files(source)]

    def with_knowledge_pinned(self) -> Self:
        """Also refuse sets that cannot be read, before any work is spent."""
        from omistrat.knowledge.go_files import as_gene_sets

        for source in filter(None, (self.marker_sets, self.signatures)):
            as_gene_sets(source)
        return super().with_knowledge_pinned()
