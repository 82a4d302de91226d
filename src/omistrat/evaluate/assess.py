"""Every check of whether a fitted method's subtypes hold up."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from omistrat.cohort import Cohort
from omistrat.errors import InputError, check_choice
from omistrat.evaluate.associations import assess_agreement, assess_clinical
from omistrat.evaluate.confounders import assess_confounders
from omistrat.evaluate.contributions import assess_views
from omistrat.evaluate.folds import make_splits
from omistrat.evaluate.follow_up import FollowUp
from omistrat.evaluate.removal import remove_patients
from omistrat.evaluate.stability import assess_stability
from omistrat.evaluate.survival import assess_survival
from omistrat.findings import Findings
from omistrat.methods.estimator import Method
from omistrat.prepare.clinical import ClinicalView

_LARGE_COHORT = 3000
_KEPT_SHARES = (0.9, 0.6, 0.3)
_FEWEST_PER_SUBTYPE = 3


def assess_subtypes(
    method: Method,
    cohort: Cohort,
    *,
    quick: bool = False,
    folds: int = 5,
    repeats: int = 2,
    covariates: Sequence[str] = (),
    compare_to: Sequence[str] = (),
    batch: str | None = None,
    permutations: int = 999,
) -> Findings:
    """Test the subtypes that `method` found in `cohort`.

    It joins the findings of `assess_survival`, `assess_columns`, `assess_views` and
    `assess_stability`, and the table ``robustness`` from `remove_patients`. A check that does not
    apply leaves a note.

    Parameters
    ----------
    quick
        Skip everything that refits the method, except a permutation test that a p-value needs.
    folds, repeats
        Of the cross-validation. Past 3,000 patients it is not repeated.
    covariates, compare_to, batch
        Clinical columns: to adjust survival for, of known labels, and of the batch.
    permutations
        The most repeats of the whole pipeline, if the method selects features by survival.
    """
    covariates, compare_to = (
        [c] if isinstance(c, str) else list(c) for c in (covariates, compare_to)
    )
    if len(method.patients_.symmetric_difference(cohort.patients)):
        raise InputError("Assess a method on the cohort that it was fitted on.")
    if batch is not None:
        check_choice("clinical column", batch, cohort.clinical)
    findings = Findings({"stability": None}) | assess_survival(
        method.subtypes_,
        cohort,
        covariates,
        method=method,
        permutations=permutations,
        seed=method.seed_,
    )
    findings |= assess_columns(method, cohort, compare_to, batch)
    if method.n_clusters_ == 1:
        note = "With no subtypes, there is nothing to cross-validate."
        return findings | Findings(notes={"stability": [note]})
    findings |= assess_views(method, cohort, refit=not quick, batch=batch)
    if quick:
        return findings | Findings(notes={"stability": ["--quick skips cross-validation."]})
    return findings | _resample(method, cohort, FollowUp.of(cohort, covariates), folds, repeats)


def assess_columns(
    method: Method, cohort: Cohort, compare_to: Sequence[str], batch: str | None
) -> Findings:
    """The subtypes beside known labels, the clinical table and whatever may confound them."""
    subtypes, seed = method.subtypes_, method.seed_
    steps = [step for step in method.prepare_.before_ if isinstance(step, ClinicalView)]
    used = [encoding.column for step in steps for encoding in step.encodings_]
    findings = assess_agreement(subtypes, cohort, compare_to, seed, built_from=used)
    if method.n_clusters_ == 1:
        return findings | Findings({"confounders": []})
    findings |= assess_clinical(subtypes, cohort, built_from=used, seed=seed)
    findings |= assess_confounders(subtypes, cohort, batch=batch, built_from=used, seed=seed)
    return without_p_values(findings, "clinical") if method.uses_outcome else findings


def _resample(
    method: Method, cohort: Cohort, outcome: FollowUp | None, folds: int, repeats: int
) -> Findings:
    size, fewest = len(cohort), _FEWEST_PER_SUBTYPE * method.n_clusters_
    notes, trials = [], 2
    if size > _LARGE_COHORT:
        repeats = trials = 1
        notes.append(
            f"With over {_LARGE_COHORT:,} patients, the folds and each removal of patients run "
            "once, and silhouettes come from a sample of 2,000."
        )
    folds = min(folds, size)
    splits = make_splits(cohort.patients, folds, repeats, method.seed_)
    if len(splits[0].train) < fewest:
        note = f"{size} patients are too few to cross-validate {method.n_clusters_} subtypes."
        return Findings(notes={"stability": [note]})
    design = {"cross_validation": {"folds": folds, "repeats": repeats}}
    findings = Findings(design, notes={"stability": notes})
    findings |= assess_stability(method, cohort, splits, outcome)
    sizes = [kept for share in _KEPT_SHARES if (kept := round(share * size)) >= fewest]
    robustness = remove_patients(
        method, cohort, sizes, trials=trials, survival=not method.uses_outcome
    ).dropna(subset="ari")
    return findings | Findings(tables={"robustness": robustness} if len(robustness) else {})


def without_p_values(
    findings: Findings, topic: str, cause: str = "Survival chose the features"
) -> Findings:
    """Subtypes fitted to a column also follow whatever goes with that column, even on noise."""

    def blank(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: None if key == "p_value" else blank(v) for key, v in value.items()}
        return [blank(item) for item in value] if isinstance(value, list) else value

    tables = {
        name: table.assign(**dict.fromkeys(table.filter(regex="p_value|p_adjusted"), np.nan))
        for name, table in findings.tables.items()
    }
    note = (
        f"{cause}, so the subtypes lean towards whatever is related, even by chance. "
        "Effect sizes are shown without p-values."
    )
    notes = {topic: [note]} if tables else {}
    return Findings(blank(findings.summary), tables, findings.notes | notes)
