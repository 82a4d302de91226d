"""The unit of work: candidates that share an integration, fitted on one split for every k."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypedDict

from omistrat.cohort import Cohort
from omistrat.errors import InputError
from omistrat.evaluate.folds import Split
from omistrat.evaluate.follow_up import FollowUp
from omistrat.evaluate.scores import score_division, score_fit, score_split
from omistrat.integrate.base import Representation
from omistrat.methods.estimator import Method, Prepared
from omistrat.workflows.comparison.candidates import Candidate
from omistrat.workflows.fingerprint import fingerprint


class Record(TypedDict):
    """What one fit left, in JSON's types: an `error`, or its figures and each patient's subtype."""

    candidate: int
    k: int
    error: str | None
    figures: dict[str, float]
    train: list[int]
    test: list[int]


class Task(NamedTuple):
    """`split` is a position in `Job.splits`, or None for the fit on everyone."""

    split: int | None
    candidates: tuple[int, ...]


@dataclass
class Job:
    """Everything that the tasks share. Each worker receives it once."""

    cohort: Cohort
    candidates: list[Candidate]
    ks: list[int]
    splits: list[Split]
    follow_up: FollowUp | None
    # A worker's last preparation. Tasks are ordered so that its next one often needs the same.
    _prepared: dict[Any, Prepared] = field(default_factory=dict, repr=False)

    def tasks(self) -> list[Task]:
        """Every task, with those that share a preparation next to each other."""
        groups: dict[str, dict[str, list[int]]] = {}
        for position, candidate in enumerate(self.candidates):
            by_integration = groups.setdefault(fingerprint(candidate.method.prepare), {})
            by_integration.setdefault(fingerprint(candidate.method.integrate), []).append(position)
        return [
            Task(split, tuple(positions))
            for split in [None, *range(len(self.splits))]
            for by_integration in groups.values()
            for positions in by_integration.values()
        ]

    def run(self, task: Task) -> list[Record]:
        """A record for each of the task's candidates and each k. A failure is a record too."""
        integrated: dict[int, Representation] = {}
        return [each for c in task.candidates for each in self._try(c, self.ks, task, integrated)]

    def failed(self, task: Task, reason: str) -> list[Record]:
        """The records of a task that could not finish."""
        return [_failure(c, k, reason) for c in task.candidates for k in self.ks]

    def _try(
        self, candidate: int, ks: Sequence[int], task: Task, integrated: dict[int, Representation]
    ) -> list[Record]:
        try:
            return self._score(candidate, ks, task, integrated)
        except Exception as error:  # A user's own method may raise anything.
            if len(ks) > 1:
                # One impossible k must not take the others with it.
                return [each for k in ks for each in self._try(candidate, [k], task, integrated)]
            reason = str(error) if isinstance(error, InputError) else repr(error)
            return [_failure(candidate, ks[0], reason)]

    def _score(
        self, candidate: int, ks: Sequence[int], task: Task, integrated: dict[int, Representation]
    ) -> list[Record]:
        method = self.candidates[candidate].method
        prepared, held_out = self._prepare(method, task.split), None
        if task.split is not None:
            held_out = prepared.step.transform(self.cohort.subset(self.splits[task.split].test))
        records = []
        for k, fit in method.fit_each(prepared, ks, integrated).items():
            if held_out is None:
                figures = score_division(fit, self.cohort) | score_fit(fit, self.follow_up)
                test = []
            else:
                score = score_split(fit, held_out, self.follow_up)
                figures, test = score.figures, score.test.tolist()
            train = fit.subtypes_.tolist()
            records.append(
                Record(
                    candidate=candidate, k=k, error=None, figures=figures, train=train, test=test
                )
            )
        return records

    def _prepare(self, method: Method, split: int | None) -> Prepared:
        key = split, fingerprint(method.prepare)
        if key not in self._prepared:
            self._prepared.clear()
            cohort = self.cohort if split is None else self.cohort.subset(self.splits[split].train)
            self._prepared[key] = method.prepare_cohort(cohort)
        return self._prepared[key]


def _failure(candidate: int, k: int, reason: str) -> Record:
    return Record(candidate=candidate, k=k, error=reason, figures={}, train=[], test=[])
