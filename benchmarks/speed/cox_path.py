"""The penalised Cox path beside glmnet's, on the penalties that glmnet chooses."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Row, cpu_seconds, data_folder, r_seconds
from omistrat import read_cohort
from omistrat.stats.cox_path import PartialLikelihood, cox_path

CASES = [
    ("tcga_lgg", 1.0),
    ("tcga_kirc", 1.0),
    ("tcga_brca", 1.0),
    ("tcga_lgg", 0.5),
    ("tcga_lgg", 0),
]


def rows() -> Iterator[Row]:
    for name, l1_ratio in CASES:
        cohort = read_cohort(data_folder() / "cohorts" / name, views="mrna")
        follow_up = cohort.survival.table.query("time > 0")
        frame = cohort.views["mrna"].loc[follow_up.index]
        frame = frame.loc[:, frame.std() > 0]
        x = ((frame - frame.mean()) / frame.std(ddof=0)).fillna(0).to_numpy()
        yield _row(name, x, follow_up, l1_ratio)


def _row(name: str, x: np.ndarray, follow_up: pd.DataFrame, l1_ratio: float) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        np.c_[follow_up.astype(float), x].tofile(Path(folder) / "data")
        setup = (
            f'suppressMessages(library(glmnet)); setwd("{folder}")\n'
            f'd <- matrix(readBin("data", "double", 1e8), {len(x)}, byrow = TRUE)\n'
            "x <- d[, -(1:2)]; y <- cbind(time = d[, 1], status = d[, 2])"
        )
        call = (
            f'fit <- glmnet(x, y, "cox", alpha = {l1_ratio}, standardize = FALSE)\n'
            'writeBin(c(rbind(fit$lambda, as.matrix(fit$beta))), "path")'
        )
        peer = r_seconds(setup, call)
        theirs = np.fromfile(Path(folder) / "path").reshape(-1, x.shape[1] + 1)
    likelihood, penalties = PartialLikelihood(follow_up["time"], follow_up["event"]), theirs[:, 0]
    ours: list[np.ndarray] = []
    seconds = cpu_seconds(lambda: ours.extend(cox_path(x, likelihood, penalties, l1_ratio)), 1)

    def loss(penalty: float, beta: np.ndarray) -> float:
        size = l1_ratio * np.abs(beta).sum() + (1 - l1_ratio) * beta @ beta / 2
        return penalty * size - likelihood(x @ beta)[0] / len(x)

    excess = max(
        loss(penalty, own) - loss(penalty, other)
        for penalty, own, other in zip(penalties, ours, theirs[:, 1:], strict=True)
    )
    data = f"{name}, {len(x)} × {x.shape[1]:,}, {len(penalties)} penalties"
    check = f"objective at most {excess:.0e} above glmnet's"
    return Row(f"Cox path, α = {l1_ratio:g}", data, seconds, "glmnet", peer, check=check)
