"""The portable classifier of subtypes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, TypedDict

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort, as_cohort
from omistrat.errors import InputError, keyword
from omistrat.linalg import Array
from omistrat.parallel import one_blas_thread, run_tasks
from omistrat.predict.discriminant import Comparison, SamplesByView
from omistrat.predict.file import StoredModel, read_model, write_model
from omistrat.predict.matching import Match, match_views
from omistrat.predict.reference import recentre
from omistrat.predict.samples import Fault, Platform, read_samples
from omistrat.predict.sources import Sources
from omistrat.predict.view_model import ViewModel
from omistrat.subtypes import Subtype

_PATIENTS_AT_ONCE = 400
_MOST_CELLS_AT_ONCE = 2**23
_DECIMALS = 6
_FAULTS = np.array([fault.name.lower().replace("_", " ") if fault else "" for fault in Fault])
_PLATFORMS = np.array([name.lower() for name in Platform.__members__], dtype=object)


class ModelSummary(TypedDict):
    """A model's subtypes with their sizes in training, and its views with their feature counts."""

    subtypes: list[Subtype]
    sizes: list[int]
    views: list[str]
    features: dict[str, int]


@dataclass(frozen=True)
class Assignment:
    """What a model made of a cohort.

    Attributes
    ----------
    patients
        See `SubtypeModel.predict`.
    readings
        A row for each patient and view that was read: ``patient``, ``view`` (the model's),
        ``source`` (the cohort's), ``features`` measured, ``platform`` (same, referenced or
        rescaled), ``evidence`` (log-odds of the training pattern), whether it was ``used``, the
        ``reason`` if not, and its ``distance`` in standard deviations of held-out tumours.
    matches
        The pairs of views that were considered.
    """

    patients: pd.DataFrame
    readings: pd.DataFrame
    matches: list[Match[ViewModel]]


@dataclass(frozen=True, repr=False)
class SubtypeModel(StoredModel):
    """Assigns new patients, each on their own, to the subtypes of a run.

    It holds averages over patients only: no id, and no patient's values.

    Attributes
    ----------
    subtypes
        Their numbers or names.
    relative_risks
        Each subtype's observed over expected events in training, where there was survival.
    descriptions
        What the run found out about each subtype, in words; see `described`.
    discriminant
        The fitted classifier, whose layout is private.

    Examples
    --------
    >>> from omistrat import analyse, simulate_cohort
    >>> cohort = simulate_cohort()
    >>> model = analyse(cohort[:90], quick=True).model
    >>> len(model.predict(cohort[90:]))
    30
    """

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a ``model.omistrat``, or that of a result folder. No code in it is run."""
        path = Path(path).expanduser()
        return cls(**vars(read_model(path / "model.omistrat" if path.is_dir() else path)))

    def save(self, path: str | Path) -> None:
        """Write the model, whole or not at all; the same model always gives the same bytes."""
        write_model(Path(path).expanduser(), self)

    @property
    def features(self) -> dict[str, pd.Index]:
        """The features of each view that the model can use."""
        return {view.name: view.features for view in self.discriminant.views}

    @property
    def summary(self) -> ModelSummary:
        """Its subtypes with their sizes in training, and its views with their feature counts."""
        return {
            "subtypes": list(self.subtypes),
            "sizes": [int(size) for size in self.discriminant.sizes],
            "views": list(self.features),
            "features": {name: len(features) for name, features in self.features.items()},
        }

    @property
    def effects(self) -> pd.DataFrame:
        """By view and feature, each subtype's mean in standard deviations from the cohort's."""
        views = self.discriminant.views
        features = [(view.name, feature) for view in views for feature in view.features]
        effects = [np.zeros((0, len(self.subtypes))), *map(self.discriminant.centroids, views)]
        index = pd.MultiIndex.from_tuples(features, names=["view", "feature"])
        return pd.DataFrame(np.vstack(effects), index, list(self.subtypes))

    @property
    def centroids(self) -> pd.DataFrame:
        """``view``, ``feature``, and a column for each subtype: its mean less the cohort's.

        Values are on the scale of the analysis, such as log2. Saved as text, the table can stand
        in for a model.
        """
        scales = np.concatenate([[], *(view.scale for view in self.discriminant.views)])
        return self.effects.mul(scales, axis=0).round(4).rename(columns=str).reset_index()

    def described(self, descriptions: Mapping[Subtype, str]) -> Self:
        """The model with a sentence or two on each subtype, for the reports that it is used in."""
        return replace(self, descriptions=tuple(descriptions.get(s, "") for s in self.subtypes))

    @one_blas_thread()
    def predict(self, cohort: Any, *, views: Mapping[str, str] | None = None) -> pd.DataFrame:
        """Assign a cohort, named views, one matrix with patients in rows, or one patient's Series.

        Parameters
        ----------
        views
            The model's name for any view of the cohort that should not be matched by its features.

        Returns
        -------
        A table indexed by patient: ``subtype`` (missing where the sample resembles none),
        ``confidence`` (the probability of that subtype; 0 where there is none), ``nearest``,
        ``probability_1``, ``probability_2``... and the ``reason`` for a missing subtype.
        """
        return self.explain(cohort, views=views).patients

    @one_blas_thread()
    def explain(self, cohort: Any, *, views: Mapping[str, str] | None = None) -> Assignment:
        """`predict`, with how each view of each patient was read."""
        cohort = as_cohort(cohort)
        matches = self._match(cohort, views)
        sources = Sources(cohort, matches)
        step = np.clip(
            _MOST_CELLS_AT_ONCE // self.discriminant.covariance.size, 1, _PATIENTS_AT_ONCE
        )
        chunks = [slice(start, start + step) for start in range(0, len(cohort), step)]
        parts = run_tasks(lambda chunk: self._assign(sources, chunk), chunks, "Assigning")
        patients, readings = zip(*parts, strict=True)
        return Assignment(pd.concat(patients), pd.concat(readings, ignore_index=True), matches)

    @one_blas_thread()
    def for_platform(self, reference: Any, *, views: Mapping[str, str] | None = None) -> Self:
        """The model for another platform, given a fixed `reference` cohort measured on it.

        Each feature takes its mean and spread from the reference, which should be a mix of tumours
        like that of training. New patients are still assigned each on their own.
        """
        reference = as_cohort(reference).canonical()
        moved = recentre(self.discriminant, reference, self._match(reference, views))
        return replace(self, discriminant=moved)

    def __repr__(self) -> str:
        views = ", ".join(f"{name} ({len(held):,})" for name, held in self.features.items())
        return f"SubtypeModel of {len(self.subtypes)} subtypes; features: {views or 'none'}"

    def _match(self, cohort: Cohort, views: Mapping[str, str] | None) -> list[Match[ViewModel]]:
        if not self.subtypes:
            raise InputError(
                "This model comes from a cohort too small to learn from, so it assigns no patient. "
                f"Run omistrat on more patients, or with a smaller {keyword('k')}."
            )
        return match_views(cohort, self.discriminant.views, views or {})

    def _assign(self, sources: Sources, chunk: slice) -> tuple[pd.DataFrame, pd.DataFrame]:
        patients, gathered = sources.patients[chunk], sources.gather(chunk)
        samples = {
            view.name: (taken.rows, read_samples(view, taken.values))
            for view in self.discriminant.views
            if (taken := gathered.get(view.name))
        }
        comparison = self.discriminant.compare(samples, len(patients))
        source_names = {name: taken.sources for name, taken in gathered.items()}
        return self._table(patients, comparison), _readings_table(patients, samples, source_names)

    def _table(self, patients: pd.Index, comparison: Comparison) -> pd.DataFrame:
        # Rounded, since BLAS sums in an order that depends on how many rows it is given.
        probabilities = np.exp(comparison.log_probabilities(self.discriminant.sharpness))
        probabilities = probabilities.round(_DECIMALS)
        nearest = pd.Series(pd.array(list(self.subtypes))[probabilities.argmax(axis=1)], patients)
        unassigned = comparison.faults != Fault.NONE
        return pd.DataFrame(
            {
                "subtype": nearest.mask(unassigned),
                "confidence": np.where(unassigned, 0, probabilities.max(axis=1)),
                "nearest": nearest,
                **{f"probability_{s}": probabilities[:, i] for i, s in enumerate(self.subtypes)},
                "reason": _FAULTS[comparison.faults],
            }
        )


def load_model(path: str | Path) -> SubtypeModel:
    """Read the classifier that a run saved.

    Parameters
    ----------
    path
        A ``model.omistrat`` of any format up to today's, or the result folder that holds one.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from omistrat import analyse, simulate_cohort
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     analyse(simulate_cohort(), k=3, quick=True).model.save(pathlib.Path(folder, "model"))
    ...     load_model(pathlib.Path(folder, "model")).subtypes
    (1, 2, 3)
    """
    return SubtypeModel.load(path)


def _readings_table(
    patients: pd.Index, samples: SamplesByView, sources: Mapping[str, Array]
) -> pd.DataFrame:
    columns = ["view", "source", "features", "platform", "evidence", "used", "reason", "distance"]
    parts = [
        pd.DataFrame(
            {
                "view": name,
                "source": sources[name],
                "features": read.n_measured,
                "platform": _PLATFORMS[read.platforms],
                "evidence": read.evidence.round(2),
                "used": read.faults == Fault.NONE,
                "reason": _FAULTS[read.faults],
                "distance": np.where(np.isinf(read.excess[:, 0]), np.nan, read.excess[:, 0]).round(
                    2
                ),
            },
            rows,
        )
        for name, (rows, read) in samples.items()
    ]
    table = pd.concat(parts).sort_index(kind="stable") if parts else pd.DataFrame(columns=columns)
    table.insert(0, "patient", patients[table.index.to_numpy(int)])
    return table
