"""`omistrat outcome`: cross-validated prediction of clinical columns."""

from typing import Any

import numpy as np
import pandas as pd

from omistrat.classify.ablation import compare_sequence_features
from omistrat.classify.crossval import Design, cross_validate
from omistrat.classify.features import OmicsFeatures
from omistrat.classify.leaks import baseline_columns, copied_features, giveaways
from omistrat.classify.learners import LEARNERS, Learner
from omistrat.classify.performance import describe_performance
from omistrat.classify.targets import Target, read_target
from omistrat.cohort import Cohort, Ledger
from omistrat.errors import InputError, examples, import_extra
from omistrat.findings import Findings
from omistrat.linalg import Array
from omistrat.methods.estimator import Method
from omistrat.options import takes
from omistrat.parallel import using_jobs
from omistrat.progress import stage
from omistrat.read.vocabulary import PATIENT_COLUMNS, first_named
from omistrat.stats.design import design_matrix
from omistrat.workflows.display import map_coordinates
from omistrat.workflows.inputs import CohortSource, build_settings, clinical_columns, load_cohort
from omistrat.workflows.methods import as_method, configure, own_method
from omistrat.workflows.result import RecordSummary, Result, conclude
from omistrat.workflows.settings.base import k_bounds
from omistrat.workflows.settings.outcome import OutcomeSettings

_NO_INTEGRATION = "none"
_DEFAULT_K = 8
_MOST_REPEATS = 10
# Repeats only average out the choice of folds, which matters less the more patients there are.
_PREDICTIONS = 2000
_FEWEST_PATIENTS = 10


class OutcomeSummary(RecordSummary):
    """The keys of ``summary.json``."""


class OutcomeResult(Result[OutcomeSummary]):
    """The result of `outcome`."""


@takes(OutcomeSettings)
def outcome(cohort: CohortSource = None, **options: Any) -> OutcomeResult:
    """Predict clinical columns from omics, by nested, repeated, stratified cross-validation.

    Parameters
    ----------
    cohort
        A `Cohort`, or the folder or files to read.
    **options
        Those of ``omistrat outcome``, with underscores for hyphens: `target`, `learner`,
        `imbalance`, `method`, `folds`, `repeats`... `method` may also be a `Method`.

    Examples
    --------
    >>> from omistrat import simulate_cohort
    >>> result = outcome(simulate_cohort(), target="subtype", quick=True)
    >>> result.summary["targets"]["subtype"]["auroc"]
    1.0
    """
    method, options = own_method(options)
    settings = build_settings(OutcomeSettings, cohort, options)
    integrates = str(settings.method).lower() != _NO_INTEGRATION
    if settings.k and not integrates:
        raise InputError("--k is for an integration. Choose a --method, or leave --k out.")
    if settings.k == 1:
        raise InputError("An integration needs room for two subtypes. Give a larger --k.")
    if settings.protein_shuffles and not settings.uses_proteins:
        raise InputError("--protein-shuffles needs --protein-sequences or --protein-embeddings.")
    if settings.map == "umap":
        import_extra("umap", extra="umap", needed_for="A UMAP")
    method = method or (as_method(settings.method) if integrates else Method(name=_NO_INTEGRATION))
    learners = _learners(settings)
    with using_jobs(settings.jobs):
        return _outcome(
            load_cohort(cohort, settings, check_survival=False), method, learners, settings
        )


def _outcome(
    whole: Cohort, method: Method, learners: list[Learner], settings: OutcomeSettings
) -> OutcomeResult:
    ledger = Ledger()
    cohort, targets = _labelled(whole, settings, ledger)
    cohort, clinical, excluded = _without_leaks(cohort, targets, settings, ledger)
    joined = clinical_columns(cohort, settings.clinical_view)
    settings = settings.resolved(
        clinical_view=[n for n in joined if n not in set(excluded["column"])]
    )
    k = k_bounds(settings.k)[1] if settings.k else None
    k = k or method.n_clusters or max(2, min(_DEFAULT_K, len(cohort) // 6))
    repeats = 1 if settings.quick else int(np.clip(_PREDICTIONS // len(cohort), 1, _MOST_REPEATS))
    design = Design(
        configure(method, settings, cohort),
        None if method.name == _NO_INTEGRATION else k,
        learners,
        clinical,
        folds=min(settings.folds, *(target.n_events for target in targets)),
        repeats=settings.repeats or repeats,
        seed=settings.seed,
    )
    smallest_training = len(cohort) + len(cohort) // -design.folds
    if design.k and design.k >= smallest_training:
        raise InputError(f"--k must be below the {smallest_training} patients of a training fold.")

    held_out = cross_validate(cohort, targets, design)
    findings = describe_performance(held_out, targets, cohort.patients, settings.seed)
    if settings.protein_shuffles:
        from omistrat.workflows.proteins import protein_step

        mean, published = (protein_step(settings, cohort, form) for form in ("mean", "published"))
        findings |= compare_sequence_features(
            cohort, targets, design, mean, published, settings.protein_shuffles
        )
    with stage("Mapping the patients"):
        everyone = OmicsFeatures(design.method, design.k, cohort, cohort[:1], settings.seed)
        findings |= _map(everyone, cohort, targets, settings)
    findings |= _describe_design(design, cohort, targets, settings, excluded)
    return conclude(OutcomeResult, findings, settings, whole, ledger=ledger + everyone.ledger)


def _learners(settings: OutcomeSettings) -> list[Learner]:
    names = [
        n for name in settings.learner for n in (LEARNERS if name.lower() == "all" else [name])
    ]
    made = (Learner(name, settings.imbalance, settings.learner_param) for name in names)
    learners = list({learner.name: learner for learner in made}.values())
    taken = {name for learner in learners for name in learner.parameters}
    if unknown := sorted(settings.learner_param.keys() - taken):
        raise InputError(f"No chosen learner has the --learner-param {examples(unknown)}.")
    return learners


def _labelled(
    cohort: Cohort, settings: OutcomeSettings, ledger: Ledger
) -> tuple[Cohort, list[Target]]:
    """The targets, and the patients who have at least one."""
    if not cohort.clinical.shape[1]:
        raise InputError("--target names clinical columns. Give their table with --clinical.")
    columns = dict.fromkeys(clinical_columns(cohort, settings.target))
    owners = _owners(cohort, ledger)
    targets = [read_target(cohort.clinical[c], settings.positive, ledger, owners) for c in columns]
    classes = [label for target in targets if target.is_binary for label in target.classes]
    if unknown := [v for v in settings.positive if v.lower() not in map(str.lower, classes)]:
        raise InputError(
            f"--positive {examples(unknown)} is no class of a target with two classes"
            + (f". Choose from {examples(classes, 10)}." if classes else ", and there is none.")
        )
    kept = np.any([target.known for target in targets], axis=0)
    if kept.sum() < _FEWEST_PATIENTS:
        raise InputError(
            f"Only {kept.sum()} patients have a label, and cross-validation needs at least "
            f"{_FEWEST_PATIENTS}. Choose another --target."
        )
    return cohort[kept], [target.among(kept) for target in targets]


def _owners(cohort: Cohort, ledger: Ledger) -> Array | None:
    """A number for each sample's patient, where the clinical table gives some patient several."""
    column = first_named(cohort.clinical, PATIENT_COLUMNS)
    if column is None or not cohort.clinical[column].dropna().duplicated().any():
        return None
    codes, patients = pd.factorize(cohort.clinical[column])
    reason = f"By {column!r}, the samples of each of {len(patients):,} patients share a fold."
    ledger.record("clinical", "read", "columns", reason, [column])
    return np.where(codes < 0, len(patients) + np.arange(len(codes)), codes)


def _without_leaks(
    cohort: Cohort, targets: list[Target], settings: OutcomeSettings, ledger: Ledger
) -> tuple[Cohort, list[str], pd.DataFrame]:
    """The cohort without features that restate a target, the baseline's columns, and those out."""
    excluded = giveaways(cohort, targets, list(cohort.clinical))
    reasons = dict(zip(excluded["column"][::-1], excluded["reason"][::-1], strict=True))
    if settings.batch and (batch := clinical_columns(cohort, [settings.batch])[0]) in reasons:
        raise InputError(f"--batch {batch} would give a target away. {reasons[batch]}")
    given = clinical_columns(cohort, settings.covariates)
    joined = clinical_columns(cohort, settings.clinical_view)
    for column in dict.fromkeys(name for name in given + joined if name in reasons):
        ledger.record("clinical", "dropped", "columns", f"Kept out. {reasons[column]}", [column])
    allowed = [name for name in given or cohort.clinical if name not in reasons]
    clinical = allowed if given else baseline_columns(cohort.clinical, allowed)
    design_matrix(cohort.clinical[clinical])  # Refuses free text before any work.

    copies = copied_features(cohort, targets)
    for name, own in copies.groupby("view"):
        features, frame = own["column"].unique(), cohort.views[name]
        if len(features) == frame.shape[1]:
            raise InputError(
                f"The view {name!r} only restates a target. Leave it out with --views."
            )
        ledger.record(name, "dropped", "features", "Restates a target or an outcome.", features)
        cohort = cohort.with_view(name, frame.drop(columns=features), cohort.kinds[name])
    rows = [*excluded.to_numpy(), *copies.drop(columns="view").to_numpy()]
    return cohort, clinical, pd.DataFrame(rows, columns=excluded.columns)


def _map(
    features: OmicsFeatures, cohort: Cohort, targets: list[Target], settings: OutcomeSettings
) -> Findings:
    places, titles = map_coordinates(features.rotated[0], settings.map, settings.seed)
    points = pd.DataFrame({"patient": cohort.patients, "x": places[:, 0], "y": places[:, 1]})
    parts = [
        points.assign(target=t.name, label=np.array(t.classes)[t.codes])[t.known] for t in targets
    ]
    summary = {"map": {"method": settings.map, "axes": titles}}
    return Findings(summary, {"outcome_map": pd.concat(parts, ignore_index=True)})


def _describe_design(
    design: Design,
    cohort: Cohort,
    targets: list[Target],
    settings: OutcomeSettings,
    excluded: pd.DataFrame,
) -> Findings:
    notes = [
        f"{target.name} counts a patient with a short follow-up as free of the event."
        for target in targets
        if target.name in cohort.outcome_columns
    ]
    if not design.clinical:
        notes.append("No clinical column can serve as a baseline. Name some with --covariates.")
    if design.folds < settings.folds:
        notes.append(f"The smallest class allows only {design.folds} folds.")
    summary = {
        "method": design.method.name,
        "k": design.k,
        "learners": [learner.name for learner in design.learners],
        "imbalance": settings.imbalance,
        "folds": design.folds,
        "repeats": design.repeats,
        "clinical_columns": list(design.clinical),
        "map": settings.map,
    }
    return Findings(
        {"method": design.method.name, "n_patients": len(cohort), "outcome": summary},
        {"excluded_columns": excluded},
        {"outcome": notes},
    )
