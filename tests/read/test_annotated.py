import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from omistrat import Cohort, InputError, analyse, get_method, read_cohort
from omistrat.cohort.blocks import is_sparse
from omistrat.read import to_anndata, to_mudata

anndata = pytest.importorskip("anndata")
pytest.importorskip("mudata")


def test_a_mudata_file_reads_back_equal(planted, tmp_path):
    name = next(iter(planted.views))
    cohort = planted.with_view(name, planted.views[name].iloc[10:])
    to_mudata(cohort).write(tmp_path / "study.h5mu")
    found = read_cohort(tmp_path / "study.h5mu")
    for name, frame in cohort.views.items():
        pd.testing.assert_frame_equal(found.views[name], frame, check_exact=True)
    pd.testing.assert_frame_equal(found.clinical, cohort.clinical, check_dtype=False)
    assert found.kinds == cohort.kinds


def test_subtypes_come_out_in_obs(planted, tmp_path):
    name = next(iter(planted.views))
    result = analyse(to_anndata(planted, view=name), method="kmeans", k=3, quick=True)
    result.to_anndata().write_h5ad(tmp_path / "x.h5ad")
    for obs in (anndata.read_h5ad(tmp_path / "x.h5ad").obs, result.to_mudata().obs):
        assert obs["omistrat_subtype"].astype(int).to_dict() == result.subtypes["subtype"].to_dict()
        assert obs["subtype"].tolist() == planted.clinical["subtype"].tolist()
    with pytest.raises(InputError, match="to_mudata"):
        to_anndata(planted)


@pytest.mark.parametrize("container", [np.array, scipy.sparse.csr_matrix, scipy.sparse.csc_matrix])
def test_an_object_is_read_and_never_changed(container, warned):
    values = np.array([[0, 1.1, 2], [3, 0, 5], [6, 7, 0]])
    obs, var = pd.DataFrame(index=["c", "b", "a"]), pd.DataFrame(index=["TP53", "MYC", "AR"])
    data = anndata.AnnData(container(values), obs, var, layers={"counts": container(values * 10)})
    cohort = read_cohort(data)
    frame = cohort.views["data"]
    assert is_sparse(frame) == (container is not np.array)
    np.testing.assert_array_equal(frame.to_numpy(), values[::-1])
    np.testing.assert_array_equal(data.to_df(), values)
    np.testing.assert_array_equal(to_anndata(cohort).to_df(), values[::-1])
    assert "measure=" in warned(cohort)
    assert read_cohort(data, measure="counts").views["data"].loc["a", "TP53"] == 60
    data.obs_names = ["a", "a", "b"]
    assert read_cohort(data, replicates="mean").views["data"].loc["a", "TP53"] == 1.5


def test_a_damaged_file_is_named(write):
    with pytest.raises(InputError, match=r"x.h5ad is damaged"):
        read_cohort(write("x.h5ad", "not HDF5"))


@pytest.mark.parametrize("form", ["dense", "sparse", "mudata"])
def test_an_estimator_labels_the_rows_of_an_object_in_their_order(planted, form):
    cohort = planted[::-1] if form == "mudata" else planted[::-1].only_views(["mrna"])
    data = to_mudata(cohort) if form == "mudata" else to_anndata(cohort)
    if form == "sparse":
        data.X = scipy.sparse.csr_matrix(data.X)
    method = get_method("kmeans", n_clusters=3).fit(data)
    assert list(method.patients_) == list(data.obs_names)
    assert data.obs.groupby(method.labels_)["subtype"].nunique().tolist() == [1, 1, 1]


def test_a_mudata_is_refused_as_one_view(planted):
    with pytest.raises(InputError, match="read_cohort"):
        Cohort({"all": to_mudata(planted)})
