"""Which view sets each subtype apart."""

import pandas as pd
from matplotlib.axes import Axes

from omistrat.plot.canvas import require
from omistrat.plot.cells import labelled_cells
from omistrat.subtypes import ordered_subtypes, subtype_name


def separating_views(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """How accurately each view tells each subtype from its nearest, from `separating_views`.

    Examples
    --------
    >>> table = pd.DataFrame({"subtype": [1, 2], "view": "mrna", "accuracy": [0.9, 0.7]})
    >>> ax = separating_views(table)
    """
    require(table, "subtype", "view", "accuracy")
    shares = 100 * table.pivot(index="subtype", columns="view", values="accuracy")
    shares = shares.loc[ordered_subtypes(shares.index)].rename(index=subtype_name)
    texts = shares.map(lambda share: "" if pd.isna(share) else f"{share:.0f}%")
    return labelled_cells(ax, shares, "Accuracy (%)", (50, 100), texts=texts)
