"""Expression weighted by what each protein's sequence looks like."""

from pathlib import Path
from typing import Self, get_args

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort, Kind
from omistrat.errors import InputError, check_choice, examples
from omistrat.parallel import random_stream
from omistrat.prepare.choices import ProteinForm
from omistrat.prepare.cohort_step import CohortStep
from omistrat.prepare.step import Prepare

FORMS = get_args(ProteinForm)


class ProteinEmbedding(CohortStep):
    """Replace a view of proteins by features that join expression X with embeddings E.

    X is filtered, imputed and centred on the training patients. The new view is scaled as a
    whole, to the total variance that z-scores would have.

    Parameters
    ----------
    embeddings
        A row for each protein, named as in the view: a table, or its file.
    view
        By default the view with the most proteins in `embeddings`.
    form
        "mean": XE with E centred over proteins, a feature for each dimension. "published": the
        first principal component, across patients, of the rows x_ij·e_j. That is ‖e_j‖·x_ij,
        a rescaling of each protein, which z-scores undo and trees ignore.
    shuffle
        A seed with which to deal the embeddings out to the wrong proteins, as a control.

    Examples
    --------
    >>> from omistrat import simulate_cohort
    >>> cohort = simulate_cohort().only_views(["mrna"])
    >>> proteins = cohort.views["mrna"].columns
    >>> embeddings = pd.DataFrame(np.random.default_rng(0).random((len(proteins), 8)), proteins)
    >>> ProteinEmbedding(embeddings).fit_transform(cohort).views["mrna"].shape
    (120, 8)
    """

    def __init__(
        self,
        embeddings: pd.DataFrame | str | Path,
        view: str | None = None,
        form: ProteinForm = "mean",
        shuffle: int | None = None,
    ) -> None:
        self.embeddings = embeddings
        self.view = view
        self.form = form
        self.shuffle = shuffle

    def fit(self, cohort: Cohort) -> Self:
        check_choice("form", self.form, FORMS)
        table = read_embeddings(self.embeddings)
        self.view_ = protein_view(cohort, table.index, self.view)
        self.scaled_views = (self.view_,)
        proteins = cohort.only_views([self.view_])
        prepare = Prepare(select="none", scale="centre", keep_sex_chromosomes=True)
        view = prepare.fit_transform(proteins)[self.view_]
        embedded = view.features.isin(table.index)
        if embedded.sum() < 2:
            raise InputError(f"{self.view_}: fewer than two of its usable proteins are embedded.")
        self.ledger_ = prepare.ledger_
        self.ledger_.record(
            self.view_, "dropped", "features", "No sequence or embedding.", view.features[~embedded]
        )
        self.recipe_ = prepare.recipes_[self.view_].with_features(embedded)
        vectors = table.loc[self.recipe_.features].to_numpy(dtype=float)
        if self.shuffle is not None:
            vectors = random_stream(self.shuffle).permutation(vectors)
        if self.form == "mean":
            self.weights_ = vectors - vectors.mean(axis=0)
        else:
            self.weights_ = np.linalg.norm(vectors, axis=1)
        spread = np.sqrt(self._join(view.values[:, embedded]).var(axis=0, ddof=1).mean())
        if spread < 1e-12:
            raise InputError("Every protein has the same embedding. Choose another model or table.")
        self.weights_ /= spread
        return self

    def transform(self, cohort: Cohort) -> Cohort:
        if self.view_ not in cohort.views:
            return cohort
        frame = cohort.views[self.view_]
        values = self._join(self.recipe_.apply(frame, frame.index).values)
        if self.form == "mean":
            names = pd.Index([f"embedding_{number + 1:04d}" for number in range(values.shape[1])])
            reason = f"Expression × centred sequence embeddings, in {len(names):,} dimensions."
        else:
            names, reason = self.recipe_.features, "Times the length of the sequence's embedding."
        joined = pd.DataFrame(values, frame.index, names)
        changed = cohort.with_view(self.view_, joined, Kind.CONTINUOUS)
        changed.ledger += self.ledger_
        count = len(self.recipe_.features)
        changed.ledger.record(self.view_, "transformed", "features", reason, count=count)
        return changed

    def __repr__(self) -> str:
        return f"ProteinEmbedding(form={self.form!r})"

    def __sklearn_clone__(self) -> "ProteinEmbedding":
        # Every fold clones its steps; the table is large, and never written to.
        return ProteinEmbedding(**self.get_params(deep=False))

    def _join(self, centred: np.ndarray) -> np.ndarray:
        return np.asarray(
            centred @ self.weights_ if self.form == "mean" else centred * self.weights_
        )


def protein_view(cohort: Cohort, proteins: pd.Index, given: str | None) -> str:
    """The view that holds `proteins`: the given one, or that with the most of them."""
    if given is not None:
        check_choice("view", given, cohort.views)
    names = [given] if given else sorted(cohort.views)
    shared = {name: cohort.views[name].columns.isin(proteins).sum() for name in names}
    best = max(shared, key=lambda name: (shared[name] > 0 and "prot" in name.lower(), shared[name]))
    if not shared[best]:
        raise InputError(
            f"No feature is among the proteins {examples(proteins)}; {best} has "
            f"{examples(cohort.views[best].columns)}. Name the proteins alike in both."
        )
    return best


def read_embeddings(source: pd.DataFrame | str | Path) -> pd.DataFrame:
    """A checked table of embeddings, from TSV or CSV with a header and the protein first."""
    name = "The table of embeddings" if isinstance(source, pd.DataFrame) else Path(source).name
    try:
        if not isinstance(source, pd.DataFrame):
            separator = "," if ".csv" in Path(source).suffixes else "\t"
            source = pd.read_csv(source, sep=separator, index_col=0, converters={0: str})
        finite = np.isfinite(source.to_numpy(dtype=float)).all(axis=1)
    except (OSError, EOFError, ValueError) as error:
        raise InputError(
            f"{name} cannot be read ({error}). Give a row of numbers for each protein."
        ) from error
    faulty = source.index[~finite | source.index.duplicated()]
    if source.empty or len(faulty):
        found = f"repeats, or has gaps for, {examples(faulty)}" if len(faulty) else "is empty"
        raise InputError(f"{name} {found}. Give one whole row of numbers for each protein.")
    return source
