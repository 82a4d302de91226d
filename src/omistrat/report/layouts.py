"""The topics of each command's report, in order.

Each report imports its own, since a topic brings in the code of its figures and statistics.
"""

from omistrat.findings import Findings
from omistrat.report.topic import Topic
from omistrat.report.topics import next_steps, record


def layout(command: str, findings: Findings) -> list[Topic]:
    """The topics of a command's report on these findings."""
    alone = command == "predict" and findings.summary["n_patients"] == 1
    return [record.DATA, *(_one_patient if alone else _TOPICS[command])(), record.RECORD]


def portrait_topics() -> list[Topic]:
    """What a model passes on to the reports of new patients."""
    from omistrat.report.topics import agreement, genome, pathways

    return [pathways.PATHWAYS, genome.GENOME, agreement.AGREEMENT]


def _run() -> list[Topic]:
    from omistrat.report.topics import (
        agreement,
        auto,
        classifier,
        clinical,
        confounders,
        differential,
        drugs,
        enrichment,
        genome,
        labels,
        links,
        markers,
        microenvironment,
        networks,
        pathways,
        preparation,
        samples,
        stability,
        structure,
        subtypes,
        survival,
        views,
    )

    return [
        preparation.PREPARATION,
        subtypes.SUBTYPES,
        auto.AUTO,
        structure.STRUCTURE,
        stability.STABILITY,
        survival.SURVIVAL,
        confounders.CONFOUNDERS,
        labels.LABELS,
        samples.SAMPLES,
        pathways.PATHWAYS,
        genome.GENOME,
        markers.MARKERS,
        microenvironment.MICROENVIRONMENT,
        links.LINKS,
        drugs.DRUGS,
        differential.AGAINST_NORMAL,
        enrichment.ENRICHMENT,
        networks.NETWORKS,
        clinical.CLINICAL,
        agreement.AGREEMENT,
        views.VIEWS,
        classifier.CLASSIFIER,
        next_steps.AFTER_RUN,
    ]


def _compare() -> list[Topic]:
    from omistrat.report.topics import (
        agreement,
        auto,
        clinical,
        comparison,
        confounders,
        preparation,
        structure,
        subtypes,
        survival,
        views,
    )

    return [
        comparison.COMPARISON,
        preparation.PREPARATION,
        subtypes.WINNER,
        auto.AUTO,
        structure.STRUCTURE,
        survival.SURVIVAL,
        confounders.CONFOUNDERS,
        clinical.CLINICAL,
        agreement.AGREEMENT,
        views.VIEWS,
    ]


def _predict() -> list[Topic]:
    from omistrat.report.topics import agreement, assignments, replication, survival

    return [
        assignments.ASSIGNMENTS,
        survival.NEW_PATIENTS_SURVIVAL,
        replication.REPLICATION,
        agreement.AGREEMENT,
        next_steps.AFTER_PREDICT,
    ]


def _outcome() -> list[Topic]:
    from omistrat.report.topics import performance, preparation

    return [
        preparation.PREPARATION,
        performance.PERFORMANCE,
        performance.IMPORTANCES,
        next_steps.AFTER_OUTCOME,
    ]


def _diff() -> list[Topic]:
    from omistrat.report.topics import differential, enrichment, networks

    return [
        differential.DIFFERENCES,
        enrichment.ENRICHMENT,
        networks.NETWORKS,
        next_steps.AFTER_DIFF,
    ]


def _one_patient() -> list[Topic]:
    """One patient has no survival curve and no agreement, and so no figure."""
    from omistrat.report.topics import assignments, replication

    return [assignments.ASSIGNMENTS, replication.REPLICATION, next_steps.AFTER_PREDICT]


_TOPICS = {
    "run": _run,
    "compare": _compare,
    "predict": _predict,
    "outcome": _outcome,
    "diff": _diff,
}
