"""COPS' kernels and MKKM-MR."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from omistrat import Cohort, get_method
from omistrat.integrate.kernels.build import Kernels
from omistrat.prepare.step import Prepare

PATHWAYS = Path(__file__).parent / "values" / "pathways.tsv"
RAW = {"centre": False, "normalise": False}
CASES = {
    "linear_centred": ("linear", {"normalise": False}),
    "linear_frobenius": ("linear", {"frobenius": True}),
    "rbf": ("rbf", {"gamma": 0.02}),
} | {
    kernel + suffix: (kernel, parameters)
    for kernel in ("linear", "jaccard", "bwk", "pik", "pamogk")
    for suffix, parameters in (("", {}), ("_raw", RAW))
}


@pytest.mark.parametrize("case", CASES)
def test_kernels(r_values, case):
    kernel, parameters = CASES[case]
    source, kind = ("events", "binary") if kernel == "jaccard" else ("a", "continuous")
    views = Prepare(scale="none").fit_transform(Cohort({"x": r_values(source)}, kinds={"x": kind}))
    bank = Kernels(kernel, PATHWAYS, **parameters).bank(views)
    products = [bank.gram(index) @ np.sin(np.arange(1, 61)) for index in range(len(bank))]
    expected = r_values("kernels").filter(regex=rf"^{case}_\d")
    np.testing.assert_allclose(np.transpose(products), expected, rtol=1e-8, atol=1e-9)


@pytest.mark.parametrize("penalty", [0.01, 1, 100])
@pytest.mark.parametrize("suffix", ["", "_refined"])
def test_mkkm_mr(z_scores, r_values, penalty, suffix):
    method = get_method("mkkm-mr", penalty=penalty, start="spectral-qr", refine=bool(suffix))
    fit, expected = method.set_params(n_clusters=3).fit(z_scores), r_values("mkkm").loc[penalty]
    weights = fit.findings_.tables["view_weights"]
    np.testing.assert_allclose(weights["weight"], expected[weights["view"]], rtol=0, atol=1e-8)
    objectives = fit.findings_.summary["fit"]["objectives"]
    assert (objectives[-1], len(objectives)) == pytest.approx(tuple(expected[-2:]), rel=1e-9)
    assert adjusted_rand_score(fit.labels_, r_values("labels")[f"mkkm_{penalty}{suffix}"]) == 1
