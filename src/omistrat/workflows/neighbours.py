"""The patients who are most like each patient."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from omistrat.findings import Findings
from omistrat.linalg import principal_components

_NEIGHBOURS = 5
_DIMENSIONS = 10


def nearest_patients(embedding: pd.DataFrame) -> Findings:
    """The table ``nearest_patients``, from the leading dimensions of the integrated views."""
    points, count = embedding.to_numpy(), min(_NEIGHBOURS, len(embedding) - 1)
    if points.shape[1] > _DIMENSIONS:
        points = principal_components(points - points.mean(axis=0), _DIMENSIONS).scores
    found = KDTree(points).query(points, count + 1)[1]
    # Among patients at one point, any may come first.
    itself_last = np.argsort(found == np.arange(len(found))[:, None], axis=1, kind="stable")
    nearest = np.take_along_axis(found, itself_last, axis=1)[:, :count]
    ids = embedding.index.to_numpy()
    columns = {f"nearest_{rank}": ids[each] for rank, each in enumerate(nearest.T, 1)}
    return Findings(tables={"nearest_patients": pd.DataFrame({"patient": ids, **columns})})
