"""How often `auto` finds the right number of planted subtypes.

``python -m benchmarks.quality.auto_simulated``
"""

from collections.abc import Iterator

import numpy as np

from benchmarks.quality.auto import Record, agreement, print_table
from omistrat import get_method
from omistrat.datasets.gradients import simulate_gradients

# The strength of the gradients, and the size of each subtype over that of the one before.
PLANTED = {
    "equal sizes, weak gradients": (0.25, 1.0),
    "falling sizes, weak gradients": (0.25, 0.7),
    "equal sizes, strong gradients": (0.6, 1.0),
    "falling sizes, strong gradients": (0.6, 0.7),
}


def planted() -> Iterator[Record]:
    """Two to six subtypes among 100 to 250 patients, five cohorts of each."""
    rng = np.random.default_rng(2)
    for name, (strength, ratio) in PLANTED.items():
        right, scores = [], []
        for k in np.repeat(np.arange(2, 7), 5):
            cohort = simulate_gradients(
                rng.integers(100, 251),
                strength=strength,
                proportions=ratio ** np.arange(k),
                seed=rng.integers(2**31),
            )
            fit = get_method("auto").fit(cohort)
            right.append(fit.n_clusters_ == k)
            scores.append(agreement(fit.subtypes_, cohort))
        yield {"planted": name, "right k": np.mean(right), "ARI": np.mean(scores)}


if __name__ == "__main__":
    print_table(planted())
