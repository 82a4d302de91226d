"""One function a figure. Each takes a table of a result, and optionally the axes to draw on."""

from omistrat.plot.choice import consensus_cdf, dendrogram, k_scores
from omistrat.plot.clinical import clinical_profile
from omistrat.plot.continua import boundaries, boundary_positions, continuum_features
from omistrat.plot.genes import enrichment_dots, volcano
from omistrat.plot.heatmaps import affinity_matrix, marker_heatmap
from omistrat.plot.maps import patient_map
from omistrat.plot.matrices import (
    comparison_scores,
    contingency,
    cooccurrence,
    gene_correlation,
    go_similarity,
    method_agreement,
    variance_explained,
)
from omistrat.plot.networks import network
from omistrat.plot.palette import subtype_colour
from omistrat.plot.rankings import (
    importances,
    kernel_weights,
    loadings,
    markers,
    model_accuracy,
    performance,
    subtype_shares,
    subtype_stability,
    view_contributions,
    view_weights,
)
from omistrat.plot.survival import hazard_ratios, kaplan_meier
from omistrat.plot.validation import (
    calibration,
    confidence,
    pareto_front,
    precision_recall,
    robustness,
    roc_curves,
    survival_robustness,
)

__all__ = [
    "affinity_matrix",
    "boundaries",
    "boundary_positions",
    "calibration",
    "clinical_profile",
    "comparison_scores",
    "confidence",
    "consensus_cdf",
    "contingency",
    "continuum_features",
    "cooccurrence",
    "dendrogram",
    "enrichment_dots",
    "gene_correlation",
    "go_similarity",
    "hazard_ratios",
    "importances",
    "k_scores",
    "kaplan_meier",
    "kernel_weights",
    "loadings",
    "marker_heatmap",
    "markers",
    "method_agreement",
    "model_accuracy",
    "network",
    "pareto_front",
    "patient_map",
    "performance",
    "precision_recall",
    "robustness",
    "roc_curves",
    "subtype_colour",
    "subtype_shares",
    "subtype_stability",
    "survival_robustness",
    "variance_explained",
    "view_contributions",
    "view_weights",
    "volcano",
]
