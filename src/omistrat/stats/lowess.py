"""Cleveland's robust locally weighted regression, with the conventions of R's `lowess`.

References
----------
Cleveland, J. Am. Stat. Assoc. 74, 829 (1979).
"""

import numpy as np

from omistrat.linalg import Array

_ANCHOR_SPACING = 0.01


def lowess(x: Array, y: Array, span: float = 0.5, passes: int = 3) -> tuple[Array, Array]:
    """The corners of the smooth curve, which is straight between them: read it by `np.interp`.

    Corners lie at most 1% of the range of x apart wherever the data allow. At each, a line is
    fitted to the nearest `span` of the points; `passes` refits then discount outliers.
    """
    order = np.argsort(x)
    x, y = x[order], y[order]
    anchors = _anchors(x)
    kernel = _tricube_weights(x, anchors, min(len(x), max(2, int(span * len(x) + 1e-7))))
    u, at = x - x.mean(), x[anchors] - x.mean()
    powers = np.column_stack([np.ones(len(x)), u, y, u * u, u * y])
    trust = np.ones(len(x))
    for _ in range(passes + 1):
        total, *sums = (kernel @ (powers * trust[:, None])).T
        mean_u, mean_y, mean_uu, mean_uy = sums / np.where(total > 0, total, 1)
        spread = mean_uu - mean_u**2
        sloped = spread > (0.001 * (x[-1] - x[0])) ** 2
        slope = np.divide(mean_uy - mean_u * mean_y, spread, out=np.zeros(len(at)), where=sloped)
        curve = np.where(total > 0, mean_y + slope * (at - mean_u), y[anchors])
        errors = np.abs(y - np.interp(x, x[anchors], curve))
        scale = 6 * np.median(errors)
        if scale <= 1e-7 * errors.mean():
            break
        trust = _taper(errors / scale, 2)
    return x[anchors], curve


def _anchors(x: Array) -> Array:
    spacing = _ANCHOR_SPACING * (x[-1] - x[0])
    anchors = [0]
    while x[anchors[-1]] < x[-1]:
        here = x[anchors[-1]]
        next_value, beyond = np.searchsorted(x, [here, here + spacing], side="right")
        anchors.append(max(next_value, beyond - 1))
    return np.array(anchors)


def _tricube_weights(x: Array, anchors: Array, neighbours: int) -> Array:
    weights = np.zeros((len(anchors), len(x)))
    starts = np.searchsorted(x[:-neighbours] + x[neighbours:], 2 * x[anchors])
    for row, start, centre in zip(weights, starts, x[anchors], strict=True):
        window = slice(start, start + neighbours)
        distances = np.abs(x[window] - centre)
        if radius := max(distances[0], distances[-1]):
            row[window] = _taper(distances / radius, 3)
        else:
            row[x == centre] = 1
    return weights


def _taper(ratios: Array, power: int) -> Array:
    """(1 − r^power)^power for a power of 2 or 3, snapped to 1 and 0 at the two ends."""
    inner = 1 - ratios * ratios * (ratios if power == 3 else 1)
    weights = inner * inner * (inner if power == 3 else 1)
    weights[ratios <= 0.001] = 1
    weights[ratios > 0.999] = 0
    return np.asarray(weights)
