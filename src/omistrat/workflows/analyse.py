"""`omistrat run`: find subtypes, test them, explain them, and train their classifier."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from sklearn.base import clone

from omistrat.cohort import Cohort, Ledger
from omistrat.errors import check_choice, import_extra
from omistrat.evaluate.assess import assess_subtypes, without_p_values
from omistrat.evaluate.follow_up import FollowUp
from omistrat.evaluate.structure import assess_structure
from omistrat.findings import Findings
from omistrat.methods.estimator import Method
from omistrat.options import takes
from omistrat.parallel import using_jobs
from omistrat.predict.model import SubtypeModel
from omistrat.predict.train import train_model
from omistrat.prepare.combat import ComBat
from omistrat.progress import stage
from omistrat.workflows.display import display_tables
from omistrat.workflows.fit import describe_fit
from omistrat.workflows.inputs import (
    CohortSource,
    build_settings,
    chosen_views,
    clinical_columns,
    known_labels,
    load_every_view,
)
from omistrat.workflows.methods import as_method, configure, own_method
from omistrat.workflows.result import RecordSummary, SubtypeResult, conclude
from omistrat.workflows.settings.base import k_bounds
from omistrat.workflows.settings.run import RunSettings


class RunSummary(RecordSummary):
    """The keys of ``summary.json``."""


@dataclass(frozen=True, repr=False, eq=False)
class RunResult(SubtypeResult[RunSummary]):
    """The result of `analyse`.

    Attributes
    ----------
    method
        The fitted method.
    model
        The classifier for new patients.
    """

    method: Method
    model: SubtypeModel

    def _save_more(self, folder: Path) -> None:
        self.model.save(folder / "model.omistrat")


@takes(RunSettings)
def analyse(cohort: CohortSource = None, **options: Any) -> RunResult:
    """Find, test and explain the subtypes of a cohort.

    Parameters
    ----------
    cohort
        A `Cohort`, one matrix with patients in rows, or the folder or files to read.
    **options
        Those of ``omistrat run``, with underscores for hyphens: `method`, `k`, `select`, `seed`,
        `quick`, `covariates`, `compare_to`, `param`... `method` may also be a `Method`, or any
        scikit-learn clusterer. With `out`, the result is saved there.

    Examples
    --------
    >>> from omistrat import simulate_cohort
    >>> analyse(simulate_cohort(n_subtypes=3), quick=True).summary["k"]
    3
    """
    method, options = own_method(options)
    settings = build_settings(RunSettings, cohort, options)
    method = method or as_method(settings.method)
    if not settings.quick:
        settings = settings.with_knowledge_pinned()
    with using_jobs(settings.jobs):
        return _analyse(load_every_view(cohort, settings), method, settings)


def _analyse(every_view: Cohort, method: Method, settings: RunSettings) -> RunResult:
    cohort, ledger = chosen_views(every_view, settings), Ledger()
    covariates = clinical_columns(cohort, settings.covariates)
    compare_to = known_labels(cohort, settings.compare_to)
    batch = clinical_columns(cohort, [settings.batch])[0] if settings.batch else None
    # What would fail later is refused now, before any work.
    if settings.clinical_markers:
        from omistrat.explain.cooccurrence import marker_states

        marker_states(cohort.clinical, clinical_columns(cohort, settings.clinical_markers))
    if settings.gene_view:
        check_choice("view", settings.gene_view, every_view.views)
    survival = cohort.survival
    FollowUp.of(cohort, covariates)
    if settings.map == "umap":
        import_extra("umap", extra="umap", needed_for="--map umap")
    method = _with_k_and_seed(configure(method, settings, cohort), settings)
    k = method.n_clusters or "{}-{}".format(*method.k_range)
    settings = settings.resolved(k=k, seed=method.random_state)

    with stage("Finding subtypes"):
        method.fit(cohort)
    with stage("Testing whether there are subtypes"):
        findings = assess_structure(method, cohort)
    if method.n_clusters is None and findings.summary["structure"]["significant"] is False:
        method = method.merged()
    findings |= method.findings_ | assess_subtypes(
        method,
        cohort,
        quick=settings.quick,
        folds=settings.folds,
        repeats=settings.repeats,
        covariates=covariates,
        compare_to=compare_to,
        batch=batch,
        permutations=settings.permutations,
    )
    findings |= describe_fit(method, cohort, findings.tables.get("confidence"))
    # Views that --views kept out of the clustering give markers that can be tested.
    explained = every_view.subset(cohort.patients).canonical() if settings.views else cohort
    corrected = explained if settings.quick else _without_batch_effects(explained, method)
    if not settings.quick:
        findings |= _explain(explained, corrected, list(cohort.views), method, settings, ledger)
    with stage("Training the classifier"):
        model, accuracy = train_model(
            cohort, method.subtypes_, seed=settings.seed, assess=not settings.quick
        )
    findings |= accuracy
    findings |= display_tables(method, corrected, findings, map=settings.map, covariates=covariates)
    ledger = method.ledger_ + (survival.ledger if survival else Ledger()) + ledger
    make = partial(RunResult, method=method, model=model)
    return conclude(make, findings, settings, cohort, ledger=ledger)


def _with_k_and_seed(method: Method, settings: RunSettings) -> Method:
    """The settings' k and seed where they were given; otherwise a user's method keeps its own."""
    if "k" in settings.model_fields_set:
        least, most = k_bounds(settings.k)
        method.set_params(n_clusters=least if least == most else None, k_range=(least, most))
    if "seed" in settings.model_fields_set or method.random_state is None:
        method.set_params(random_state=settings.seed)
    return method


def _without_batch_effects(cohort: Cohort, method: Method) -> Cohort:
    """Every view corrected as the clustered ones were, so that markers are not a batch's."""
    for step in method.prepare_.before:
        if isinstance(step, ComBat):
            cohort = clone(step).fit_transform(cohort)
    return cohort


def _explain(
    cohort: Cohort,
    corrected: Cohort,
    built_from: list[str],
    method: Method,
    settings: RunSettings,
    ledger: Ledger,
) -> Findings:
    from omistrat.explain.biology import explain_subtypes

    with stage("Explaining the subtypes"):
        findings = explain_subtypes(
            cohort,
            method.subtypes_,
            corrected=corrected,
            built_from=built_from,
            rank_by=settings.rank_by,
            clinical_markers=clinical_columns(cohort, settings.clinical_markers),
            marker_sets=settings.marker_sets,
            signatures=settings.signatures,
            covariates=clinical_columns(cohort, settings.covariates),
            ledger=ledger,
            seed=settings.seed,
            **settings.gene_options(),
        )
    if not method.uses_outcome or cohort.views.keys() <= set(built_from):
        return findings
    tested = {n: table for n, table in findings.tables.items() if n in ("markers", "alterations")}
    return findings.revised(without_p_values(Findings(tables=tested), "markers"))
