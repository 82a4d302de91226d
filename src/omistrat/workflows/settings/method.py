"""Options that shape a subtyping method."""

from pathlib import Path

from omistrat.options import Names, Source, option
from omistrat.prepare.choices import PathwayScore, Selection
from omistrat.workflows.settings.base import PATHWAYS, Parameters, leaves
from omistrat.workflows.settings.proteins import ProteinSettings


class PreparationSettings(ProteinSettings):
    """What happens to the views before any method sees them, and the method's own parameters."""

    select: Selection | None = option(
        None,
        "How features are chosen; by default by variance. With cox, the survival p-value comes "
        "from repeating everything on permuted outcomes.",
        "Method",
    )
    param: Parameters = option(
        {}, "NAME=VALUE, a parameter of the method: see `omistrat methods NAME`.", "Method"
    )
    batch: str | None = option(None, "Correct for this clinical column with ComBat.", "Method")
    pathway_scores: PathwayScore | None = option(
        None, "Replace the expression view by its scores for gene sets.", "Method"
    )
    pathway_sets: Source = option("go", "Those sets: go, a download or a GMT file.", "Method")
    pathway_network: Source = option("string", "The edge list for rwr-fgsea.", "Method")
    remove_purity: bool = option(
        False, "Regress tumour purity out of every view, to see which subtypes remain.", "Method"
    )
    clinical_view: Names = option([], "Clinical columns that join as a view.", "Method")

    def files(self) -> list[Path]:
        from omistrat.integrate.kernels.pathways import PATHWAY_KERNELS
        from omistrat.integrate.per_view import parse_by_view
        from omistrat.knowledge.go_files import gene_set_files
        from omistrat.knowledge.networks import locate_network, locate_pathway_networks

        files = super().files()
        if self.pathway_scores:
            files += gene_set_files(self.pathway_sets)
        if self.pathway_scores == "rwr-fgsea":
            files.append(locate_network(self.pathway_network))
        parameters = list(leaves(self.model_dump(include={"param", "grid"})))
        chosen = (parse_by_view(value) for _, value in parameters if isinstance(value, str))
        if any(kernel in PATHWAY_KERNELS for each in chosen for kernel in each.values()):
            named = [value for name, value in parameters if name.endswith(PATHWAYS)]
            files += map(locate_pathway_networks, named or ["pathway-networks"])
        return files
