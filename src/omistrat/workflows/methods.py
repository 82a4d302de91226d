"""From a command's settings to a method, and back."""

from collections.abc import Mapping
from typing import Any

from sklearn.base import BaseEstimator, clone

from omistrat.cohort import Cohort
from omistrat.errors import InputError
from omistrat.methods.catalogue import CATALOGUE, get_method
from omistrat.methods.estimator import Method
from omistrat.methods.parameters import by_short_name, set_parameters
from omistrat.prepare.step import CohortStep, Prepare
from omistrat.storage import as_builtin
from omistrat.workflows.fingerprint import fingerprint
from omistrat.workflows.inputs import clinical_columns
from omistrat.workflows.settings.method import PreparationSettings

# In run.toml, it follows the name of a method that the file cannot make again.
_MADE_IN_PYTHON = " (made in Python)"


def as_method(method: str | BaseEstimator) -> Method:
    """A fresh method from a catalogue name, a `Method`, or any scikit-learn clusterer."""
    if isinstance(method, str):
        if method.endswith(_MADE_IN_PYTHON):
            raise InputError(
                f"The method {method.removesuffix(_MADE_IN_PYTHON)!r} was made in Python, and no "
                "option makes it again. Repeat the run there, with both method= and config=."
            )
        return get_method(method)
    if isinstance(method, Method):
        own: Method = clone(method)
        if own.name in CATALOGUE and _as_parameters(own) is None:
            own.name = f"custom-{own.name}"
        return own
    from omistrat.partition.external import SklearnClusterer

    partition = SklearnClusterer(clone(method))
    k = getattr(method, "n_clusters", None)
    return Method(partition=partition, n_clusters=k, name=type(method).__name__)


def own_method(options: dict[str, Any]) -> tuple[Method | None, dict[str, Any]]:
    """The object that was given as `method`, if any, and options that stand for it in run.toml."""
    given = options.get("method")
    if given is None or isinstance(given, str):
        return None, options
    method = as_method(given)
    parameters = _as_parameters(method)
    if parameters is None:
        return method, options | {"method": method.name + _MADE_IN_PYTHON}
    select = parameters.pop("select", None)
    return method, options | {
        "method": method.name,
        "select": options.get("select") or select,
        "param": parameters | (options.get("param") or {}),
    }


def recorded_name(method: Method) -> str:
    """What run.toml calls a method that has no parameters recorded for it alone."""
    return method.name if _as_parameters(method) == {} else method.name + _MADE_IN_PYTHON


def _as_parameters(method: Method) -> dict[str, Any] | None:
    """The plain values that turn the catalogue's method of that name into this one, if any do."""
    if method.name not in CATALOGUE:
        return None
    listed = get_method(method.name)
    defaults, values = (
        as_builtin(by_short_name(each)) | {"n_landmarks": each.n_landmarks}
        for each in (listed, method)
    )
    changed = {name: value for name, value in values.items() if value != defaults.get(name)}
    try:
        set_parameters(listed, changed)
    except InputError:
        return None
    first, second = (_steps(each) for each in (method, listed))
    return changed if first == second else None


def _steps(method: Method) -> tuple[type, str]:
    return type(method), fingerprint([method.prepare, method.integrate, method.partition])


def configure(
    method: Method,
    settings: PreparationSettings,
    cohort: Cohort,
    parameters: Mapping[str, Any] | None = None,
) -> Method:
    """Apply the settings' preparation and parameters (or `parameters` instead) to `method`."""
    prepare = method.prepare or Prepare()
    prepare.set_params(before=[*_cohort_steps(settings, cohort), *prepare.before])
    if settings.select:
        prepare.set_params(select=settings.select)
    method.set_params(prepare=prepare)
    return set_parameters(method, settings.param if parameters is None else parameters)


def _cohort_steps(settings: PreparationSettings, cohort: Cohort) -> list[CohortStep]:
    steps: list[CohortStep] = []
    if settings.batch:
        from omistrat.prepare.combat import ComBat

        steps.append(ComBat(clinical_columns(cohort, [settings.batch])[0]))
    if settings.remove_purity:
        from omistrat.prepare.purity import RemovePurity

        steps.append(RemovePurity())
    if settings.pathway_scores:
        from omistrat.prepare.pathways import PathwayScores

        sets, network = str(settings.pathway_sets), str(settings.pathway_network)
        steps.append(PathwayScores(settings.pathway_scores, sets, network=network))
    if settings.uses_proteins:
        from omistrat.workflows.proteins import protein_step

        steps.append(protein_step(settings, cohort))
    if settings.clinical_view:
        from omistrat.prepare.clinical import ClinicalView

        steps.append(ClinicalView(clinical_columns(cohort, settings.clinical_view)))
    return steps
