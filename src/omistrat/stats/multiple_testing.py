"""Adjustment of p-values for the number of tests."""

import numpy as np
from numpy.typing import ArrayLike

from omistrat.linalg import Array


def benjamini_hochberg(p_values: ArrayLike) -> Array:
    """Adjusted p-values that control the false discovery rate, in the shape given.

    NaN stays NaN and is no test.

    References
    ----------
    Benjamini and Hochberg, J. R. Stat. Soc. B 57, 289 (1995).
    """
    from scipy.stats import false_discovery_control  # Slow to import, and not every command tests.

    adjusted = np.array(p_values, dtype=float)
    tested = ~np.isnan(adjusted)
    # A sum of probabilities can pass 1 by a rounding error, which SciPy would refuse.
    adjusted[tested] = false_discovery_control(adjusted[tested].clip(0, 1))
    return adjusted
