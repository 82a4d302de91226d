"""From views to a bank of kernels over all patients."""

from collections.abc import Mapping
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from omistrat.errors import InputError, check_between, check_choice
from omistrat.findings import Findings
from omistrat.integrate.base import Integrator, Representation
from omistrat.integrate.kernels import pairwise
from omistrat.integrate.kernels.bank import Bank
from omistrat.integrate.kernels.forms import Processing, Thin, Whole
from omistrat.integrate.kernels.pathways import PATHWAY_KERNELS, Marking, PathwayFactors
from omistrat.integrate.kernels.rows import KernelRows
from omistrat.integrate.per_view import by_view
from omistrat.knowledge.networks import read_pathway_networks
from omistrat.limits import check_dense
from omistrat.prepare.views import View, Views

KERNELS = ("linear", "rbf", "jaccard", "precomputed", *PATHWAY_KERNELS)
KernelChoice = str | list[str] | Mapping[str, str]


class Kernels(Integrator):
    """The mean of the views' kernels.

    Parameters
    ----------
    kernel
        linear, rbf, jaccard, precomputed, or one kernel for each pathway by bwk, pamogk or pik.
        Give one for all views, or mrna=rbf,mutation=jaccard; those not named are linear.
    pathways
        The pathway networks: a downloaded set, or an edge list of pathway, source and target.
    gamma
        γ of rbf, exp(−γ d²); by default 1 over the median d². It may be given by view.
    centre
        Centre each kernel; by default all but rbf and pik. It may be given by view.
    normalise
        Scale each kernel to a diagonal of ones. It may be given by view.
    frobenius
        Scale each kernel to a Frobenius norm of 1. It may be given by view.
    threshold
        The z-score past which pamogk marks a gene.
    weighted_marks
        Weigh pamogk's marks by their z-scores.
    restart
        The chance that pamogk's random walk returns to the marks at each step.

    Examples
    --------
    >>> from omistrat import Method, simulate_cohort
    >>> method = Method(integrate=Kernels(kernel="rbf"), n_clusters=3)
    >>> method.fit(simulate_cohort(45)).subtypes_.nunique()
    3
    """

    compares_pairs = True

    def __init__(
        self,
        kernel: KernelChoice = "linear",
        pathways: str | Path = "pathway-networks",
        gamma: float | Mapping[str, float] | None = None,
        centre: bool | Mapping[str, bool] | None = None,
        normalise: bool | Mapping[str, bool] = True,
        frobenius: bool | Mapping[str, bool] = False,
        threshold: float = 1.96,
        weighted_marks: bool = False,
        restart: float = 0.7,
    ) -> None:
        self.kernel = kernel
        self.pathways = pathways
        self.gamma = gamma
        self.centre = centre
        self.normalise = normalise
        self.frobenius = frobenius
        self.threshold = threshold
        self.weighted_marks = weighted_marks
        self.restart = restart

    def represent(self, views: Views, seed: int) -> Representation:
        return self.bank(views).mean()

    def bank(self, views: Views) -> Bank:
        """Every kernel of every view, over all patients."""
        check_between(0, 1, restart=self.restart)
        if self.threshold < 0:
            raise InputError(f"threshold is a z-score of at least 0, not {self.threshold}.")
        kernels = by_view("kernel", self.kernel, views, "linear")
        for kernel in kernels.values():
            check_choice("kernel", kernel, KERNELS)
        if self.gamma is not None and "rbf" not in kernels.values():
            raise InputError("gamma belongs to the rbf kernel. Add `param={'kernel': 'rbf'}`.")
        on_pathways = set(kernels.values()) & set(PATHWAY_KERNELS)
        edges = read_pathway_networks(self.pathways) if on_pathways else None
        forms: dict[str, Whole | Thin] = {}
        names, notes = {}, []
        for name, view in views.items():
            kernel, processing = kernels[name], self._processing(name, kernels[name], views)
            names[name] = [kernel]
            if edges is not None and kernel in PATHWAY_KERNELS:
                marking = Marking(self.threshold, self.weighted_marks, self.restart)
                factors = PathwayFactors(kernel, view, edges, marking)
                forms[name] = Thin(factors, factors.widths, view, processing)
                names[name] = factors.names
                notes.append(
                    f"{name}: {len(factors.names):,} {kernel} kernels from "
                    f"{edges['pathway'].nunique():,} pathways, on the {factors.n_genes:,} of their "
                    f"genes that are among its {len(view.features):,} selected features."
                )
            elif kernel == "linear" and 4 * len(view.features) < len(view.rows):
                widths = np.array([len(view.features)])
                forms[name] = Thin(attrgetter("values"), widths, view, processing)
            else:
                check_dense(views.n_patients, f"The {kernel} kernel", 2 * len(views) + 2)
                forms[name] = Whole(self._pairs(kernel, view, views), view, processing)
        return _assemble(views, forms, names, Findings(notes={"method": notes} if notes else {}))

    def _processing(self, name: str, kernel: str, views: Views) -> Processing:
        return Processing(
            by_view("centre", self.centre, views, kernel not in ("rbf", "pik"))[name],
            by_view("normalise", self.normalise, views, True)[name],
            by_view("frobenius", self.frobenius, views, False)[name],
        )

    def _pairs(self, kernel: str, view: View, views: Views) -> Any:
        if kernel == "rbf":
            gamma = by_view("gamma", self.gamma, views)[view.name]
            if gamma is not None:
                check_between(0, np.inf, gamma=gamma)
            return pairwise.Gaussian(view, gamma)
        if kernel == "precomputed":
            return pairwise.Precomputed(view, views)
        return pairwise.Jaccard(view) if kernel == "jaccard" else pairwise.Linear(view)


def _assemble(
    views: Views, forms: dict[str, Whole | Thin], names: dict[str, list[str]], findings: Findings
) -> Bank:
    whole = {name: form for name, form in forms.items() if isinstance(form, Whole)}
    thin = {name: form for name, form in forms.items() if isinstance(form, Thin)}
    rows = [(kernel, name) for name in (*whole, *thin) for kernel in names[name]]
    widths = np.array([width for form in thin.values() for width in form.widths], dtype=int)
    place = KernelRows(views, whole, thin)
    grams, factors = place(views)
    coverage = np.array([len(views[name].rows) for _, name in rows]) / views.n_patients
    table = pd.DataFrame(rows, columns=["kernel", "view"])
    return Bank(table, grams, factors, widths, coverage, place, findings)
