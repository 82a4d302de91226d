"""Every check of whether subtypes hold up."""

from collections.abc import Collection, Sequence

import pandas as pd

from omistrat.cohort import Cohort
from omistrat.errors import InputError, check_choice, keyword
from omistrat.evaluate.associations import AgreementSummary, assess_agreement, assess_clinical
from omistrat.evaluate.confounders import ConfounderSummary, assess_confounders
from omistrat.evaluate.continuum import assess_continua
from omistrat.evaluate.contributions import ViewSummary, assess_views
from omistrat.evaluate.folds import make_splits
from omistrat.evaluate.follow_up import FollowUp
from omistrat.evaluate.removal import remove_patients
from omistrat.evaluate.stability import Stability, StabilitySummary, assess_stability
from omistrat.evaluate.structure import FinerSummary, assess_finer_groups
from omistrat.evaluate.survival import SurvivalSummary, assess_survival
from omistrat.findings import Findings
from omistrat.methods.estimator import Method
from omistrat.methods.structure import grade_boundaries, outcome_free_views
from omistrat.methods.structure.boundaries import BoundarySummary
from omistrat.parallel import one_blas_thread
from omistrat.prepare.clinical import ClinicalView
from omistrat.prepare.purity import tumour_purity
from omistrat.prepare.step import Prepare
from omistrat.prepare.views import Views
from omistrat.progress import stage
from omistrat.stats.thinning import ENOUGH_PATIENTS, LARGE_COHORT
from omistrat.subtypes import Subtype

_KEPT_SHARES = (0.9, 0.6, 0.3)
_FEWEST_PER_SUBTYPE = 3
_GIVEN = (
    "The labels were given. Their p-values against survival and the clinical columns hold only if "
    "those played no part in making them."
)


class VerdictSummary(BoundarySummary, FinerSummary, ConfounderSummary, AgreementSummary):
    """The keys of `assess_division`."""


class AssessmentSummary(VerdictSummary, StabilitySummary, ViewSummary, SurvivalSummary):
    """The keys of `assess_subtypes`."""


@one_blas_thread()
def assess_subtypes(
    method: Method | None,
    cohort: Cohort,
    *,
    subtypes: pd.Series | None = None,
    views: Views | None = None,
    quick: bool = False,
    folds: int = 5,
    repeats: int = 2,
    covariates: Sequence[str] = (),
    compare_to: Sequence[str] = (),
    batch: str | None = None,
    built_from: Collection[str] = (),
    reference_subtype: Subtype | None = None,
    treatment: str | None = None,
    permutations: int = 999,
) -> Findings:
    """Test the subtypes that `method` found in `cohort`, or labels from anywhere.

    Parameters
    ----------
    method
        A method fitted on `cohort`. None for given `subtypes`, which cannot be refitted.
    subtypes
        Numbers or names by patient. With a method, they rename or merge its clusters.
    views
        Without a method, the prepared views to judge on. By default those of ``Prepare()``.
    quick
        Skip everything that refits the method, except a permutation test that a p-value needs.
    folds, repeats
        Of the cross-validation. Past 3,000 patients it is not repeated.
    covariates, compare_to, batch, built_from
        Clinical columns: to adjust survival for, of known labels, of the batch, and those that the
        `subtypes` were taken from.
    reference_subtype, treatment
        As for `assess_survival`.
    permutations
        The most repeats of the whole pipeline, if the method uses the outcome.

    Returns
    -------
    The findings of `assess_division`, `assess_survival`, `assess_views` and `assess_stability`, and
    the table ``robustness`` from `remove_patients`. A check that does not apply leaves a note.

    References
    ----------
    Hennig, Comput. Stat. Data Anal. 52, 258-271 (2007).

    Examples
    --------
    >>> from omistrat import simulate_cohort
    >>> cohort = simulate_cohort()
    >>> labels = cohort.clinical["subtype"]
    >>> findings = assess_subtypes(None, cohort, subtypes=labels, built_from=["subtype"])
    >>> findings.tables["boundaries"]["grade"].tolist()
    ['distinct', 'distinct', 'distinct']
    """
    covariates, compare_to = (
        [c] if isinstance(c, str) else list(c) for c in (covariates, compare_to)
    )
    if method is not None and len(method.patients_.symmetric_difference(cohort.patients)):
        raise InputError("Assess a method on the cohort that it was fitted on.")
    if batch is not None:
        check_choice("clinical column", batch, cohort.clinical)
    subtypes, views = subtypes_and_views(method, cohort, subtypes, views)
    findings = assess_survival(
        subtypes,
        cohort,
        covariates,
        method=method,
        reference_subtype=reference_subtype,
        treatment=treatment,
        permutations=permutations,
        seed=method.seed_ if method else 0,
    )
    stability = Stability.untested("With no subtypes, there is nothing to cross-validate.")
    if subtypes.nunique() > 1:
        measured = method.views_ if method else views
        findings |= assess_views(measured, subtypes, cohort, None if quick else method, batch)
        if method is None:
            stability = Stability.untested("The labels were given, so there is no method to refit.")
            findings |= Findings(notes={"survival": [_GIVEN], "clinical": [_GIVEN]})
        elif quick:
            stability = Stability.untested(f"{keyword('quick', True)} skips cross-validation.")
        else:
            follow_up = FollowUp.of(cohort, covariates)
            stability = _resample(method, subtypes, cohort, follow_up, folds, repeats)
    division = assess_division(
        subtypes,
        views,
        cohort,
        refits=stability.refits,
        covariates=covariates,
        compare_to=compare_to,
        batch=batch,
        built_from=[*built_from, *clinical_inputs(method)],
        ignore=built_from,
        chosen_by="Survival" if method is not None and method.uses_outcome else None,
    )
    return division | findings | stability.findings


def subtypes_and_views(
    method: Method | None, cohort: Cohort, subtypes: pd.Series | None, views: Views | None
) -> tuple[pd.Series, Views]:
    """The subtypes to judge and the views to judge them on: as given, or else the method's."""
    if method is not None:
        subtypes = method.subtypes_ if subtypes is None else subtypes
        views = outcome_free_views(method, cohort)
    if subtypes is None:
        raise InputError(f"Without a method, give {keyword('subtypes')}.")
    subtypes = subtypes[subtypes.index.isin(cohort.patients)].dropna().rename("subtype")
    if subtypes.empty:
        raise InputError("No patient of the cohort has a subtype. Index the subtypes by patient.")
    views = Prepare().fit_transform(cohort.canonical()) if views is None else views
    return subtypes.rename_axis("patient"), views


def clinical_inputs(method: Method | None) -> list[str]:
    """The clinical columns that a fitted method clustered on."""
    steps = [] if method is None else method.prepare_.before_
    views = (step for step in steps if isinstance(step, ClinicalView))
    return [encoding.column for view in views for encoding in view.encodings_]


def assess_division(
    subtypes: pd.Series,
    views: Views,
    cohort: Cohort,
    *,
    refits: pd.DataFrame | None = None,
    covariates: Sequence[str] = (),
    compare_to: Sequence[str] = (),
    batch: str | None = None,
    built_from: Collection[str] = (),
    ignore: Collection[str] = (),
    chosen_by: str | None = None,
) -> Findings:
    """All that needs no method: boundaries, continua, finer groups, confounders, clinical columns.

    Parameters
    ----------
    views
        Prepared without the outcome; see `outcome_free_views`.
    refits
        Patients × refits: each refit's own labels, if there were any.
    built_from
        Clinical columns that helped to find the subtypes. They get no p-value.
    ignore
        Columns that the subtypes are meant to match, beside `compare_to`, and so no confounders.
    chosen_by
        What else of the clinical table helped to choose the subtypes, such as ``"Survival"``. The
        subtypes then lean towards whatever goes with it, so no clinical p-value is computed.
    """
    tested, meant = chosen_by is None, [*compare_to, *ignore]
    findings = assess_agreement(subtypes, cohort, compare_to, built_from=built_from, tested=tested)
    with stage("Grading the boundaries"):
        boundaries = grade_boundaries(views, subtypes, refits)
        findings |= boundaries.findings
        findings |= assess_finer_groups(
            views, subtypes, boundaries, cohort, batch=batch, ignore=meant
        )
    if boundaries.table.empty:
        return findings | Findings({"confounders": [], "confounders_checked": []})
    overlapping = (boundaries.table["grade"] == "overlapping").any()
    purity = tumour_purity(cohort) if overlapping else None
    findings |= assess_continua(
        views,
        subtypes,
        boundaries,
        follow_up=FollowUp.of(cohort, covariates) if tested else None,
        purity=purity.values if purity else None,
    )
    findings |= assess_clinical(subtypes, cohort, built_from=built_from, tested=tested)
    findings |= assess_confounders(
        subtypes,
        cohort,
        batch=batch,
        ignore=meant,
        built_from=built_from,
        tested=tested,
        gaps=boundaries.structure["gaps"],
    )
    if tested:
        return findings
    note = (
        f"{chosen_by} helped to choose the subtypes, so they lean towards whatever is related, "
        "even by chance. Effect sizes are shown without p-values."
    )
    return findings | Findings(notes={"clinical": [note]})


def _resample(
    method: Method,
    subtypes: pd.Series,
    cohort: Cohort,
    follow_up: FollowUp | None,
    folds: int,
    repeats: int,
) -> Stability:
    size, fewest = len(cohort), _FEWEST_PER_SUBTYPE * method.n_clusters_
    notes, trials = [], 2
    if size > LARGE_COHORT:
        repeats = trials = 1
        notes.append(
            f"With over {LARGE_COHORT:,} patients, the folds and each removal of patients run "
            "once, and silhouettes come from a sample of 2,000."
        )
    splits = make_splits(cohort.patients, min(folds, size), repeats, method.seed_)
    if len(splits[0].train) < fewest:
        return Stability.untested(
            f"{size} patients are too few to cross-validate {method.n_clusters_} subtypes."
        )
    if len(splits[0].train) > ENOUGH_PATIENTS:
        splits = [split.thinned(ENOUGH_PATIENTS, subtypes, method.seed_) for split in splits]
        size = ENOUGH_PATIENTS
        notes.append(
            f"Each fold's refit learned from about {size:,} of its training patients, drawn at "
            "random, so a patient's confidence rests on few refits. Removals keep fewer still."
        )
    stability = assess_stability(method, cohort, splits, follow_up, subtypes)
    tables = {}
    # The removal of patients compares the method's own clusters, which are not those merged.
    if subtypes.nunique() == method.n_clusters_:
        sizes = [kept for share in _KEPT_SHARES if (kept := round(share * size)) >= fewest]
        robustness = remove_patients(
            method, cohort, sizes, trials=trials, survival=not method.uses_outcome
        ).dropna(subset="ari")
        tables = {"robustness": robustness} if len(robustness) else {}
    more: Findings = Findings(tables=tables, notes={"stability": notes})
    return Stability(stability.findings | more, stability.refits)
