"""Assigning patients, cross-validating an outcome, and embedding proteins."""

import importlib.util
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import omistrat
from benchmarks.harness import Row, cpu_seconds, data_folder
from omistrat.predict.train import train_model
from omistrat.prepare.proteins.language_model import LanguageModel
from omistrat.read.fasta import read_fasta

_BUDGET_SECONDS = 2.0


def rows() -> Iterator[Row]:
    yield from _assigning()
    yield _outcome()
    if importlib.util.find_spec("transformers"):
        yield _embedding()


def _assigning() -> Iterator[Row]:
    training = omistrat.read_cohort(data_folder() / "cohorts" / "tcga_brca")
    subtypes = omistrat.get_method("kmeans", n_clusters=4).fit(training).subtypes_
    model = train_model(training, subtypes).model
    rng = np.random.default_rng(0)
    drawn = rng.choice(training.patients, 10_000)
    views = {
        name: frame.loc[drawn].reset_index(drop=True) for name, frame in training.views.items()
    }
    cases = {
        "10,000 patients, 5,503 features": views,
        "10,000 patients, mRNA as z-scores": {"mrna": views["mrna"].apply(_z_scores)},
        "10,000 patients, each with 5% gaps of their own": {
            name: frame.mask(rng.random(frame.shape) < 0.05) for name, frame in views.items()
        },
    }
    for name, case in cases.items():
        cohort = omistrat.Cohort(case)
        seconds = cpu_seconds(lambda cohort=cohort: model.predict(cohort))
        yield Row("predict", name, seconds, "a budget of 2 s", _BUDGET_SECONDS, target=1)


def _z_scores(column: pd.Series) -> pd.Series:
    return (column - column.mean()) / column.std()


def _outcome() -> Row:
    cohort = omistrat.read_cohort(data_folder() / "cohorts" / "cptac_brca")
    values, labels = cohort.views["protein"], cohort.clinical["er"]
    values = values.loc[labels.index, values.isna().mean() <= 0.3].to_numpy()
    pipeline = make_pipeline(
        SimpleImputer(strategy="median"),
        SelectKBest(lambda x, _: x.var(axis=0), k=2000),
        StandardScaler(),
        GridSearchCV(
            LogisticRegression(class_weight="balanced"),
            {"C": np.array([1, 10, 100]) / 2000},
            scoring="neg_log_loss",
            cv=3,
        ),
    )
    return Row(
        "outcome, 5 × 5 nested folds",
        "cptac_brca",
        cpu_seconds(lambda: omistrat.outcome(cohort, target="er", repeats=5, jobs=1), 1),
        "scikit-learn pipeline, predictions only",
        5 * cpu_seconds(lambda: cross_val_predict(pipeline, values, labels, cv=5), 1),
    )


def _embedding() -> Row:
    import torch

    torch.set_num_threads(1)
    fasta = read_fasta(data_folder() / "cohorts" / "cptac_brca" / "proteins.fasta.gz")
    distinct = sorted(set(fasta.values()))
    sequences = [distinct[i] for i in np.random.default_rng(1).choice(len(distinct), 40, False)]
    ours = LanguageModel("facebook/esm2_t6_8M_UR50D", device="cpu")
    results = {}

    def plain_loop() -> None:
        means = []
        for sequence in sequences:
            windows = [sequence[i : i + ours.window] for i in range(0, len(sequence), ours.window)]
            with torch.no_grad():
                outputs = [ours.model(**ours.tokenizer(w, return_tensors="pt")) for w in windows]
            means.append(torch.cat([out.last_hidden_state[0, 1:-1] for out in outputs]).mean(0))
        results["plain"] = torch.stack(means).numpy()

    seconds = cpu_seconds(lambda: results.update(ours.embed(sequences)), 2)
    peer_seconds = cpu_seconds(plain_loop, 2)
    centred = results["plain"] - results["plain"].mean(axis=0)
    error = np.linalg.norm(results["mean"] - results["plain"]) / np.linalg.norm(centred)
    return Row(
        f"embedding, ESM-2 8M in {'bfloat16' if ours.halved else 'float32'}",
        f"40 proteins, {sum(map(len, sequences)):,} residues",
        seconds,
        "transformers, one at a time",
        peer_seconds,
        check=f"differs by {error:.1%} of the spread between proteins",
    )
