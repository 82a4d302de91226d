"""The options for genes, as a command's settings."""

from typing import Any, Self

from omistrat.explain.options import GeneOptions
from omistrat.workflows.settings.base import Settings


class GeneSettings(GeneOptions, Settings):
    """How genes are tested and interpreted."""

    def gene_options(self) -> dict[str, Any]:
        """These options, as keywords."""
        return {name: getattr(self, name) for name in GeneOptions.model_fields}

    def with_knowledge_pinned(self) -> Self:
        """Name the very files that will be used, so that a later download changes no repeat."""
        from omistrat.explain.sources import Sources

        sources = Sources(self.gene_sets, self.go, self.go_annotations, self.network)
        return self.resolved(**sources.pinned())
