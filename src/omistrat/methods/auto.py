"""The estimator of the default method."""

from typing import Any, Self

from omistrat.methods.estimator import Method
from omistrat.methods.inputs import training_cohort
from omistrat.methods.structure import structure_test

_PATIENTS_PER_SUBTYPE = 5


class Auto(Method):
    """A method that, where it chooses k, also tests whether its subtypes are distinct."""

    def fit(self, cohort: Any, y: object = None) -> Self:
        """Find subtypes; without `n_clusters`, add the test of their structure to `findings_`."""
        cohort = training_cohort(cohort)
        super().fit(cohort)
        if self.n_clusters is None:
            self.findings_ |= structure_test(self, cohort)
        return self

    def candidate_ks(self, n_patients: int) -> list[int]:
        """As for any method, but with room for five patients in each subtype."""
        least, *others = super().candidate_ks(n_patients)
        return [least, *(k for k in others if k * _PATIENTS_PER_SUBTYPE <= n_patients)]
