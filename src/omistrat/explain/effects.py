"""What a difference in a view means, and how large it must be to be called."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from omistrat.cohort import Kind
from omistrat.cohort.blocks import feature_blocks
from omistrat.cohort.kinds import profile_values
from omistrat.knowledge.gene_views import recognised_genes
from omistrat.names import squash

# A typical gene varies by about 1 on the log2 scale, so the two cutoffs are about as strict.
_TWOFOLD, _ONE_DEVIATION = 1.0, 1.0
# Expression passes 16 on the log2 scale. As a natural log, that would be nine million.
_LOG2_TOP = (16, 30)
_MOST_MEAN_LOG2 = 14
_ENOUGH_SAMPLES = 100


@dataclass(frozen=True)
class CallingRule:
    """A significant feature is called up or down if this column reaches `least` either way."""

    column: Literal["log2_fold_change", "difference", "standardised_difference"]
    least: float


def calling_rule(kind: Kind, is_log2: bool, min_fold_change: float | None) -> CallingRule:
    """Twofold for amounts. Values that came transformed get a rule that no unit can change."""
    if min_fold_change is not None:
        return CallingRule("log2_fold_change" if is_log2 else "difference", min_fold_change)
    if kind.is_abundance:
        return CallingRule("log2_fold_change", _TWOFOLD)
    return CallingRule("standardised_difference", _ONE_DEVIATION)


def on_log2_scale(name: str, frame: pd.DataFrame, kind: Kind) -> bool:
    """Whether a difference on the scale of the analysis is known to be a log₂ fold change.

    It is for amounts, which are logged here; for a view whose name says log2; and for genes whose
    values span a range that only log₂ expression does.
    """
    if kind != Kind.CONTINUOUS:
        return kind.is_abundance
    if "log2" in squash(name):
        return True
    top = np.fmax.reduce([np.fmax.reduce(block, axis=None) for _, block in feature_blocks(frame)])
    if not _LOG2_TOP[0] < top <= _LOG2_TOP[1]:
        return False
    values = profile_values(name, frame.iloc[:: -(-len(frame) // _ENOUGH_SAMPLES)])
    return (
        2 < values.mean < _MOST_MEAN_LOG2
        and not values.has_long_tail
        and len(recognised_genes(frame.columns)) > frame.shape[1] / 2
    )


def are_z_scores(frame: pd.DataFrame, kind: Kind) -> bool:
    """Whether the features were all given one spread, which leaves no variances to moderate."""
    if kind != Kind.CONTINUOUS or frame.shape[1] < 2:
        return False
    spreads = frame.std().to_numpy()
    spreads = spreads[spreads > 0]
    return bool(len(spreads) and (np.abs(spreads / np.median(spreads) - 1) < 0.01).mean() > 0.9)
