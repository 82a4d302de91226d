"""`omistrat run`: find subtypes, test them, explain them, and train their classifier."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self, cast

import pandas as pd
from sklearn.base import clone

from omistrat.cohort import Cohort, Ledger
from omistrat.errors import InputError, check_choice, import_extra, keyword
from omistrat.evaluate.assess import AssessmentSummary, assess_subtypes
from omistrat.evaluate.copies import CopySummary, find_copies
from omistrat.evaluate.follow_up import FollowUp
from omistrat.evaluate.samples import SampleSummary, check_samples
from omistrat.explain.biology import BiologySummary, explain_subtypes
from omistrat.explain.receptors import marker_states
from omistrat.findings import Findings
from omistrat.integrate.base import Graph
from omistrat.integrate.summary import ModelFitSummary
from omistrat.methods.estimator import Method
from omistrat.methods.structure import is_noise, outcome_free_views
from omistrat.names import find_name
from omistrat.options import takes
from omistrat.parallel import side_by_side, using_jobs
from omistrat.predict.model import SubtypeModel
from omistrat.predict.train import Training, TrainingSummary, train_model
from omistrat.prepare.combat import ComBat
from omistrat.progress import stage
from omistrat.report.keys import FitSummary, LabelSummary, MapSummary, RecordSummary
from omistrat.stats.thinning import ENOUGH_PATIENTS
from omistrat.subtypes import Subtype
from omistrat.workflows.display import figure_tables
from omistrat.workflows.fit import describe_fit
from omistrat.workflows.inputs import (
    CohortSource,
    build_settings,
    chosen_views,
    clinical_columns,
    known_labels,
    load_every_view,
)
from omistrat.workflows.labels import (
    GivenLabels,
    complete_labels,
    read_labels,
    renamed,
)
from omistrat.workflows.methods import as_method, configure, own_method
from omistrat.workflows.neighbours import nearest_patients
from omistrat.workflows.result import SubtypeResult, conclude
from omistrat.workflows.settings.base import k_bounds
from omistrat.workflows.settings.run import RunSettings


class RunSummary(
    RecordSummary,
    FitSummary,
    ModelFitSummary,
    AssessmentSummary,
    CopySummary,
    SampleSummary,
    BiologySummary,
    TrainingSummary,
    MapSummary,
    LabelSummary,
):
    """The keys of ``summary.json``."""


@dataclass(frozen=True, repr=False, eq=False)
class RunResult(SubtypeResult[RunSummary]):
    """The result of `analyse`.

    Attributes
    ----------
    model
        The classifier for new patients.
    """

    fitted: Method | None
    model: SubtypeModel

    @property
    def method(self) -> Method:
        """The fitted method that found the subtypes."""
        if self.fitted is None:
            raise InputError("The labels were given, so no method found them. Use `model`.")
        return self.fitted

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
        scikit-learn clusterer, and `labels` a Series by patient. With `out`, the result is saved
        there.

    Examples
    --------
    >>> from omistrat import simulate_cohort
    >>> analyse(simulate_cohort(n_subtypes=3), quick=True).summary["k"]
    3
    """
    labels = options["labels"] if isinstance(options.get("labels"), pd.Series) else None
    if labels is not None:
        options["labels"] = str(labels.name or "labels")
    if options.get("labels") is not None and options.get("k") is not None:
        raise InputError(f"The labels set the number of subtypes. Leave {keyword('k')} out.")
    method, options = own_method(options)
    settings = build_settings(RunSettings, cohort, options)
    method = method or as_method(settings.method)
    if not settings.quick:
        settings = settings.with_knowledge_pinned()
    if settings.map == "umap":
        import_extra("umap", extra="umap", needed_for=keyword("map", "umap"))
    with using_jobs(settings.jobs):
        return _analyse(load_every_view(cohort, settings), method, labels, settings)


@dataclass(frozen=True)
class _Columns:
    """The clinical columns that the options name, as the table spells them."""

    covariates: list[str]
    compare_to: list[str]
    markers: list[str]
    batch: str | None
    treatment: str | None

    @classmethod
    def of(cls, cohort: Cohort, settings: RunSettings) -> Self:
        """Any that would fail later is refused now, before the work."""
        batch, treatment = (
            clinical_columns(cohort, [name])[0] if name else None
            for name in (settings.batch, settings.treatment)
        )
        covariates = clinical_columns(cohort, settings.covariates)
        FollowUp.of(cohort, covariates)
        if markers := clinical_columns(cohort, settings.clinical_markers):
            marker_states(cohort.clinical, markers)
        return cls(covariates, known_labels(cohort, settings.compare_to), markers, batch, treatment)


@dataclass(frozen=True)
class _Subtyping:
    """The subtypes of a cohort's patients, and the fitted method whose space they are drawn in."""

    cohort: Cohort
    subtypes: pd.Series
    space: Method
    given: GivenLabels | None

    @property
    def method(self) -> Method | None:
        """The method that found the subtypes, unless they were given."""
        return None if self.given else self.space


def _analyse(
    every_view: Cohort, method: Method, labels: pd.Series | None, settings: RunSettings
) -> RunResult:
    everyone = chosen_views(every_view, settings)
    columns = _Columns.of(everyone, settings)
    if settings.gene_view:
        check_choice("view", settings.gene_view, every_view.views)
    source = settings.labels if labels is None else labels
    given = None if source is None else read_labels(everyone, cast(pd.Series | str, source))
    method = _with_k_and_seed(configure(method, settings, everyone), settings)
    k = method.n_clusters or "{}-{}".format(*method.k_range)
    settings = settings.resolved(k=k, seed=method.random_state)

    with stage("Checking the samples"):
        copies = find_copies(everyone)
        cohort = copies.once(everyone)
        # Views that were kept out of the clustering still help to check and explain it.
        widened = every_view.subset(cohort.patients).canonical() if settings.views else cohort
    found, samples = side_by_side(
        partial(_subtyping, cohort, method, given, settings), partial(check_samples, widened)
    )
    ledger = cohort.ledger + found.space.ledger_
    ledger += cohort.survival.ledger if cohort.survival else Ledger()
    explained = widened.subset(found.cohort.patients) if given else widened
    corrected = explained if settings.quick else _without_batch_effects(explained, found.space)

    def train_and_explain() -> tuple[Training, Findings]:
        training = _train(cohort, found, settings)
        if settings.quick:
            return training, Findings()
        return training, _explain(explained, corrected, found, columns, settings, ledger)

    assessment, learned = side_by_side(
        partial(_assess, found, columns, settings), train_and_explain
    )
    training, biology = learned
    fit = describe_fit(
        found.method,
        found.cohort,
        assessment.tables.get("confidence"),
        subtypes=found.subtypes,
        views=found.space.views_,
        copies=copies,
    )
    findings = copies.findings | samples | assessment.revised(fit) | biology
    findings |= training.findings | _figure_tables(corrected, found, columns, assessment, settings)
    if given:
        findings = findings.revised(
            complete_labels(findings.tables["subtypes"], given, training, everyone)
        )
        everyone = everyone.subset(everyone.patients)
        everyone.sources += (given.file,) if given.file else ()
    model = training.model
    if not settings.quick:
        model = model.described(_descriptions(findings, found.subtypes))
    make = partial(RunResult, fitted=found.method, model=model)
    return conclude(make, findings, settings, everyone, ledger=ledger)


def _subtyping(
    cohort: Cohort, method: Method, given: GivenLabels | None, settings: RunSettings
) -> _Subtyping:
    names = cast(dict[str, str], settings.names)
    if given:
        if method.uses_outcome:
            raise InputError(
                f"With {keyword('labels')} nothing is clustered, so survival has no features to "
                f"choose. Leave {keyword('select')} out."
            )
        subtypes = renamed(given.subtypes, names)
        subtypes = subtypes[subtypes.index.isin(cohort.patients)]
        cohort = cohort.subset(subtypes.index)
        with stage("Mapping the patients"):
            method.set_params(n_clusters=subtypes.nunique()).fit(cohort)
        return _Subtyping(cohort, subtypes, method, given)
    with stage("Finding subtypes"):
        method.fit(cohort)
        if method.n_clusters is None and is_noise(outcome_free_views(method, cohort)):
            method = method.merged()
    return _Subtyping(cohort, renamed(method.subtypes_, names), method, None)


def _assess(found: _Subtyping, columns: _Columns, settings: RunSettings) -> Findings:
    reference = None
    if settings.reference_subtype is not None:
        known = {str(each): each for each in found.subtypes.unique().tolist()}
        reference = known[find_name("subtype", settings.reference_subtype, known)]
    with stage("Testing the subtypes"):
        findings = assess_subtypes(
            found.method,
            found.cohort,
            subtypes=found.subtypes,
            views=found.space.views_,
            quick=settings.quick,
            folds=settings.folds,
            repeats=settings.repeats,
            covariates=columns.covariates,
            compare_to=columns.compare_to,
            batch=columns.batch,
            built_from=[found.given.column] if found.given and found.given.column else [],
            reference_subtype=reference,
            treatment=columns.treatment,
            permutations=settings.permutations,
        )
    return found.method.findings_.revised(findings) if found.method else findings


def _train(cohort: Cohort, found: _Subtyping, settings: RunSettings) -> Training:
    with stage("Training the classifier"):
        return train_model(
            cohort,
            found.subtypes,
            seed=settings.seed,
            assess=not settings.quick,
            panel=settings.panel,
            # Every given label is checked against a classifier that has not seen it.
            sample=None if found.given else ENOUGH_PATIENTS,
        )


def _with_k_and_seed(method: Method, settings: RunSettings) -> Method:
    """The settings' k and seed where they were given; otherwise a user's method keeps its own."""
    if settings.k is not None:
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
    found: _Subtyping,
    columns: _Columns,
    settings: RunSettings,
    ledger: Ledger,
) -> Findings[BiologySummary]:
    # Given labels may have come from any view, and survival may go with any.
    independent = found.method is not None and not found.method.uses_outcome
    with stage("Explaining the subtypes"):
        return explain_subtypes(
            cohort,
            found.subtypes,
            corrected=corrected,
            built_from=list(found.cohort.views) if independent else None,
            rank_by=settings.rank_by,
            clinical_markers=columns.markers,
            marker_sets=settings.marker_sets,
            signatures=settings.signatures,
            covariates=columns.covariates,
            ledger=ledger,
            seed=settings.seed,
            **settings.gene_options(),
        )


def _figure_tables(
    cohort: Cohort,
    found: _Subtyping,
    columns: _Columns,
    assessment: Findings,
    settings: RunSettings,
) -> Findings[MapSummary]:
    space, tables = found.space, assessment.tables
    clinical = tables.get("clinical_association")
    embedding = pd.DataFrame(space.embedding_, space.patients_).loc[space.views_.patients]
    return nearest_patients(embedding) | figure_tables(
        cohort,
        found.subtypes,
        embedding,
        graph=space.representation_ if isinstance(space.representation_, Graph) else None,
        resampled=tables.get("resampled_subtypes"),
        tracks=[*columns.compare_to, *columns.covariates],
        associated=[] if clinical is None else clinical["column"].tolist(),
        map=settings.map,
        seed=settings.seed,
    )


def _descriptions(findings: Findings, subtypes: pd.Series) -> dict[Subtype, str]:
    """What the model says of each subtype in the reports of new patients."""
    from omistrat.report.verdict import portrait

    return {each: portrait(findings, each) for each in subtypes.unique().tolist()}
