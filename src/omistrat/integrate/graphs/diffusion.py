"""Self-diffusion of a nearest-neighbour graph."""

from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse

from omistrat.linalg import Array

_EXACT_UP_TO = 2500
_RANK_WHEN_LARGE = 100
_BLOCK_LINKS = 20_000
# A link keeps this share of its weight, so that no patient is cut off by a negative estimate.
_KEPT_SHARE = 1e-6


def self_diffuse(directed: scipy.sparse.csr_array, alpha: float) -> Any:
    """The limit of F ← α T F T + (1 − α) T, as a graph.

    P is the symmetric mean of `directed`, with row sums δ. Q is P + diag(δ + 1) with rows scaled
    to sum 1, and T = Q diag(1 / column sums) Q'. Then F = (1 − α) T (I − α T²)⁻¹, and the result
    is δ_i F_ij / (1 − F_ii) without its diagonal, made symmetric.

    Past 2,500 patients, F comes from T's 100 leading eigenpairs and is kept on P's links alone.
    """
    graph = scipy.sparse.csr_array((directed + directed.T) / 2, dtype=float)
    degrees = graph.sum(axis=1)
    diagonal = scipy.sparse.diags_array
    walk = diagonal(1 / (2 * degrees + 1)) @ (graph + diagonal(degrees + 1))
    half = scipy.sparse.csr_array(walk @ diagonal(walk.sum(axis=0) ** -0.5))
    if len(degrees) <= _EXACT_UP_TO:
        return _exact(half, degrees, alpha)
    return _on_links(half, graph, alpha)


def _exact(half: scipy.sparse.csr_array, degrees: Array, alpha: float) -> Array:
    step = half @ half.T.toarray()
    system = np.eye(len(step)) - alpha * (step @ step.T)
    diffused = scipy.linalg.cho_solve(scipy.linalg.cho_factor(system), (1 - alpha) * step)
    shares = _shares(degrees, np.diag(diffused))
    diffused *= np.add.outer(shares, shares)
    np.fill_diagonal(diffused, 0)
    return np.asarray(np.maximum(diffused, 0))


def _on_links(half: Any, graph: scipy.sparse.csr_array, alpha: float) -> scipy.sparse.csr_array:
    from sklearn.utils.extmath import randomized_svd

    # A block method, unlike Lanczos', finds every copy of a disconnected graph's eigenvalue 1.
    vectors, singular, _ = randomized_svd(
        half.astype(np.float32), _RANK_WHEN_LARGE, n_iter=20, random_state=0
    )
    values = singular**2
    factor = np.ascontiguousarray(vectors * np.sqrt((1 - alpha) * values / (1 - alpha * values**2)))
    shares = _shares(graph.sum(axis=1), np.einsum("ij,ij->i", factor, factor))
    linked = graph.tocoo()
    for start in range(0, linked.nnz, _BLOCK_LINKS):
        block = slice(start, start + _BLOCK_LINKS)
        rows, columns = linked.row[block], linked.col[block]
        diffused = np.einsum("ij,ij->i", factor[rows], factor[columns])
        diffused = diffused * (shares[rows] + shares[columns])
        linked.data[block] = np.maximum(diffused, _KEPT_SHARE * linked.data[block])
    return linked.tocsr()


def _shares(degrees: Array, kept_at_home: Array) -> Array:
    return np.asarray(degrees / np.maximum(1 - kept_at_home, 1e-13) / 2)
