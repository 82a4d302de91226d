"""What an editor, a type checker and a notebook see."""

import inspect
import sys
from types import SimpleNamespace

import pydantic
import pytest

import omistrat
from omistrat import InputError, OmistratWarning
from omistrat.findings import Findings
from omistrat.flags import with_flags
from omistrat.progress import stage


@pytest.mark.parametrize("name", ["read_cohort", "analyse", "compare", "assign", "outcome", "diff"])
def test_each_option_is_a_keyword_of_the_signature(name):
    parameters = inspect.signature(getattr(omistrat, name)).parameters
    assert parameters["endpoint"].kind is inspect.Parameter.KEYWORD_ONLY
    assert not [each for each in parameters.values() if each.kind is each.VAR_KEYWORD]


def test_settings_cannot_be_changed(planted):
    with pytest.raises(pydantic.ValidationError, match="frozen"):
        omistrat.diff(planted, by="sex", quick=True).settings.seed = 1


def test_errors_name_keywords_and_point_between_the_two_vocabularies(planted):
    with pytest.raises(InputError, match="`folds=` cannot be 1") as refusal:
        omistrat.analyse(planted, folds=1)
    assert with_flags(str(refusal.value)).startswith("--folds cannot be 1")
    with pytest.raises(InputError, match="called `k=`"):
        omistrat.analyse(planted, n_clusters=3)
    with pytest.raises(InputError, match="n_clusters"):
        omistrat.get_method("snf", k=3)


def test_a_warning_comes_from_the_users_own_line(planted_folder):
    with pytest.warns(OmistratWarning, match="nothing") as caught:
        omistrat.read_cohort(planted_folder, ignore="nothing")
    assert caught[0].filename == __file__


def test_two_steps_cannot_overwrite_each_other_unnoticed():
    first, second = (Findings({"survival": {"p_value": p_value}}) for p_value in (0.1, 0.2))
    with pytest.raises(ValueError, match=r"survival\.p_value"):
        first | second
    assert first.revised(second).summary == second.summary


def test_a_notebook_shows_a_bar_while_a_stage_runs(monkeypatch):
    shown = []
    show = lambda content, raw: shown.append(content["text/html"])  # noqa: E731
    display = SimpleNamespace(DisplayHandle=lambda: SimpleNamespace(display=show, update=show))
    monkeypatch.setitem(sys.modules, "ipykernel", object())
    monkeypatch.setitem(sys.modules, "IPython.display", display)
    with stage("<Refitting>", 10):
        assert shown == ['<progress value="0" max="10"></progress> &lt;Refitting&gt;']
    assert shown[-1] == ""
