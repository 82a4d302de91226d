"""What an estimator is given, as a cohort. Bare matrices have only positions to go by."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort, as_cohort
from omistrat.cohort.container import name_views
from omistrat.errors import InputError


def training_cohort(data: Any) -> Cohort:
    """A cohort, named views, or one matrix, which must keep every row."""
    data = name_views(_as_array(data))
    cohort = as_cohort(data)
    if not isinstance(data, Cohort | Mapping):
        _check_rows(data, cohort)
    return cohort


def new_cohort(data: Any, widths: Mapping[str, int]) -> Cohort:
    """The same for new patients, given the number of features that each view had in training."""
    data = name_views(_as_array(data))
    if isinstance(data, Cohort) or hasattr(data, "mod"):
        return as_cohort(data)
    if isinstance(data, Mapping):
        views = data
    elif len(widths) == 1:
        views = dict.fromkeys(widths, data)
    else:
        raise InputError(
            f"The method was fitted on {len(widths)} views, so say which one this matrix is, as "
            f"in {{{next(iter(widths))!r}: matrix}}."
        )
    cohort = Cohort(views)
    for name, values in views.items():
        width = np.shape(values)[1]
        if not isinstance(values, pd.DataFrame) and width != widths.get(name, width):
            raise InputError(
                f"{name}: the method was fitted on {widths[name]:,} features, and this array has "
                f"{width:,}. Give the same columns, or use DataFrames, which are matched by name."
            )
    if views is not data:
        _check_rows(data, cohort)
    return cohort


def _as_array(data: Any) -> Any:
    """Whatever NumPy can read and has no names to lose, as an array of real numbers."""
    if hasattr(data, "__array__") and not hasattr(data, "shape"):
        data = np.asarray(data)
    if isinstance(data, np.ndarray) and np.iscomplexobj(data):
        raise InputError("Complex data not supported: a view holds real numbers.")
    return data


def _check_rows(matrix: Any, cohort: Cohort) -> None:
    if lost := np.shape(matrix)[0] - len(cohort):
        raise InputError(
            f"{lost:,} of the matrix's rows hold no value, so the results would not line up with "
            "its rows. Remove them first."
        )
