"""The topics of each command's report, in order."""

from omistrat.report.topic import Topic
from omistrat.report.topics import (
    agreement,
    assignments,
    classifier,
    clinical,
    comparison,
    confounders,
    differential,
    enrichment,
    markers,
    networks,
    performance,
    preparation,
    record,
    stability,
    structure,
    subtypes,
    survival,
    views,
)

_TOPICS: dict[str, list[Topic]] = {
    "run": [
        preparation.PREPARATION,
        subtypes.SUBTYPES,
        structure.STRUCTURE,
        stability.STABILITY,
        survival.SURVIVAL,
        confounders.CONFOUNDERS,
        markers.MARKERS,
        differential.AGAINST_NORMAL,
        enrichment.ENRICHMENT,
        networks.NETWORKS,
        clinical.CLINICAL,
        agreement.AGREEMENT,
        views.VIEWS,
        classifier.CLASSIFIER,
    ],
    "compare": [
        comparison.COMPARISON,
        preparation.PREPARATION,
        subtypes.WINNER,
        structure.STRUCTURE,
        survival.SURVIVAL,
        confounders.CONFOUNDERS,
        clinical.CLINICAL,
        agreement.AGREEMENT,
    ],
    "predict": [
        assignments.ASSIGNMENTS,
        survival.NEW_PATIENTS_SURVIVAL,
        assignments.REPLICATION,
        agreement.AGREEMENT,
    ],
    "outcome": [preparation.PREPARATION, performance.PERFORMANCE, performance.IMPORTANCES],
    "diff": [differential.DIFFERENCES, enrichment.ENRICHMENT, networks.NETWORKS],
}
LAYOUTS = {command: [record.DATA, *topics, record.RECORD] for command, topics in _TOPICS.items()}
