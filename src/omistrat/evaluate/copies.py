"""Copies of a patient: named, counted once, and given the result of the copy that counts."""

from dataclasses import dataclass
from typing import TypedDict

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort
from omistrat.errors import examples
from omistrat.findings import Findings
from omistrat.methods.structure.copies import FEATURES_COMPARED, first_copies
from omistrat.prepare.step import Prepare


class CopySummary(TypedDict):
    """How many patients are copies of others."""

    n_copies: int


@dataclass(frozen=True)
class Copies:
    """The result of `find_copies`.

    Attributes
    ----------
    copy_of
        Indexed by each further copy: the id of the one that counts.
    """

    copy_of: pd.Series

    def once(self, cohort: Cohort) -> Cohort:
        """The cohort without the further copies, which its ledger names."""
        if self.copy_of.empty:
            return cohort
        kept = cohort.subset(cohort.patients[~cohort.patients.isin(self.copy_of.index)])
        reason = "Copies of other patients, who count in their place."
        kept.ledger.record("patients", "set aside", "samples", reason, self.copy_of.index)
        return kept

    def restored(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table by patient, with a row for each copy and the column ``copy_of`` if it has any."""
        copy_of = self.copy_of[self.copy_of.isin(table.index)]
        if copy_of.empty:
            return table
        again = table.loc[copy_of.to_list()].set_axis(copy_of.index)
        return pd.concat([table, again]).assign(copy_of=copy_of).rename_axis("patient")

    @property
    def findings(self) -> Findings[CopySummary]:
        """``summary.n_copies``; with any, the table ``copies`` and a note that is warned of."""
        summary = CopySummary(n_copies=len(self.copy_of))
        if self.copy_of.empty:
            return Findings(summary)
        pairs = examples((f"{copy} = {kept}" for copy, kept in self.copy_of.items()), 10)
        note = f"Some patients are copies or near-copies of others, and count once: {pairs}."
        return Findings(summary, {"copies": self.copy_of.reset_index()}, {"input": [note]})


def find_copies(cohort: Cohort) -> Copies:
    """Find patients whose values are the same, or far more alike than any neighbours' are.

    Only views of 30 or more measurements tell, since two patients can share every mutation. Of
    each set of copies, the first by id of those with the most views counts.

    Examples
    --------
    >>> from omistrat import simulate_cohort
    >>> values = simulate_cohort().views["mrna"]
    >>> twice = pd.concat([values, values.iloc[:1].rename(index={"P00000": "again"})])
    >>> find_copies(Cohort({"mrna": twice})).copy_of.to_dict()
    {'again': 'P00000'}
    """
    prepare = Prepare(n_features=FEATURES_COMPARED, keep_sex_chromosomes=True)
    views = prepare.fit_transform(cohort.canonical())
    first = first_copies(views)
    further = first != np.arange(len(first))
    patients = views.patients
    return Copies(pd.Series(patients[first[further]], patients[further], name="copy_of"))
