"""Which view of a new cohort, and which of its features, stand for those of the model.

Only names decide, and then each patient's own values: never the other patients of the file.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort, Kind
from omistrat.errors import InputError, examples, keyword
from omistrat.knowledge.genes import gene_keys
from omistrat.linalg import Array
from omistrat.names import find_name

# Many assays are reported by gene, so shared features alone do not make two views the same.
_ASSAYS = {
    "mutation": r"mut|snv|maf|variant",
    "copy number": r"cn[av]|copy|gistic",
    "methylation": r"meth|dnam|cpg|450k|27k",
    "miRNA": r"mir(?!o)|micro.?rna",
    "protein": r"prot|rppa",
    "expression": r"rna|expr|gex|tpm|fpkm|rsem|transcript",
}
_LEAST_SHARED_WITHOUT_NAME = 5


class AnyView(Protocol):
    """A view of a model, or of a published table."""

    @property
    def name(self) -> str: ...
    @property
    def kind(self) -> Kind: ...
    @property
    def features(self) -> pd.Index: ...


View = TypeVar("View", bound=AnyView)
View_co = TypeVar("View_co", bound=AnyView, covariant=True)


@dataclass(frozen=True)
class Match(Generic[View_co]):
    """The model view's features `positions` are the means of `columns`, grouped at `starts`."""

    source: str
    view: View_co
    positions: Array
    columns: Array
    starts: Array
    n_by_symbol: int
    by_name: bool

    def gather(self, values: Array) -> Array:
        """Rows of the source, given its `columns`, as the model's features; NaN where absent."""
        if len(self.starts) < len(self.columns):
            measured = ~np.isnan(values)
            sums = np.add.reduceat(np.where(measured, values, 0), self.starts, axis=1)
            counts = np.add.reduceat(measured, self.starts, axis=1, dtype=int)
            values = np.divide(sums, counts, out=np.full(sums.shape, np.nan), where=counts > 0)
        if len(self.positions) < len(self.view.features):
            gathered = np.full((len(values), len(self.view.features)), np.nan)
            gathered[:, self.positions] = values
            values = gathered
        # A list of mutations names only the genes that some patient in it has mutated.
        return np.nan_to_num(values) if self.view.kind == Kind.BINARY else values


def match_views(
    cohort: Cohort, views: Sequence[View], given: Mapping[str, str]
) -> list[Match[View]]:
    """The pairs that could go together, best first. `given` maps new names to the model's."""
    features = {name: frame.columns for name, frame in cohort.views.items()}
    known = {view.name: view for view in views}
    given = {
        find_name("view in the new cohort", new, features): find_name(
            "view in the model", old, known
        )
        for new, old in given.items()
    }
    named = {name: name for name in features if name in known and name not in given.values()}
    named |= given
    matches = []
    for source in sorted(features):
        if source in named:
            matches.append(_match(source, features[source], known[named[source]], by_name=True))
            continue
        for view in views:
            if not _assays_differ(source, view.name):
                match = _match(source, features[source], view, by_name=False)
                if len(match.positions) >= _fewest_shared(source, cohort.kinds[source], view):
                    matches.append(match)
    matches = [m for m in matches if len(m.positions) or m.view.kind == Kind.BINARY]
    if not any(len(match.positions) for match in matches):
        ours = "; ".join(f"{view.name} ({examples(view.features)})" for view in views)
        theirs = "; ".join(f"{name} ({examples(columns)})" for name, columns in features.items())
        raise InputError(
            f"No view of the new cohort matches one of the model. The model has {ours}. The cohort "
            f"has {theirs}. If two of these are the same assay, say so with "
            f"{keyword('view', {'NEW': 'MODEL'})}."
        )
    return sorted(matches, key=_preference)


def _fewest_shared(source: str, kind: Kind, view: AnyView) -> int:
    """How many genes a list of mutations names depends on who else is in it, so it needs fewer."""
    if view.kind == kind == Kind.BINARY:
        return int(_assay(source) != "mutation")
    return min(_LEAST_SHARED_WITHOUT_NAME, len(view.features))


def _preference(match: Match[AnyView]) -> tuple[bool, bool, bool, float]:
    """A view whose name tells nothing is more likely expression than any other assay by gene."""
    assay = _assay(match.view.name)
    share = len(match.positions) / len(match.view.features)
    return not match.by_name, assay != _assay(match.source), assay != "expression", -share


def _assay(name: str) -> str | None:
    return next((assay for assay, words in _ASSAYS.items() if re.search(words, name, re.I)), None)


def _assays_differ(first: str, second: str) -> bool:
    return len({_assay(first), _assay(second)} - {None}) == 2


def _match(source: str, features: pd.Index, view: View, *, by_name: bool) -> Match[View]:
    exact = features.get_indexer(view.features)
    pairs = pd.DataFrame({"position": np.flatnonzero(exact >= 0), "column": exact[exact >= 0]})
    n_exact = len(pairs)
    if n_exact < min(len(view.features), len(features)):
        wanted = pd.DataFrame({"key": gene_keys(view.features), "position": range(len(exact))})
        offered = pd.DataFrame({"key": gene_keys(features), "column": range(len(features))})
        # One measurement cannot count as several, as it would for the probes of one gene.
        spare = offered[~offered["column"].isin(pairs["column"])]
        joined = wanted[exact < 0].drop_duplicates("key").merge(spare, on="key")
        pairs = pd.concat([pairs, joined[["position", "column"]]])
    pairs = pairs.assign(name=features[pairs.column.to_numpy(int)]).sort_values(
        ["position", "name"]
    )
    positions, starts = np.unique(pairs.position.to_numpy(int), return_index=True)
    columns = pairs.column.to_numpy(int)
    return Match(source, view, positions, columns, starts, len(positions) - n_exact, by_name)
