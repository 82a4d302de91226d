import numpy as np
import pytest

from omistrat import Cohort, InputError, simulate_cohort
from omistrat.prepare.cox import CoxScreen, survival_table
from omistrat.prepare.step import Prepare
from omistrat.stats.cox_screen import univariate_cox


def test_score_selection_is_close_to_cox_models(planted):
    views = Prepare("none").fit_transform(planted)
    p_values = univariate_cox(*survival_table(planted).to_numpy().T, views["mrna"].values).score_p
    kept = views["mrna"].features.isin(Prepare("cox").fit_transform(planted)["mrna"].features)
    assert kept[p_values < 0.02].all()
    assert not kept[p_values > 0.12].any()
    assert kept[:40].sum() > 20


@pytest.mark.parametrize("test", ["score", "wald"])
def test_permuting_in_the_screen_is_permuting_the_table(test):
    cohort = simulate_cohort(60, lacking=0.3, n_features=50)
    outcome = survival_table(cohort)
    outcome.iloc[::7] = np.nan
    view = Prepare("none").fit_transform(cohort)["mirna"]
    followed = outcome["time"].notna()
    order = np.random.default_rng(0).permutation(followed.sum())
    permuted = outcome.copy()
    permuted[followed] = outcome[followed].to_numpy()[order]
    expected, _ = CoxScreen(view, permuted, test, 0.3).select()
    assert (CoxScreen(view, outcome, test, 0.3).select(order[None])[0] == expected).all()


def test_a_view_where_nothing_passes_keeps_its_strongest(planted):
    prepare = Prepare("cox", cox_alpha=1e-30)
    views = prepare.fit_transform(planted)
    assert [len(view.features) for view in views.values()] == [2, 2, 2]
    assert all(name < "mrna_00040" for name in views["mrna"].features)
    assert "only 0 passed" in repr(prepare.ledger_)


def test_a_view_of_patients_without_follow_up_is_kept(planted):
    clinical = planted.clinical.copy()
    clinical.loc[planted.patients[:20], "os_time"] = np.nan
    views = planted.views | {"mirna": planted.views["mirna"][:20]}
    assert len(Prepare("cox").fit_transform(Cohort(views, clinical))["mirna"].features) == 2


def test_selection_needs_deaths(planted):
    with pytest.raises(InputError, match="`time=`"):
        Prepare("cox").fit_transform(Cohort(planted.views))
    with pytest.raises(InputError, match="deaths"):
        Prepare("cox").fit_transform(planted.with_clinical(planted.clinical.assign(os_event=0)))
