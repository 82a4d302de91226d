"""The estimator of the default method."""

from typing import Any, Self

import pandas as pd

from omistrat.integrate.base import Representation
from omistrat.limits import MIN_SUBTYPE_SIZE
from omistrat.methods.estimator import Method
from omistrat.methods.inputs import training_cohort
from omistrat.methods.structure import structure_test
from omistrat.methods.structure.noise import is_noise
from omistrat.parallel import one_blas_thread
from omistrat.partition.base import Partition
from omistrat.prepare.views import Views


class Auto(Method):
    """A method that, where it chooses k, also tests whether its subtypes are distinct."""

    @one_blas_thread()
    def fit(self, cohort: Any, y: object = None) -> Self:
        """Find subtypes; without `n_clusters`, add the test of their structure to `findings_`."""
        cohort = training_cohort(cohort)
        super().fit(cohort)
        if self.n_clusters is None:
            self.findings_ |= structure_test(self, cohort)
        return self

    def rate(
        self,
        views: Views,
        representations: dict[int, Representation],
        partitions: dict[int, Partition],
        seed: int,
    ) -> pd.Series:
        """As for any method. In independent noise k = 1 ties with the best, and so is chosen."""
        scores = super().rate(views, representations, partitions, seed)
        if not is_noise(views):
            return scores
        return scores.reindex(scores.index.insert(0, 1), fill_value=scores.max())

    def candidate_ks(self, n_patients: int) -> list[int]:
        """As for any method, but with room for five patients in each subtype."""
        least, *others = super().candidate_ks(n_patients)
        return [least, *(k for k in others if k * MIN_SUBTYPE_SIZE <= n_patients)]
