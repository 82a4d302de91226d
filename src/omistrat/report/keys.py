"""The keys of ``summary.json`` that the workflows write, here so that the report can name them."""

from typing import Any, Literal, NotRequired, TypedDict

from omistrat.subtypes import Subtype


class RecordSummary(TypedDict):
    """The keys of every ``summary.json``. `logged` has the `kinds` that were put on a log scale."""

    title: str | None
    n_patients: int
    kinds: dict[str, str]
    logged: dict[str, str]
    settings: dict[str, Any]
    versions: dict[str, str]
    notes: dict[str, list[str]]


class FitSummary(TypedDict):
    """The subtypes with their `sizes`, and the method, which is None for given labels."""

    method: str | None
    k: int
    k_given: bool
    subtypes: list[Subtype]
    sizes: list[int]
    parameters: dict[str, Any]
    description: NotRequired[str]
    reference: NotRequired[str]
    k_criterion: NotRequired[str]


MapKind = Literal["pca", "umap"]


class MapAxes(TypedDict):
    """How the patient map was made, and the titles of its axes."""

    method: MapKind
    axes: list[str]


class MapSummary(TypedDict):
    """The keys of a result with a patient map."""

    map: MapAxes


class Labels(TypedDict):
    """Where the labels came from, and how many patients have, lack or contradict theirs."""

    source: str
    n_given: int
    n_predicted: int
    n_unassigned: int
    n_contradicted: int


class LabelSummary(TypedDict, total=False):
    """The keys of a run on given labels."""

    labels: Labels


class Best(TypedDict):
    """The first row of the ranking."""

    method: str
    k: int
    score: float


class Comparison(TypedDict):
    """The ranking. `command` runs the winner, if its data are files and it has a name."""

    best: Best
    command: str | None
    weights: dict[str, float]
    objectives: list[str]
    ranked_on_clinical: bool
    rows: int
    failed: int
    folds: int | None
    repeats: int | None


class SubtypingSummary(RecordSummary, FitSummary):
    """What `run` and `compare` both say of their subtypes."""
