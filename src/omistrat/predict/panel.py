"""The few features that together tell the subtypes apart best."""

from collections.abc import Mapping

import numpy as np
from scipy.special import ndtr

from omistrat.predict.discriminant import Discriminant

# A view's name and one of its features.
Feature = tuple[str, str]


def choose_panel(model: Discriminant, size: int, coverage: Mapping[str, float]) -> list[Feature]:
    """Features in order of choice: each lowers most the error that is left by those before it.

    Two subtypes that lie a Mahalanobis distance D apart are confused with probability Φ(−D/2).
    A feature adds to D² only what the chosen ones do not predict of it, so that a near copy adds
    little. `coverage` is the share of the patients that have each view, and discounts its features.
    """
    features = [(view.name, str(feature)) for view in model.views for feature in view.features]
    root = np.linalg.cholesky(model.covariance)
    within = np.vstack([view.loadings @ root[model.columns[view.name]] for view in model.views])
    variances = (within**2).sum(axis=1) + np.concatenate([view.noise for view in model.views])
    shares = np.array([coverage[view] for view, _ in features])
    centroids = np.vstack([model.centroids(view) for view in model.views])
    first, second = np.triu_indices(len(model.sizes), 1)
    weights = np.sqrt(model.sizes[first] * model.sizes[second])
    differences = centroids[:, first] - centroids[:, second]

    chosen: list[int] = []
    distances, factor_covariance = np.zeros(len(weights)), np.eye(within.shape[1])
    for _ in range(min(size, len(features))):
        added = differences**2 * (shares / variances)[:, None]
        errors = ndtr(-np.sqrt(distances + added) / 2) @ weights
        errors[chosen] = np.inf
        best = int(errors.argmin())
        chosen.append(best)
        distances += added[best]
        # Condition every feature on the chosen one.
        direction = factor_covariance @ within[best] / np.sqrt(variances[best])
        covariances = within @ direction
        differences -= np.outer(covariances, differences[best] / np.sqrt(variances[best]))
        variances -= covariances**2
        factor_covariance -= np.outer(direction, direction)
    return [features[position] for position in chosen]
