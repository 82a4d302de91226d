"""CAMERA: a competitive test of gene sets that allows for the correlation between genes."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse
from scipy.special import stdtr

from omistrat.linalg import Array, unit_rows


@dataclass(frozen=True)
class SetTest:
    """For each set: the t statistic, its two-sided p-value and its genes' mean correlation."""

    t: Array
    p_value: Array
    correlation: Array


def variance_inflation(residuals: Array, membership: scipy.sparse.csr_array) -> Array:
    """1 + (m − 1)·(mean correlation) for each set of m genes, from residuals as genes × samples."""
    sums = membership.astype(residuals.dtype) @ unit_rows(residuals)
    return np.asarray(np.einsum("ij,ij->i", sums, sums, dtype=float) / np.diff(membership.indptr))


def camera_test(
    z: Array,
    membership: scipy.sparse.csr_array,
    inflation: Array,
    df: float,
    *,
    as_limma: bool = False,
) -> SetTest:
    """Compare the genes' standard normal statistics `z` inside each set with those outside.

    It is a two-sample t-test over genes. Sampling gives each z a variance of 1, and in a set's
    mean that part is multiplied by the set's `variance_inflation`, which rests on `df` degrees
    of freedom. The rest of the spread of z is true differences, which are not inflated.

    Parameters
    ----------
    z, membership
        A statistic for each gene, and a 0/1 matrix of sets × genes.
    inflation, df
        From `variance_inflation`, and the degrees of freedom of its residuals.
    as_limma
        Inflate the whole spread, as limma does. The two agree where no gene differs. Where
        thousands do, as between tumours and normal tissue, limma's test may find no set at all.

    References
    ----------
    Wu and Smyth, Nucleic Acids Res. 40, e133 (2012).

    Examples
    --------
    >>> z = np.random.default_rng(0).normal(size=200) + 2 * (np.arange(200) < 20)
    >>> first = scipy.sparse.csr_array([1.0 * (np.arange(200) < 20)])
    >>> [bool(camera_test(z, first, np.array([v]), 30).p_value < 0.01) for v in (1, 20)]
    [True, False]
    """
    genes, inside = len(z), np.diff(membership.indptr)
    outside = genes - inside
    difference = genes / outside * (membership @ z / inside - z.mean())
    pooled = (genes * z.var() - difference**2 * inside * outside / genes) / (genes - 2)
    noise = np.maximum(pooled, 1e-300) if as_limma else 1
    shared = noise * np.maximum(inflation - 1, 0) / inside
    t = difference / np.sqrt(np.maximum(pooled, noise) * (1 / inside + 1 / outside) + shared)
    correlation = (inflation - 1) / np.maximum(inside - 1, 1)
    return SetTest(t, 2 * stdtr(min(df, genes - 2), -np.abs(t)), correlation)


def t_to_z(t: Array, df: Array | float) -> Array:
    """The normal deviates of t statistics, by Hill's series, which holds far into the tails.

    References
    ----------
    Hill, Commun. ACM 13, 617 (1970).
    """
    a = np.maximum(df, 1) - 0.5
    b, y = 48 * a**2, a * np.log1p(t**2 / np.maximum(df, 1))
    correction = (((-0.4 * y - 3.3) * y - 24) * y - 85.5) / (0.8 * y**2 + 100 + b) + y + 3
    return np.asarray(np.sign(t) * np.sqrt(y) * (1 + correction / b))
