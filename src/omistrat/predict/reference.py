"""Moving a classifier to another platform, with a fixed cohort that was measured on it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from omistrat.cohort import Cohort
from omistrat.cohort.blocks import dense_values
from omistrat.errors import InputError, keyword
from omistrat.linalg import Array
from omistrat.predict.discriminant import Discriminant
from omistrat.predict.factors import standardise
from omistrat.predict.matching import Match
from omistrat.predict.samples import FEWEST_FEATURES, Fit, with_limits
from omistrat.predict.view_model import DISCRETE, ViewModel

FEWEST_REFERENCES = 10
_FOLDS = 5


def recentre(
    model: Discriminant, reference: Cohort, matches: Sequence[Match[ViewModel]]
) -> Discriminant:
    """The model with the reference's means and spreads. Calls and mutations need no moving."""
    moved: dict[str, ViewModel] = {}
    taken = set()
    for match in matches:
        view, frame, kind = match.view, reference.views[match.source], reference.kinds[match.source]
        if view.name in moved or match.source in taken or kind in DISCRETE or view.kind in DISCRETE:
            continue
        raw = match.gather(dense_values(frame, match.columns))
        view = replace(view, kind=kind, limits=None, referenced=True)
        whole, columns = _moved(view, raw)
        fewest = min(FEWEST_FEATURES, len(view.features) / 2)
        if len(frame) < FEWEST_REFERENCES or len(whole.features) < fewest:
            raise InputError(
                f"The reference has {len(frame)} patients in {match.source}, who differ in "
                f"{len(whole.features):,} of the model's features. It needs at least "
                f"{FEWEST_REFERENCES} patients and {fewest:.0f} features. Give a larger "
                f"{keyword('reference')}, or none."
            )
        fits, folds = [], np.arange(len(raw)) % _FOLDS
        for fold in range(_FOLDS):
            others, kept = _moved(view, raw[folds != fold])
            held_out = raw[folds == fold][:, kept]
            if (measured := ~np.isnan(held_out).all(axis=1)).any():
                fits.append(Fit(others, held_out[measured]))
        moved[view.name] = with_limits(whole, fits, raw[:, columns])
        taken.add(match.source)
    return replace(model, views=tuple(moved.get(view.name, view) for view in model.views))


def _moved(view: ViewModel, raw: Array) -> tuple[ViewModel, Array]:
    """The view on these patients' scale, and the positions of the features that it keeps."""
    standard = standardise(raw.copy(), view.kind)
    moved = replace(
        view,
        features=view.features[standard.kept],
        typical=standard.typical,
        centre=standard.centre,
        scale=standard.scale,
        # The features that training measured best need not be the best here.
        noise=np.ones(len(standard.kept)),
        loadings=view.loadings[standard.kept],
    )
    return moved, standard.kept
