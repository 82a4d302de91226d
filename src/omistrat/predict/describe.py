"""An assignment of new patients as findings, and what it left out as a ledger."""

import re
from collections.abc import Sequence
from typing import Literal, NotRequired, TypedDict

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort, Kind, Ledger
from omistrat.errors import keyword
from omistrat.findings import Findings
from omistrat.knowledge.genes import gene_keys
from omistrat.limits import ALPHA
from omistrat.predict.matching import AnyView, Match
from omistrat.predict.model import Assignment, ModelSummary, SubtypeModel
from omistrat.predict.nearest import Centring, TableAssignment
from omistrat.predict.published import PublishedTable
from omistrat.subtypes import UNASSIGNED, Subtype

_ENOUGH_TO_COMPARE = 20
_LOPSIDED = 0.35
_MARKERS = 5
_GENE_ID = re.compile(r"^\d+$|^ENS|[_|]\d{2}")


class Likeness(TypedDict):
    """How many patients had each finding. One can have several.

    Those `checked` had a view that was set against held-out tumours of the training platform.
    Those `rescaled` or `referenced` had none from that platform.
    """

    checked: int
    rescaled: int
    referenced: int
    unlike_training: int


class TableSummary(TypedDict):
    """The sort of table, and how many patients the features were centred on."""

    kind: Literal["centroids", "markers"]
    centring: Centring
    centred_on: int
    significant: int


class AssignmentSummary(TypedDict):
    """The keys of an assignment. A model gives `likeness`, and a published table `table`."""

    k: int
    subtypes: list[Subtype]
    sizes: list[int]
    n_unassigned: int
    reasons: dict[str, int]
    mean_confidence: float
    model: ModelSummary
    likeness: NotRequired[Likeness]
    table: NotRequired[TableSummary]


def describe_assignment(
    model: SubtypeModel, assignment: Assignment, cohort: Cohort
) -> tuple[Findings[AssignmentSummary], Ledger]:
    """The tables of docs/predict.md for a model, and what matching the cohort to it left out."""
    patients, readings = assignment.patients, assignment.readings
    summary = _summary(patients, model.summary)
    summary["likeness"] = _likeness(assignment)
    used = [m for m in assignment.matches if len(_readings_of(m, readings))]
    coverage = _coverage(used, [len(_readings_of(m, readings)) for m in used]).assign(
        other_platform=[(_readings_of(m, readings)["platform"] != "same").sum() for m in used],
        rejected=[(~_readings_of(m, readings)["used"]).sum() for m in used],
    )
    shares = _shares(model, patients.dropna(subset="subtype"))
    tables = {
        "subtypes": _subtypes(patients, ["confidence"]).round(4),
        "probabilities": patients.drop(columns=["subtype", "confidence"]).reset_index(),
        "readings": readings,
        "coverage": coverage,
        "shares": shares,
        "training_subtypes": _training_subtypes(model),
        "training_markers": _markers(model.effects),
    }
    ledger = _ledger(used, cohort, "model")
    for match in used:
        own = _readings_of(match, readings)
        reason = "Units or probes unlike training, so each was rescaled on its own."
        moved = int((own["platform"] == "rescaled").sum())
        ledger.record(match.source, "transformed", "samples", reason, count=moved)
        for fault, aside in own[~own["used"]].groupby("reason")["patient"]:
            ledger.record(match.source, "set aside", "samples", f"{fault}.".capitalize(), aside)
    return Findings(summary, tables, {"predict": _notes(shares)}), ledger


def describe_table_assignment(
    table: PublishedTable, assignment: TableAssignment, cohort: Cohort, centred_on: int
) -> tuple[Findings[AssignmentSummary], Ledger]:
    """The same for a published table, which gives p-values in place of a confidence."""
    patients = assignment.patients.assign(confidence=np.nan)
    features = {view: len(listed) for view, listed in table.features.items()}
    summary = _summary(
        patients,
        {"subtypes": list(table.subtypes), "sizes": [], "views": [*features], "features": features},
    )
    summary["table"] = {
        "kind": table.kind,
        "centring": assignment.centring,
        "centred_on": 0 if assignment.centring == "none" else centred_on,
        "significant": int((patients["fdr"] < ALPHA).sum()),
    }
    counts = [len(cohort.views[match.source]) for match in assignment.matches]
    tables = {
        "subtypes": _subtypes(patients, ["confidence", "similarity", "p_value", "fdr", "reason"]),
        "similarities": patients.filter(regex="^(nearest$|similarity_)").reset_index(),
        "coverage": _coverage(assignment.matches, counts),
        "training_markers": _markers(table.values),
    }
    return Findings(summary, tables), _ledger(assignment.matches, cohort, "table")


def _summary(patients: pd.DataFrame, model: ModelSummary) -> AssignmentSummary:
    assigned = patients["subtype"].notna()
    sizes = patients["subtype"].value_counts()
    reasons = patients["reason"][~assigned].value_counts().sort_index()
    return {
        "k": len(model["subtypes"]),
        "subtypes": model["subtypes"],
        "sizes": [int(sizes.get(subtype, 0)) for subtype in model["subtypes"]],
        "n_unassigned": int((~assigned).sum()),
        "reasons": {str(reason): int(count) for reason, count in reasons.items()},
        "mean_confidence": float(patients["confidence"][assigned].mean()),
        "model": model,
    }


def _subtypes(patients: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    called = patients["subtype"].astype(object).where(patients["subtype"].notna(), UNASSIGNED)
    return patients.assign(subtype=called)[["subtype", *columns]].reset_index()


def _likeness(assignment: Assignment) -> Likeness:
    used = assignment.readings[assignment.readings["used"].astype(bool)]

    def having(platform: str) -> set[str]:
        return set(used["patient"][used["platform"] == platform])

    checked = set(used["patient"][(used["platform"] == "same") & used["distance"].notna()])
    return {
        "checked": len(checked),
        "rescaled": len(having("rescaled") - checked),
        "referenced": len(having("referenced") - checked),
        "unlike_training": int((assignment.patients["reason"] == "unlike training").sum()),
    }


def _shares(model: SubtypeModel, assigned: pd.DataFrame) -> pd.DataFrame:
    sizes, subtypes = np.array(model.summary["sizes"]), list(model.subtypes)
    groups = assigned.groupby("subtype")["confidence"]
    counts = groups.size().reindex(subtypes, fill_value=0).to_numpy(int)
    return pd.DataFrame(
        {
            "subtype": subtypes,
            "training_patients": sizes,
            "training_share": sizes / sizes.sum(),
            "patients": counts,
            "share": counts / max(counts.sum(), 1),
            "mean_confidence": groups.mean().reindex(subtypes).to_numpy(),
        }
    ).round(4)


def _training_subtypes(model: SubtypeModel) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "subtype": model.subtypes,
            "training_patients": model.summary["sizes"],
            "relative_risk": model.relative_risks or np.nan,
            "description": model.descriptions or "",
        }
    )


def _markers(effects: pd.DataFrame) -> pd.DataFrame:
    """Of each subtype in each view, the few features that lie furthest above and below the rest."""
    rows = []
    for subtype in effects if effects.shape[1] > 1 else ():
        own, others = effects[subtype], effects.drop(columns=subtype)
        for direction, margins in (
            ("high", own - others.max(axis=1)),
            ("low", others.min(axis=1) - own),
        ):
            sign = 1 if direction == "high" else -1
            ranked = margins[(margins > 0) & (sign * own > 0)].sort_values(
                ascending=False, kind="stable"
            )
            best = ranked.groupby(level="view").head(_MARKERS).index
            rows += [(subtype, *feature, direction, round(own[feature], 2)) for feature in best]
    table = pd.DataFrame(rows, columns=["subtype", "view", "feature", "direction", "effect"])
    # Loading the genes takes as long as assigning a patient, so it waits for an id that needs it.
    has_ids = any(_GENE_ID.search(feature) for feature in table["feature"])
    return table.assign(gene=gene_keys(table["feature"]) if has_ids else table["feature"])


def _readings_of(match: Match[AnyView], readings: pd.DataFrame) -> pd.DataFrame:
    return readings[(readings["source"] == match.source) & (readings["view"] == match.view.name)]


def _coverage(matches: Sequence[Match[AnyView]], patients: list[int]) -> pd.DataFrame:
    rows = [(m.view.name, m.source, len(m.view.features), len(m.positions)) for m in matches]
    columns = ["view", "source", "model_features", "shared_features"]
    return pd.DataFrame(rows, columns=columns).assign(patients=patients)


def _notes(shares: pd.DataFrame) -> list[str]:
    moved = (shares["share"] - shares["training_share"]).abs().sum() / 2
    if shares["patients"].sum() < _ENOUGH_TO_COMPARE or moved <= _LOPSIDED:
        return []
    return [
        "The subtypes' shares are far from those of training. Unless these patients were "
        "selected, a difference between the platforms is pushing them one way."
    ]


def _ledger(matches: Sequence[Match[AnyView]], cohort: Cohort, what: str) -> Ledger:
    ledger = Ledger()
    for name in sorted(cohort.views.keys() - {match.source for match in matches}):
        cure = keyword("view", {name: "VIEW"})
        reason = f"No view of the {what} matches it. If one should, give {cure}."
        ledger.record(name, "set aside", "features", reason, count=cohort.views[name].shape[1])
    for match in matches:
        source, view = match.source, match.view
        if not match.by_name:
            cure = keyword("view", {source: "VIEW"})
            reason = f"Taken as the {what}'s {view.name}. If it is not, give {cure}."
            ledger.record(source, "assumed", "samples", reason, count=len(cohort.views[source]))
        ledger.record(source, "renamed", "features", "Matched by gene.", count=match.n_by_symbol)
        merged = len(match.columns) - len(match.positions)
        ledger.record(source, "merged", "features", "Averaged by gene.", count=merged)
        absent = view.features.delete(match.positions)
        if view.kind == Kind.BINARY:
            ledger.record(source, "imputed", "features", "Absent, so not mutated.", absent)
        else:
            ledger.record(source, "dropped", "features", "Absent, so left out.", absent)
    return ledger
