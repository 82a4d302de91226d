from pathlib import Path

import pandas as pd
import pytest

from omistrat import Cohort


@pytest.fixture(scope="session")
def r_values():
    """Reads a table of values/ by name."""
    return lambda name: pd.read_csv(Path(__file__).parent / "values" / f"{name}.csv", index_col=0)


@pytest.fixture(scope="session")
def z_scores(r_values):
    frames = {name: r_values(name) for name in "abc"}
    scaled = {name: (frame - frame.mean()) / frame.std() for name, frame in frames.items()}
    return Cohort(scaled, kinds=dict.fromkeys(frames, "continuous"))
