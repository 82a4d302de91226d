"""A matrix with several columns for each sample, such as its area and its number of spectra.

The names form a grid of measures and samples. So do those of a design, such as ``Pre_P1`` and
``Post_P1``, but samples share a scale and measures do not.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from omistrat.errors import InputError, check_choice, keyword
from omistrat.read.intake import Intake, Matrix, text_index

# For each measure, the position of each sample.
Grid = dict[str, dict[str, int]]

_BETWEEN_WORDS = re.compile(r"[ ._:-]+")
_FEWEST_SAMPLES, _MOST_COLUMNS = 3, 3_000
_FEATURES_COMPARED = 300
_OTHER_SCALE = 20


def keep_one_measure(matrix: Matrix, intake: Intake) -> None:
    """Leave the measure that the user chose, under the samples' names. Refuse if none was."""
    if len(matrix.rows) > _MOST_COLUMNS or matrix.name in intake.options.keep:
        return
    grid = next((each for each in _grids(list(matrix.rows)) if _differ_in_scale(each, matrix)), {})
    if not grid:
        return
    try:
        samples = grid[intake.measure(matrix.source, grid, None)]
    except InputError as error:
        cure = f"If all are samples, pass {keyword('keep', matrix.name)}."
        raise InputError(f"{error} {cure}") from None
    others = matrix.rows.delete([at for each in grid.values() for at in each.values()])
    intake.ledger.record(matrix.name, "dropped", "columns", "Annotation.", others)
    matrix.keep_rows(np.array(list(samples.values())))
    matrix.rows = text_index(list(samples))


def _grids(names: Sequence[str]) -> Iterator[Grid]:
    """Each way in which most names are one of a few labels, before or after the same samples."""
    labelled = defaultdict[tuple[bool, str], dict[str, int]](dict)
    for at, name in enumerate(names):
        for gap in _BETWEEN_WORDS.finditer(name):
            before, after = name[: gap.start()], name[gap.end() :]
            labelled[True, before][after] = labelled[False, after][before] = at
    grids = defaultdict[tuple[bool, frozenset[str]], Grid](dict)
    for (leads, label), samples in labelled.items():
        # Under bare numbers they are replicates, as Blank_1 and Plasma_1 are.
        if len(samples) >= _FEWEST_SAMPLES and not "".join(samples).isdecimal():
            grids[leads, frozenset(samples)][label] = samples
    for (_, ids), grid in sorted(grids.items(), key=lambda item: -len(item[0][1])):
        if len(grid) > 1 and len(grid) * len(ids) > len(names) / 2:
            yield grid


def _differ_in_scale(grid: Grid, matrix: Matrix) -> bool:
    some = matrix.values[:, :: 1 + len(matrix.columns) // _FEATURES_COMPARED]
    sizes = pd.DataFrame(np.abs(some)).quantile(0.9, axis=1)
    by_label = [sizes[list(samples.values())] for samples in grid.values()]
    lowest = min(each.quantile(0.75) for each in by_label)
    highest = max(each.quantile(0.25) for each in by_label)
    return bool(highest > _OTHER_SCALE * lowest)


def check_measures(intake: Intake) -> None:
    """Refuse a measure that was asked for and that no file has."""
    options = intake.options
    if not intake.offered_measures:
        reason = "No file holds several measures of a sample, so there was nothing to choose."
        intake.ledger.record("measure", "assumed", "values", reason, options.measure)
    for name in options.measure if intake.offered_measures else ():
        check_choice("measure", name.lower(), {each.lower() for each in intake.offered_measures})
