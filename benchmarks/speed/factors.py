"""Latent-factor methods beside iClusterPlus, IntNMF, mofapy2 and scikit-learn's NMF.

Our time is a whole `fit` at k = 4, preparation and k-means included, on every feature.
"""

import contextlib
import io
import time
import warnings
from collections.abc import Iterator

import numpy as np
from scipy.linalg import subspace_angles
from sklearn.decomposition import NMF
from sklearn.linear_model import Lasso

from benchmarks.harness import Row, cpu_seconds, peer_cohort
from omistrat import Cohort, get_method
from omistrat.linalg import Array
from omistrat.methods.estimator import Method

SMALL, LARGE = "tcga_brca_2012", "tcga_brca"
PENALTY = 0.03

# One run each of the authors' R code (iClusterPlus 1.43.1, IntNMF 1.3.0; k = 4, their defaults) on
# these matrices: CPU seconds, and the objective of what it returned, by the functions below.
MEASURED = {
    ("iClusterPlus", SMALL): (35.4, -739_323),
    ("iClusterPlus", LARGE): (252.6, -5_133_404),
    ("iClusterBayes", SMALL): (24.7, -723_095),
    ("iClusterBayes", LARGE): (174.6, -4_966_520),
    ("IntNMF", SMALL): (59.5, 3164.16),
    ("IntNMF", LARGE): (433.7, 10858.23),
}


def rows() -> Iterator[Row]:
    for name in (SMALL, LARGE):
        cohort = peer_cohort(name).canonical()
        yield from _icluster(name, cohort)
        yield from _nmf(name, cohort)
        yield _mofa(name, cohort)


def log_likelihood(cohort: Cohort, factors: Array, penalty: float) -> float:
    """Of each feature's regression on the standardised factors, less its lasso penalty."""
    values = np.hstack([frame.to_numpy() for frame in cohort.views.values()])
    factors = (factors - factors.mean(axis=0)) / factors.std(axis=0)
    if penalty:
        slopes = Lasso(penalty, precompute=True, tol=1e-8).fit(factors, values).coef_.T
    else:
        slopes = np.linalg.lstsq(factors, values)[0]
    errors = ((values - factors @ slopes) ** 2).mean(axis=0)
    errors += 2 * penalty * np.abs(slopes).sum(axis=0)
    return float(-len(values) / 2 * np.log(2 * np.pi * np.e * errors).sum())


def _timed(name: str, cohort: Cohort, **parameters: object) -> tuple[Method, float]:
    method = get_method(name, n_clusters=4, select="none", **parameters)
    return method, cpu_seconds(lambda: method.fit(cohort))


def _beside_r(
    feature: str, name: str, seconds: float, tool: str, target: float, what: str, value: float
) -> Row:
    peer_seconds, theirs = MEASURED[tool, name]
    check = f"{what} {value:,.0f}, theirs {theirs:,.0f}"
    return Row(feature, name, seconds, tool, peer_seconds, "recorded", target, check)


def _icluster(name: str, cohort: Cohort) -> Iterator[Row]:
    for feature, parameters, tool, target, penalty in [
        ("`icluster-plus`, λ = 0.03", {"penalty": PENALTY}, "iClusterPlus", 100, PENALTY),
        ("`icluster-plus`, λ by BIC", {}, "iClusterPlus", 100, PENALTY),
        ("`icluster-bayes`", {}, "iClusterBayes", 20, 0),
    ]:
        method, seconds = _timed(feature.split("`")[1], cohort, **parameters)
        value = log_likelihood(cohort, method.embedding_, penalty)
        what = "penalised log-likelihood" if penalty else "log-likelihood"
        yield _beside_r(feature, name, seconds, tool, target, what, value)


def _nmf(name: str, cohort: Cohort) -> Iterator[Row]:
    shifted = {view: frame - frame.min(axis=None) for view, frame in cohort.views.items()}
    views = {view: frame / frame.max(axis=None) for view, frame in shifted.items()}
    unit = Cohort(views, kinds=dict.fromkeys(views, "continuous"))
    as_given = {"scale": "none", "nonnegative": "none"}
    method, seconds = _timed("intnmf", unit, **as_given)
    error = method.findings_.summary["fit"]["reconstruction_error"]
    yield _beside_r("`intnmf`", name, seconds, "IntNMF", 50, "squared error", error)

    method, seconds = _timed("jnmf", unit, view_scaling="none", **as_given)
    stacked = np.hstack([frame.to_numpy() for frame in views.values()])
    start = time.process_time()
    with warnings.catch_warnings(action="ignore"):
        starts = [
            NMF(4, init="random" if seed else "nndsvd", random_state=seed) for seed in range(10)
        ]
        theirs = min(nmf.fit(stacked).reconstruction_err_ for nmf in starts) ** 2
    peer_seconds = time.process_time() - start
    error = method.findings_.summary["fit"]["reconstruction_error"]
    check = f"squared error {error:,.1f}, theirs {theirs:,.1f}"
    yield Row("`jnmf`, 10 starts", name, seconds, "scikit-learn NMF", peer_seconds, check=check)


def _mofa(name: str, cohort: Cohort) -> Row:
    from mofapy2.run.entry_point import entry_point

    method, seconds = _timed("mofa", cohort)
    matrices = [[frame.to_numpy(copy=True)] for frame in cohort.views.values()]
    start = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        peer = entry_point()
        peer.set_data_options()
        peer.set_data_matrix(matrices, likelihoods=["gaussian"] * len(matrices))
        peer.set_model_options(factors=10)
        peer.set_train_options(iter=1000, convergence_mode="fast", seed=1)
        peer.build()
        peer.run()
        peer_seconds = time.process_time() - start
        theirs = peer.model.calculateELBO()["total"]
    angles = subspace_angles(method.embedding_, peer.model.nodes["Z"].getExpectation())
    check = (
        f"ELBO {method.findings_.summary['fit']['elbo']:,.0f}, theirs {theirs:,.0f}; "
        f"least of {len(angles)} canonical correlations {np.cos(angles.max()):.3f}"
    )
    return Row("`mofa`", name, seconds, "mofapy2", peer_seconds, target=10, check=check)
