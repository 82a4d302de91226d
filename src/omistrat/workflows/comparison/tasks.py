"""The unit of work: candidates that share an integration, fitted on one split for every k."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from omistrat.cohort import Cohort
from omistrat.errors import InputError
from omistrat.evaluate.folds import Split
from omistrat.evaluate.follow_up import FollowUp
from omistrat.evaluate.scores import score_fit, score_split
from omistrat.integrate.base import Representation
from omistrat.methods.estimator import Method
from omistrat.prepare.step import Prepare
from omistrat.prepare.views import Views
from omistrat.workflows.comparison.candidates import Candidate
from omistrat.workflows.fingerprint import fingerprint

# What one fit left, in JSON's types: candidate, k, and either error or figures and labels.
Record = dict[str, Any]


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
    outcome: FollowUp | None
    # A worker's last preparation. Tasks are ordered so that its next one often needs the same.
    _prepared: dict[Any, tuple[Prepare, Views]] = field(default_factory=dict, repr=False)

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
        return [
            {"candidate": position} | record
            for position in task.candidates
            for record in self._try(self.candidates[position].method, self.ks, task, integrated)
        ]

    def failed(self, task: Task, reason: str) -> list[Record]:
        """The records of a task that could not finish."""
        return [{"candidate": c, "k": k, "error": reason} for c in task.candidates for k in self.ks]

    def _try(
        self, method: Method, ks: Sequence[int], task: Task, integrated: dict[int, Representation]
    ) -> list[Record]:
        try:
            return self._score(method, ks, task, integrated)
        except Exception as error:  # A user's own method may raise anything.
            if len(ks) > 1:
                # One impossible k must not take the others with it.
                return [record for k in ks for record in self._try(method, [k], task, integrated)]
            reason = str(error) if isinstance(error, InputError) else repr(error)
            return [{"k": ks[0], "error": reason}]

    def _score(
        self, method: Method, ks: Sequence[int], task: Task, integrated: dict[int, Representation]
    ) -> list[Record]:
        split = None if task.split is None else self.splits[task.split]
        training = self.cohort if split is None else self.cohort.subset(split.train)
        key = task.split, fingerprint(method.prepare)
        prepared = self._prepared.get(key) or method.prepare_cohort(training)
        self._prepared = {key: prepared}
        fits = method.fit_each(training, ks, prepared, integrated)
        if split is None:
            return [
                {"k": k, "figures": score_fit(fit, self.outcome), "train": fit.subtypes_.tolist()}
                for k, fit in fits.items()
            ]
        held_out = prepared[0].transform(self.cohort.subset(split.test))
        scores = {k: score_split(fit, held_out, self.outcome) for k, fit in fits.items()}
        return [
            {"k": k, "figures": s.figures, "train": s.train.tolist(), "test": s.test.tolist()}
            for k, s in scores.items()
        ]
