"""Sparse components of several views, found one at a time: consensus PCA and multiple CCA."""

from collections.abc import Iterator, Sequence
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from omistrat.errors import InputError, check_at_least
from omistrat.integrate.base import Embedding, Representation
from omistrat.integrate.factors.base import Axes, FactorsByK, check_factors
from omistrat.integrate.factors.pca import Chain, Rotation
from omistrat.integrate.factors.tables import regression_findings
from omistrat.integrate.stack import Stack
from omistrat.integrate.summary import fit_findings
from omistrat.linalg import Array, principal_components, unit_rows
from omistrat.prepare.views import Views

_TOLERANCE = 1e-4
_SPARE_COMPONENTS = 5
_ROUNDING = 1e-6


class _Component(NamedTuple):
    """`axis` weighs the centred features to give the scores; `loadings` are the sparse ones."""

    axis: Array
    loadings: Array
    converged: bool


class _OneAtATime(FactorsByK):
    """A component does not depend on the later ones, so one fit serves every k."""

    max_iter: int

    def represent_each(
        self, views: Views, ks: Sequence[int], seed: int
    ) -> dict[int, Representation]:
        check_at_least(1, max_iter=self.max_iter)
        if self.n_factors is not None:
            check_factors(self.n_factors, views)
        stacked = Stack(rotate=False).represent(views, seed)
        ends = np.cumsum([len(view.features) for view in views.values()])[:-1]
        found = self._components(np.split(stacked.values, ends, axis=1))
        axes, loadings, settled = zip(*islice(found, self.n_factors or max(ks)), strict=True)

        def embed(size: int) -> Embedding:
            project = Rotation(np.zeros(len(axes[0])), np.column_stack(axes[:size]))
            factors = project(stacked.values)
            by_view = dict(zip(views, np.hsplit(np.array(loadings[:size]), ends), strict=True))
            fit = fit_findings({"converged": all(settled[:size])})
            findings = regression_findings(views, factors, by_view) | fit
            return Embedding(factors, Chain(stacked.place, project), findings)

        embeddings = {size: embed(size) for size in {self.n_factors or k for k in ks}}
        return {k: embeddings[self.n_factors or k] for k in ks}

    def _components(self, blocks: list[Array]) -> Iterator[_Component]:
        raise NotImplementedError


class ConsensusPca(_OneAtATime):
    """Consensus principal components, with a soft threshold on each view's loadings (moCluster).

    Each view is divided by its largest singular value. A component is a weighted sum of one score
    from each view, and is removed from every view before the next is found.

    Parameters
    ----------
    n_factors
        The number of components. By default k.
    keep
        The share of each view's features that load on a component. 1 keeps all.
    max_iter
        The most iterations of one component.

    References
    ----------
    Meng et al., J. Proteome Res. 15, 755-765 (2016).

    Examples
    --------
    >>> from omistrat import Method, simulate_cohort
    >>> Method(integrate=ConsensusPca(), n_clusters=3).fit(simulate_cohort()).embedding_.shape
    (120, 3)
    """

    def __init__(
        self, n_factors: int | None = None, keep: float = 1.0, max_iter: int = 1000
    ) -> None:
        self.n_factors = n_factors
        self.keep = keep
        self.max_iter = max_iter

    def _components(self, blocks: list[Array]) -> Iterator[_Component]:
        if not 0 < self.keep <= 1:
            raise InputError(f"keep must be above 0 and at most 1, not {self.keep!r}.")
        norms = [np.linalg.norm(principal_components(block, 1).scores) for block in blocks]
        blocks = [block / norm for block, norm in zip(blocks, norms, strict=True)]
        widths, joined = [block.shape[1] for block in blocks], np.hstack(blocks)
        # The scores so far, of length 1, and the weights that give them from `joined`.
        scores, weights = np.empty((len(joined), 0)), np.empty((joined.shape[1], 0))
        starts = Axes(joined)
        for number in count(1):
            left = _without(scores, starts.leading(number + _SPARE_COMPONENTS).scores)
            if np.abs(left).max() < _ROUNDING:
                return
            start = unit_rows(principal_components(left, 1).scores[:, 0])
            combined, loadings, converged = self._settle(blocks, scores, start)
            whole = joined @ combined
            axis, score = combined - weights @ (scores.T @ whole), _without(scores, whole)
            yield _Component(axis / np.repeat(norms, widths), loadings, converged)
            length = np.linalg.norm(score)
            scores, weights = np.c_[scores, score / length], np.c_[weights, axis / length]

    def _settle(self, blocks: list[Array], earlier: Array, score: Array) -> _Component:
        """The next component of the views, once the `earlier` scores are taken out of them."""
        for _ in range(self.max_iter):
            loadings = [_largest(unit_rows(score @ block), self.keep) for block in blocks]
            own = np.column_stack([b @ p for b, p in zip(blocks, loadings, strict=True)])
            shares = unit_rows(score @ own)
            before, score = score, unit_rows(_without(earlier, own @ shares))
            if converged := bool(np.linalg.norm(score - before) < _TOLERANCE):
                break
        weighted = [share * each for share, each in zip(shares, loadings, strict=True)]
        return _Component(np.concatenate(weighted), np.concatenate(loadings), converged)


class SparseMcca(_OneAtATime):
    """Sparse multiple canonical correlation: weights that maximise Σ w_u'X_u'X_v w_v over pairs.

    Each w has length 1 and a bounded sum of absolute values. A patient's factor is the sum of their
    variates X_v w_v. A single view is paired with itself, which gives sparse principal components.

    Parameters
    ----------
    n_factors
        The number of components. By default k.
    bound
        The most that a view's absolute weights sum to; at least 1. About 1.5 times its square of
        features get a weight, and the root of a view's number of features keeps all.
    max_iter
        The most iterations of one component.

    References
    ----------
    Witten and Tibshirani, Stat. Appl. Genet. Mol. Biol. 8, 28 (2009).

    Examples
    --------
    >>> from omistrat import Method, simulate_cohort
    >>> Method(integrate=SparseMcca(), n_clusters=3).fit(simulate_cohort()).embedding_.shape
    (120, 3)
    """

    def __init__(self, n_factors: int | None = None, bound: float = 4, max_iter: int = 100) -> None:
        self.n_factors = n_factors
        self.bound = bound
        self.max_iter = max_iter

    def _components(self, blocks: list[Array]) -> Iterator[_Component]:
        if not self.bound >= 1:
            raise InputError(f"bound must be at least 1, not {self.bound!r}.")
        starts = [Axes(block) for block in blocks]
        pairs = 1 - np.eye(len(blocks)) if len(blocks) > 1 else np.ones((1, 1))
        earlier = [np.empty((0, block.shape[1])) for block in blocks]
        # Component × view × view: the covariance that each earlier component has taken.
        taken = np.empty((0, *pairs.shape))
        for number in count(1):
            weights = [axes.leading(number).loadings[:, -1] for axes in starts]
            variates = np.array([b @ w for b, w in zip(blocks, weights, strict=True)])
            overlaps = np.array([e @ w for e, w in zip(earlier, weights, strict=True)])
            for _ in range(self.max_iter):
                before = variates.copy()
                for v, block in enumerate(blocks):
                    gradient = pairs[v] @ variates @ block
                    gradient -= (taken[:, v] * overlaps.T).sum(axis=1) @ earlier[v]
                    weights[v] = _bounded(gradient, self.bound)
                    variates[v], overlaps[v] = block @ weights[v], earlier[v] @ weights[v]
                moved = np.sum((variates - before) ** 2)
                if converged := bool(moved <= _TOLERANCE * np.sum(before**2)):
                    break
            yield _Component(np.concatenate(weights), np.concatenate(weights), converged)
            earlier = [np.vstack([e, w]) for e, w in zip(earlier, weights, strict=True)]
            taken = np.concatenate([taken, [pairs * (variates @ variates.T)]])


def _without(directions: Array, values: Array) -> Array:
    """`values` less their part along orthonormal `directions`."""
    return np.asarray(values - directions @ (directions.T @ values))


def _soft(values: Array, threshold: float) -> Array:
    shrunk: Array = values - np.clip(values, -threshold, threshold)
    return shrunk


def _largest(values: Array, share: float) -> Array:
    """The soft threshold that leaves this share of the values, and any that tie with the last."""
    sizes, dropped = np.abs(values), len(values) - max(1, round(share * len(values)))
    last = np.partition(sizes, dropped)[dropped]
    return _soft(values, sizes.max(where=sizes < last * (1 - _ROUNDING), initial=0))


def _bounded(values: Array, bound: float) -> Array:
    """The soft threshold of length 1 whose absolute values sum to at most `bound`."""
    sizes = np.append(np.sort(np.abs(values))[::-1], 0)
    counts, sums, squares = np.arange(1, len(sizes)), sizes.cumsum()[:-1], (sizes**2).cumsum()[:-1]
    # With the threshold at the next size, a count of values is left; find the first to overshoot.
    totals = sums - counts * sizes[1:]
    over = (totals**2 > bound**2 * (squares - sizes[1:] * (sums + totals))) & (counts > bound**2)
    over &= totals > _ROUNDING * sums
    if not over.any():
        return unit_rows(values)
    n = counts[first := over.argmax()]
    mean = sums[first] / n
    spread = np.sqrt(max(squares[first] / n - mean**2, 0))
    # Where the largest values tie, no threshold meets the bound, and they share the weight.
    if spread < _ROUNDING * mean:
        return unit_rows(_soft(values, sizes[n]))
    return unit_rows(_soft(values, mean - bound * spread / np.sqrt(n - bound**2)))
