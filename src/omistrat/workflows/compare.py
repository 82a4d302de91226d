"""`omistrat compare`: rank many methods and values of k."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from omistrat.cohort import Cohort
from omistrat.errors import InputError, check_choice, keyword
from omistrat.evaluate.assess import VerdictSummary
from omistrat.evaluate.contributions import ViewSummary
from omistrat.evaluate.copies import Copies, CopySummary, find_copies
from omistrat.evaluate.folds import make_splits
from omistrat.evaluate.follow_up import FollowUp
from omistrat.evaluate.survival import SurvivalSummary
from omistrat.findings import Findings
from omistrat.limits import MIN_SUBTYPE_SIZE
from omistrat.methods.estimator import Method
from omistrat.options import takes
from omistrat.parallel import count_jobs, using_jobs
from omistrat.progress import stage
from omistrat.report.keys import Best, Comparison, FitSummary, RecordSummary
from omistrat.stats.thinning import LARGE_COHORT
from omistrat.workflows.comparison import execute
from omistrat.workflows.comparison.candidates import as_methods, make_candidates
from omistrat.workflows.comparison.checkpoints import Checkpoints
from omistrat.workflows.comparison.rerun import run_command
from omistrat.workflows.comparison.table import (
    LARGEST_SHARE,
    OMICS_METRICS,
    SURVIVAL_METRICS,
    WHOLE_FIT_METRICS,
    method_agreement,
    rank,
    refits_of,
    tabulate,
)
from omistrat.workflows.comparison.tasks import Job, Record, Task
from omistrat.workflows.comparison.winner import assess_winner
from omistrat.workflows.fit import describe_fit
from omistrat.workflows.inputs import (
    CohortSource,
    build_settings,
    clinical_columns,
    known_labels,
    load_cohort,
)
from omistrat.workflows.methods import recorded_name
from omistrat.workflows.record import checksums, versions
from omistrat.workflows.result import SubtypeResult, conclude
from omistrat.workflows.settings.base import k_bounds
from omistrat.workflows.settings.compare import CompareSettings

# Modularity differs far less between rows than the other two do.
_DEFAULT_WEIGHTS = {"modularity": 8.0, "stability": 2.0, "boundaries": 1.0}


class CompareSummary(
    RecordSummary, FitSummary, CopySummary, VerdictSummary, ViewSummary, SurvivalSummary
):
    """The keys of ``summary.json``. All but `compare` describe the winner."""

    compare: Comparison
    stability: float | None


@dataclass(frozen=True, repr=False, eq=False)
class CompareResult(SubtypeResult[CompareSummary]):
    """The result of `compare`. Its `subtypes` and its fitted `method` are the winner's."""

    method: Method


@takes(CompareSettings)
def compare(cohort: CohortSource = None, **options: Any) -> CompareResult:
    """Fit methods × parameters × k × folds, and rank them.

    Parameters
    ----------
    cohort
        A `Cohort`, one matrix with patients in rows, or the folder or files to read.
    **options
        Those of ``omistrat compare``: `method`, `k`, `grid`, `weight`, `jobs`... `method` may also
        list `Method` objects and scikit-learn clusterers, and `scheduler` may be a Dask `Client`.

    Returns
    -------
    A result whose table ``comparison`` has a row for each method and k, best first, and whose
    `subtypes` and `method` are the winner's.

    Examples
    --------
    >>> from omistrat import simulate_cohort
    >>> result = compare(simulate_cohort(), method="kmeans", k="2-4", quick=True, jobs=1)
    >>> result.summary["compare"]["best"]["k"]
    3
    """
    scheduler, wanted = options.get("scheduler"), options.get("method")
    listed = (
        list(wanted) if isinstance(wanted, list | tuple) else [wanted] if wanted is not None else []
    )
    own = None if all(isinstance(item, str) for item in listed) else as_methods(listed)
    if own:
        options["method"] = [recorded_name(method) for method in own]
    if not isinstance(scheduler, str):
        options["scheduler"] = None
    settings = build_settings(CompareSettings, cohort, options)
    methods = own or as_methods(settings.method)
    with using_jobs(settings.jobs):
        patients = load_cohort(cohort, settings)
        settings = _with_columns_of(patients, settings)
        if len(patients) > LARGE_COHORT and "repeats" not in settings.model_fields_set:
            settings = settings.resolved(repeats=1)
        copies = find_copies(patients)
        job = _make_job(copies.once(patients), methods, settings)
        weights = _weights(settings, job)
        digests = sorted(checksums(job.cohort, settings).values())
        design = job.ks, len(job.splits), settings.folds, settings.covariates
        checkpoints = Checkpoints(job, versions(), digests, design)
        finished = _run(job, checkpoints, settings.jobs, scheduler or settings.scheduler)
        try:
            findings, winner = _judge(job, finished, weights, settings, copies, named=own is None)
        except InputError:
            checkpoints.clear()
            raise
        make = partial(CompareResult, method=winner)
        result = conclude(make, findings, settings, patients, ledger=winner.ledger_)
    checkpoints.clear()
    return result


def _with_columns_of(cohort: Cohort, settings: CompareSettings) -> CompareSettings:
    return settings.resolved(
        covariates=clinical_columns(cohort, settings.covariates),
        compare_to=known_labels(cohort, settings.compare_to),
        batch=clinical_columns(cohort, [settings.batch])[0] if settings.batch else None,
    )


def _make_job(cohort: Cohort, methods: list[Method], settings: CompareSettings) -> Job:
    least, most = k_bounds(settings.k)
    if not 2 <= least < len(cohort):
        raise InputError(
            f"With {len(cohort):,} patients, {keyword('k')} must start between 2 and "
            f"{len(cohort) - 1:,}."
        )
    folds = settings.folds, settings.repeats, settings.seed
    return Job(
        cohort,
        make_candidates(methods, settings, cohort),
        list(range(least, min(most, len(cohort) - 1) + 1)),
        [] if settings.quick else make_splits(cohort.patients, *folds),
        FollowUp.of(cohort, settings.covariates),
    )


def _weights(settings: CompareSettings, job: Job) -> dict[str, float]:
    known = [f"{index}_{column}" for column in settings.compare_to for index in ("ari", "nmi")]
    without_folds = (*WHOLE_FIT_METRICS, "survival", *known)
    default = {n: w for n, w in _DEFAULT_WEIGHTS.items() if n in without_folds or job.splits}
    weights = {name: weight for name, weight in (settings.weight or default).items() if weight}
    if not weights or not all(0 < weight < float("inf") for weight in weights.values()):
        raise InputError(
            f"Each {keyword('weight')} must be positive, since higher is better in every metric."
        )
    for name in weights:
        check_choice("metric", name, [*OMICS_METRICS, *SURVIVAL_METRICS, *known])
        if name in SURVIVAL_METRICS and job.follow_up is None:
            raise InputError(f"The metric {name} needs survival, and the cohort shows no deaths.")
        if settings.quick and name not in without_folds:
            raise InputError(
                f"The metric {name} needs cross-validation, which {keyword('quick', True)} skips."
            )
    return weights


def _run(
    job: Job, checkpoints: Checkpoints, jobs: int | None, scheduler: Any
) -> dict[Task, list[Record]]:
    tasks = job.tasks()
    finished = {task: records for task in tasks if (records := checkpoints.load(task))}
    left = [task for task in tasks if task not in finished]
    workers = min(count_jobs(jobs), len(left))
    if scheduler:
        running = execute.run_on_cluster(job, left, scheduler)
    else:
        running = (
            execute.run_on_cores(job, left, workers) if workers > 1 else execute.run_here(job, left)
        )
    resumed = f" ({len(finished):,} of {len(tasks):,} tasks already done)" if finished else ""
    with stage(f"Comparing{resumed}", len(left)) as advance:
        for task, records in running:
            checkpoints.keep(task, records)
            finished[task] = records
            advance(1)
    return finished


def _judge(
    job: Job,
    finished: dict[Task, list[Record]],
    weights: dict[str, float],
    settings: CompareSettings,
    copies: Copies,
    *,
    named: bool,
) -> tuple[Findings, Method]:
    table, subtypes = tabulate(job, finished, list(settings.compare_to))
    ranked = rank(table, subtypes, weights)
    _check_someone_won(ranked, list(weights))
    best, first = ranked.index[0], ranked.iloc[0]
    candidate, k = job.candidates[best[0]], int(best[1])
    # Known labels may go with survival, so ranking on them counts as ranking on it.
    on_clinical = not weights.keys() <= set(OMICS_METRICS)
    with stage("Testing the winner"):
        winner = candidate.method.fit_each(job.cohort, [k])[k]
        rivals = [labels for key, labels in subtypes.items() if key != best]
        refits = refits_of(job, finished, best)
        findings = assess_winner(
            winner, rivals, refits, job, settings, ranked_on_clinical=on_clinical
        )
    summary = Comparison(
        best=Best(method=first["method"], k=k, score=first["score"]),
        command=run_command(candidate, k, settings) if named else None,
        weights=weights,
        objectives=list(weights),
        ranked_on_clinical=on_clinical,
        rows=len(ranked),
        failed=int(ranked["error"].notna().sum()),
        folds=None if settings.quick else settings.folds,
        repeats=None if settings.quick else settings.repeats,
    )
    methods = table["method"].to_dict()
    everyones = {f"{methods[key]}, k={key[1]}": labels for key, labels in subtypes.items()}
    comparison: Findings = Findings(
        {"compare": summary, "stability": None if settings.quick else first["stability"]},
        {
            "comparison": ranked.reset_index(drop=True),
            "method_agreement": method_agreement(ranked, subtypes),
            "comparison_subtypes": copies.restored(pd.DataFrame(everyones)).reset_index(),
        },
        {"compare": _on_lopsided_rows(ranked)},
    )
    described = describe_fit(winner, job.cohort, copies=copies)
    return (copies.findings | findings | comparison).revised(described), winner


def _on_lopsided_rows(ranked: pd.DataFrame) -> list[str]:
    if not (count := int(ranked["lopsided"].sum())):
        return []
    return [
        f"{count:,} of {len(ranked):,} rows have a subtype of under {MIN_SUBTYPE_SIZE} patients, "
        f"or one of over {LARGEST_SHARE:.0%}. Outliers make such splits score well, so they rank "
        "after the others."
    ]


def _check_someone_won(ranked: pd.DataFrame, metrics: Sequence[str]) -> None:
    first = ranked.iloc[0]
    if ranked["error"].notna().all():
        raise InputError(f"Every method failed. {first['method']} said: {first['error']}")
    if pd.isna(first["score"]):
        raise InputError(
            f"No method has every weighted metric ({', '.join(metrics)}). With "
            f"{keyword('select', 'cox')}, only the held-out survival metrics exist. Change "
            f"{keyword('weight')}."
        )
