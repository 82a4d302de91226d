"""The linear model of a comparison: its groups, its covariates, and whose each sample is."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from omistrat.errors import InputError, examples, keyword, unknown_name
from omistrat.limits import MIN_SUBTYPE_SIZE
from omistrat.linalg import Array
from omistrat.stats.design import baseline_level, level_codes
from omistrat.stats.linear_models import Design

REST = "rest"
_FEW_GROUPS, _MOST_GROUPS = 10, 50

# Each sample stands alone, is compared within its patient, or shares its patient's random effect.
PatientModel = Literal["independent", "paired", "mixed"]


class UntestableError(InputError):
    """A view has too few samples or features for the comparison."""


def group_labels(column: pd.Series) -> pd.Series:
    """The labels as text, in an ordered category. Refused unless they make a few groups."""
    codes, levels = level_codes(column)
    if not 2 <= len(levels) <= min(_MOST_GROUPS, (codes >= 0).sum() - 1):
        raise InputError(
            f"{column.name or 'The grouping'} has {len(levels):,} different values "
            f"({examples(levels)}) in {(codes >= 0).sum():,} samples. A comparison needs from 2 to "
            f"{_MOST_GROUPS} groups, with replicates. Choose another {keyword('by')}."
        )
    crowded = len(levels) > max(_FEW_GROUPS, (codes >= 0).sum() / MIN_SUBTYPE_SIZE)
    if crowded and pd.api.types.is_numeric_dtype(column.dropna().infer_objects()):
        raise InputError(
            f"{column.name or 'The grouping'} holds {len(levels)} different numbers in "
            f"{(codes >= 0).sum():,} samples, so it is a measurement and no grouping. Cut it into "
            f"a few groups, or adjust for it with {keyword('covariates')}. If the numbers name "
            "groups, write them as text, such as C1."
        )
    groups = pd.Categorical.from_codes(codes.tolist(), pd.Index(levels))
    return pd.Series(groups, column.index, name=column.name)


def choose_reference(labels: pd.Series, named: Any = None) -> str | None:
    """The `named` group; else one called normal, control or the like; else the first of two.

    None means that each of several groups is compared with the rest.
    """
    levels: list[str] = list(labels.cat.categories)
    if named is not None:
        alike = [level for level in levels if level.lower() == str(named).lower()]
        if not alike and named != REST:
            raise unknown_name("group", named, [*levels, REST])
        return str(named) if str(named) in levels else alike[0] if alike else None
    return baseline_level(levels) or (levels[0] if len(levels) == 2 else None)


def patient_codes(patients: pd.Series) -> Array:
    """A number for each sample's patient. A sample that names none is a patient of its own."""
    codes, names = pd.factorize(patients, sort=True)
    return np.where(codes < 0, len(names) + np.arange(len(codes)), codes)


@dataclass(frozen=True)
class GroupModel:
    """Groups and covariates as `columns`, and each named contrast as weights of those columns."""

    columns: Array
    contrasts: dict[str, Array]
    design: Design
    patients: Array
    patient_model: PatientModel

    @classmethod
    def of(
        cls,
        name: str,
        labels: pd.Series,
        reference: str | None,
        terms: pd.DataFrame,
        patients: Array,
        *,
        prefer_pairs: bool,
    ) -> "GroupModel":
        """Compare within patients if each is in several groups, or if preferred and possible."""
        levels = list(labels.cat.categories)
        if len(levels) < 2 or (reference is not None and reference not in levels):
            held = f"only samples of {examples(levels)}" if levels else "no usable sample"
            raise UntestableError(f"{name} has {held}, so there is nothing to compare.")
        codes = labels.cat.codes.to_numpy()
        columns = np.hstack([np.eye(len(levels))[codes][:, 1:], terms.to_numpy(float)])
        contrasts = _contrasts(levels, np.bincount(codes), reference, terms.shape[1])
        rows = np.array(list(contrasts.values()))

        in_several = pd.Series(codes).groupby(patients).nunique() > 1
        if in_several.all() or (prefer_pairs and in_several.any()):
            paired = Design(columns, patients)
            if paired.estimable(rows).all() and paired.df > 0:
                return cls(columns, contrasts, paired, patients, "paired")

        design = Design(columns)
        if not (estimable := design.estimable(rows)).all():
            raise UntestableError(
                f"{name}: {examples(np.array(list(contrasts))[~estimable])} cannot be told apart "
                f"from {examples(terms.columns, 6)}. Drop the {keyword('covariates')} that follow "
                "the groups."
            )
        if design.df < 1 or (not in_several.any() and len(in_several) <= len(levels)):
            raise UntestableError(
                f"{name}: {len(in_several)} patients leave no replicate to estimate the noise "
                f"from. Add patients, or drop {keyword('covariates')} or {keyword('paired')}."
            )
        repeated = len(in_several) < len(patients)
        return cls(columns, contrasts, design, patients, "mixed" if repeated else "independent")

    @property
    def rows(self) -> Array:
        """Contrasts × columns."""
        return np.array(list(self.contrasts.values()))


def _contrasts(
    levels: list[str], sizes: Array, reference: str | None, n_terms: int
) -> dict[str, Array]:
    own = np.eye(len(levels))
    # In the rest a group counts by its size, so that a few odd samples do not make up half of it.
    others = (1 - own) * sizes
    against = (
        others / others.sum(axis=1)[:, None] if reference is None else own[levels.index(reference)]
    )
    differences = np.pad((own - against)[:, 1:], ((0, 0), (0, n_terms)))
    return {
        f"{level} vs {REST if reference is None else reference}": difference
        for level, difference in zip(levels, differences, strict=True)
        if level != reference
    }
