"""What `omistrat outcome` predicts, and what must stay out of its features."""

import numpy as np
import pandas as pd

from omistrat.classify.leaks import Giveaway, baseline_columns, copied_features, giveaways
from omistrat.classify.survival_targets import SurvivalTarget, survival_named, survival_target
from omistrat.classify.targets import Target, read_target
from omistrat.cohort import Cohort, Ledger
from omistrat.errors import InputError, examples, keyword
from omistrat.evaluate.copies import find_copies
from omistrat.explain.group_model import patient_codes
from omistrat.linalg import Array
from omistrat.names import match_name
from omistrat.read.vocabulary import PATIENT_COLUMNS, first_named
from omistrat.stats.design import design_matrix
from omistrat.workflows.inputs import clinical_columns
from omistrat.workflows.settings.outcome import OutcomeSettings

_FEWEST_PATIENTS = 10


def read_targets(
    cohort: Cohort, settings: OutcomeSettings, ledger: Ledger
) -> tuple[Cohort, list[Target]]:
    """The targets, and the patients who have one. Their survival is the first such target's."""
    if not cohort.clinical.shape[1]:
        raise InputError(
            f"{keyword('target')} names clinical columns. Give their table with "
            f"{keyword('clinical')}."
        )
    owners, followed = _owners(cohort, ledger), []
    targets: list[Target] = []
    for name in dict.fromkeys(match_name(n, cohort.clinical.columns) or n for n in settings.target):
        if (own := survival_named(cohort, name)) is not None and (survival := own.survival):
            followed.append(own)
            horizon = settings.horizon
            targets.append(survival_target(name, survival, own.patients, owners, horizon, ledger))
        else:
            column = cohort.clinical[clinical_columns(cohort, [name])[0]]
            targets.append(read_target(column, settings.positive, ledger, owners))
    if settings.horizon and not followed:
        raise InputError(f"{keyword('horizon')} is for a target of survival, and there is none.")
    classes = [
        label
        for target in targets
        if target.is_binary
        # The event is always the positive class of survival, however its column spells it.
        for label in (settings.positive if isinstance(target, SurvivalTarget) else target.classes)
    ]
    if unknown := [v for v in settings.positive if v.lower() not in map(str.lower, classes)]:
        raise InputError(
            f"{keyword('positive')} {examples(unknown)} is no class of a target with two classes"
            + (f". Choose from {examples(classes, 10)}." if classes else ", and there is none.")
        )
    kept = np.any([target.usable for target in targets], axis=0)
    if kept.sum() < _FEWEST_PATIENTS:
        raise InputError(
            f"Only {kept.sum()} patients have a label, and cross-validation needs at least "
            f"{_FEWEST_PATIENTS}. Choose another {keyword('target')}."
        )
    return (followed[0] if followed else cohort)[kept], [target.among(kept) for target in targets]


def _owners(cohort: Cohort, ledger: Ledger) -> Array:
    """A number for each sample's patient, by the clinical table and by copies among the values."""
    owners = np.arange(len(cohort))
    column = first_named(cohort.clinical.columns, PATIENT_COLUMNS)
    if column is not None and (patients := cohort.clinical[column]).dropna().duplicated().any():
        count, owners = patients.nunique(), patient_codes(patients)
        reason = f"By {column!r}, the samples of each of {count:,} patients share a fold."
        ledger.record("clinical", "read", "columns", reason, [column])
    joined = []
    for copy, original in find_copies(cohort).copy_of.items():
        own, other = owners[cohort.patients.get_indexer(pd.Index([copy, original]))]
        if own != other:
            owners[owners == own] = other
            joined.append(copy)
    reason = "Copies or near-copies of other patients. They share a fold, and count as one."
    ledger.record("patients", "assumed", "samples", reason, joined)
    return owners


def without_leaks(
    cohort: Cohort, targets: list[Target], settings: OutcomeSettings, ledger: Ledger
) -> tuple[Cohort, list[str], list[Giveaway]]:
    """The cohort without features that restate a target, the baseline's columns, and those out."""
    excluded = giveaways(cohort, targets, list(cohort.clinical.columns))
    reasons = {each.column: each.reason for each in reversed(excluded)}
    if settings.batch and (batch := clinical_columns(cohort, [settings.batch])[0]) in reasons:
        raise InputError(f"{keyword('batch', batch)} would give a target away. {reasons[batch]}")
    given = clinical_columns(cohort, settings.covariates)
    joined = clinical_columns(cohort, settings.clinical_view)
    for column in dict.fromkeys(name for name in given + joined if name in reasons):
        ledger.record("clinical", "dropped", "columns", f"Kept out. {reasons[column]}", [column])
    allowed = [name for name in given or cohort.clinical.columns if name not in reasons]
    clinical = allowed if given else baseline_columns(cohort.clinical, allowed)
    design_matrix(cohort.clinical[clinical])  # Refuses free text before any work.

    for name, copies in copied_features(cohort, targets).items():
        features, frame = list(dict.fromkeys(each.column for each in copies)), cohort.views[name]
        if len(features) == frame.shape[1]:
            raise InputError(
                f"The view {name!r} only restates a target. Leave it out with {keyword('views')}."
            )
        ledger.record(name, "dropped", "features", "Restates a target or an outcome.", features)
        cohort = cohort.with_view(name, frame.drop(columns=features), cohort.kinds[name])
        excluded += copies
    return cohort, clinical, excluded
