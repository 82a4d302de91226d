"""The figure that a subtype paper opens with."""

from collections.abc import Mapping
from typing import cast

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from omistrat.errors import InputError
from omistrat.plot.heatmaps import marker_heatmap
from omistrat.plot.maps import patient_map
from omistrat.plot.sheet import Sheet
from omistrat.plot.survival import kaplan_meier


def overview(
    tables: Mapping[str, pd.DataFrame], *, endpoint: str = "Survival", note: str = ""
) -> Figure:
    """The patient map, any survival curves and the marker heatmap, as lettered panels.

    Parameters
    ----------
    tables
        Those of a result of `analyse`.
    endpoint, note
        The title of the survival axis, and a remark beside the curves, such as their p-value.

    Examples
    --------
    >>> from omistrat import analyse, simulate_cohort
    >>> len(overview(analyse(simulate_cohort(), quick=True).tables).axes)
    3
    """
    if "patient_map" not in tables:
        raise InputError("The overview needs the tables of a result of `analyse`.")
    sheet = Sheet()
    draw_overview(tables, sheet.panel(), endpoint=endpoint, note=note)
    sheet.crop()
    return sheet


def draw_overview(
    tables: Mapping[str, pd.DataFrame], ax: Axes, *, endpoint: str, note: str
) -> None:
    """Draw the map on `ax`, and the other panels beside it on its `Sheet`."""
    sheet = cast(Sheet, ax.figure)
    rows = [[patient_map(tables["patient_map"], ax, titles=("Map axis 1", "Map axis 2"))]]
    if "kaplan_meier" in tables:
        rows[0].append(
            kaplan_meier(tables["kaplan_meier"], sheet.panel(), title=endpoint, note=note)
        )
    if "heatmap" in tables:
        patients = tables["heatmap_patients"]
        rows.append([marker_heatmap(tables["heatmap"], sheet.panel(), patients=patients)])
    sheet.arrange(rows)
