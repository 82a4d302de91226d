"""Fitting one view of a classifier."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from omistrat.cohort import Kind
from omistrat.linalg import Array, fix_signs
from omistrat.predict.view_model import LARGEST_Z, ViewModel, as_stored, transformed
from omistrat.prepare.transform import ValueTransform

# A feature or a factor that one patient all but makes would publish that patient's values.
_LARGEST_SHARE_OF_ONE_PATIENT = 0.6
_FACTORS = 25
_LEAST_NOISE = 0.15
_WEAKEST_FACTOR = 0.5
_SPARE_DIRECTIONS = 10
_POWER_ITERATIONS = 3


@dataclass(frozen=True)
class Standardised:
    """Clipped z-scores of the features, at positions `kept`, that vary in several patients."""

    z: Array
    kept: Array
    typical: Array
    centre: Array
    scale: Array


def fit_view(
    name: str, kind: Kind, features: pd.Index, raw: Array, members: Array, rng: np.random.Generator
) -> tuple[ViewModel, Array]:
    """The model of some patients' values, which are overwritten, and those patients' factors.

    `members` is patients × subtypes, and a subtype may have none of them.
    """
    standard = standardise(raw, kind)
    sizes = members.sum(axis=0)
    present = members[:, sizes > 0]
    n_subtypes = present.shape[1]
    factors, loadings = _factorise(standard.z, n_subtypes, max(_FACTORS, 2 * n_subtypes), rng)
    own = _own_markers(standard.z, factors, present)
    marked = own.any(axis=0)
    explained = (loadings**2).sum(axis=1) + own**2 @ present.mean(axis=0)
    noise = np.maximum(1 - explained, _LEAST_NOISE)
    factors = np.hstack([factors, present[:, marked]])
    model = ViewModel(
        name,
        kind,
        features[standard.kept],
        standard.typical,
        standard.centre,
        standard.scale,
        as_stored(noise),
        as_stored(np.hstack([loadings, own[:, marked]])),
        as_stored(members.T @ factors / (sizes[:, None] + 0.5)),
    )
    return model, factors


def standardise(raw: Array, kind: Kind) -> Standardised:
    """Transform and z-score values as measured. `raw` is overwritten."""
    typical = np.zeros(raw.shape[1])
    if (levels := ValueTransform.learn(pd.DataFrame(raw, copy=False), kind).typical) is not None:
        typical[levels.index] = levels
    values = transformed(raw, kind, typical)
    centre = _column_means(values)
    missing = np.isnan(raw)
    deviations = values.astype(float, copy=False)
    deviations -= centre
    np.copyto(deviations, 0, where=missing)
    total = np.einsum("ij,ij->j", deviations, deviations)
    furthest = np.maximum(deviations.max(axis=0), -deviations.min(axis=0))
    measured = np.maximum(len(raw) - missing.sum(axis=0), 2)
    # In a handful of patients, one of them holds most of the variance by chance alone.
    allowed = np.maximum(_LARGEST_SHARE_OF_ONE_PATIENT, 0.999 - measured / 100) * (1 - 1 / measured)
    kept = np.flatnonzero((furthest**2 < allowed * total) & (furthest > 1e-6 * np.abs(centre)))
    scale = np.sqrt(total / (measured - 1))
    deviations /= np.where(scale > 0, scale, 1)
    z = np.clip(deviations, -LARGEST_Z, LARGEST_Z, out=deviations).astype(np.float32)
    if len(kept) < len(scale):
        z = z[:, kept]
    typical, centre, scale = (as_stored(each[kept]) for each in (typical, centre, scale))
    return Standardised(z, kept, typical, centre, scale)


def _own_markers(z: Array, factors: Array, members: Array) -> Array:
    """Features × subtypes: what the factors miss of each subtype's means, such as one amplicon.

    A difference counts only by what it exceeds the largest that chance gives among so many.
    """
    n_rows = len(z)
    sums = (np.hstack([factors, members]).T.astype(np.float32) @ z).astype(float)
    slopes, sizes = sums[: factors.shape[1]] / max(n_rows - 1, 1), members.sum(axis=0)
    missed = (sums[factors.shape[1] :] - members.T @ factors @ slopes).T / sizes
    left = np.maximum(1 - (slopes**2).sum(axis=0), _LEAST_NOISE)
    chance = np.sqrt(2 * np.log(max(missed.size, 2)) * left[:, None] / sizes)
    return np.asarray(np.sign(missed) * np.maximum(np.abs(missed) - chance, 0))


def _column_means(values: Array) -> Array:
    measured = ~np.isnan(values)
    if measured.all():
        return np.asarray(values.mean(axis=0))
    return np.asarray(values.sum(axis=0, where=measured) / np.maximum(measured.sum(axis=0), 1))


def _factorise(z: Array, least: int, most: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Principal components, with loadings shrunk to what a new patient shows along them."""
    n_rows, n_features = z.shape
    count = min(most, n_features, max(least, n_rows // 3), n_rows - 1)
    if count < 1:
        return np.zeros((n_rows, 0)), np.zeros((n_features, 0))
    basis = z @ rng.standard_normal((n_features, count + _SPARE_DIRECTIONS), dtype=np.float32)
    for _ in range(_POWER_ITERATIONS):
        basis = z @ (z.T @ np.linalg.qr(basis)[0])
    basis = np.linalg.qr(basis)[0]
    projected = (z.T @ basis).astype(float)
    squares, rotation = np.linalg.eigh(projected.T @ projected)
    squares, rotation = squares[::-1][:count], rotation[:, ::-1][:, :count]
    patients = fix_signs(basis @ rotation)

    variances = np.maximum(squares, 1e-12) / (n_rows - 1)
    signal = _new_patient_variances(variances, n_rows, n_features)
    signal[:least] = np.maximum(signal[:least], _WEAKEST_FACTOR)
    shared = (patients**2).max(axis=0) < _LARGEST_SHARE_OF_ONE_PATIENT
    kept = (signal > 0) & shared & (variances > 1e-6)
    axes = (z.T @ patients[:, kept].astype(np.float32)) / np.sqrt(squares[kept])
    return patients[:, kept] * np.sqrt(n_rows - 1), axes * np.sqrt(signal[kept])


def _new_patient_variances(variances: Array, n_rows: int, n_features: int) -> Array:
    """The signal that a new patient has along each sample component; 0 for a component of noise.

    In units of the noise, with γ = features / patients, a spike θ gives the sample eigenvalue
    (1 + θ)(1 + γ/θ), and its axis has cos² = (1 − γ/θ²) / (1 + γ/θ) with the true one
    (Paul, Statistica Sinica 17:1617, 2007). A new patient shows θ·cos².
    """
    ratio = n_features / (n_rows - 1)
    edge = (1 + np.sqrt(ratio)) ** 2
    noise = 1.0
    for _ in range(5):
        strong = variances > noise * edge
        left = max(n_features - strong.sum(), 1) * (1 - strong.sum() / n_rows)
        noise = float(np.clip((n_features - variances[strong].sum()) / left, _LEAST_NOISE, 1))
    excess = np.maximum(variances / noise, edge) - 1 - ratio
    spike = (excess + np.sqrt(np.maximum(excess**2 - 4 * ratio, 0))) / 2
    signal = noise * (spike**2 - ratio) / (spike + ratio)
    return np.where(variances > noise * edge, signal, 0)
