import numpy as np
import pandas as pd

from omistrat import Cohort
from omistrat.evaluate.separating import separating_views
from omistrat.prepare import Prepare


def one_subtype_in_each_view():
    rng, truth = np.random.default_rng(0), pd.Series(list("ABC") * 20).rename(index=str)
    views = {}
    for name, own in (("methylation", "A"), ("mrna", "B")):
        values = rng.standard_normal((60, 100))
        values[truth == own, :20] += rng.choice([-2, 2], 20)
        views[name] = pd.DataFrame(values, truth.index)
    return views, truth


def test_each_subtype_is_credited_to_its_own_view():
    views, truth = one_subtype_in_each_view()
    table = separating_views(Prepare().fit_transform(Cohort(views).canonical()), truth)
    apart = table[table["sets_apart"]]
    assert apart[["subtype", "view"]].to_numpy().tolist() == [["A", "methylation"], ["B", "mrna"]]
    nearest = table.set_index(["subtype", "view"])["nearest"]
    assert (nearest["C", "methylation"], nearest["C", "mrna"]) == ("B", "A")


def test_a_subtype_that_lacks_a_view_has_no_row_for_it():
    views, truth = one_subtype_in_each_view()
    views["mrna"] = views["mrna"][truth != "A"]
    table = separating_views(Prepare().fit_transform(Cohort(views).canonical()), truth)
    assert table["view"][table["subtype"] == "A"].tolist() == ["methylation"]
