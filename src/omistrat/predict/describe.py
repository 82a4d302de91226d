"""An assignment of new patients as findings."""

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort, Kind, Ledger
from omistrat.findings import Findings
from omistrat.predict.model import Assignment, SubtypeModel
from omistrat.subtypes import UNASSIGNED

_ENOUGH_TO_COMPARE = 20
_LOPSIDED = 0.35
_OR_EXTREME = " An extreme tumour from the training platform is read in the same way."


def describe_assignment(
    model: SubtypeModel, assignment: Assignment, cohort: Cohort
) -> tuple[Findings, Ledger]:
    """The tables of an assignment, and what matching the cohort to the model left out.

    Returns
    -------
    Tables ``subtypes`` (patient, subtype or "unassigned", confidence), ``probabilities``,
    ``readings`` (see `Assignment`), ``coverage`` (view, source, model_features, shared_features,
    patients, other_platform, rejected) and ``shares`` (subtype, training_patients, training_share,
    patients, share, mean_confidence).
    """
    patients, readings = assignment.patients, assignment.readings
    assigned = patients.dropna(subset="subtype")
    shares, coverage = _shares(model, assigned), _coverage(assignment)
    called = patients["subtype"].astype(object).where(patients["subtype"].notna(), UNASSIGNED)
    subtypes = pd.DataFrame({"subtype": called, "confidence": patients["confidence"].round(4)})
    summary = {
        "k": len(model.subtypes),
        "sizes": shares["patients"].tolist(),
        "n_unassigned": len(patients) - len(assigned),
        "mean_confidence": assigned["confidence"].mean(),
        "model": model.summary,
    }
    tables = {
        "subtypes": subtypes.reset_index(),
        "probabilities": patients.drop(columns=["subtype", "confidence"]).reset_index(),
        "readings": readings,
        "coverage": coverage,
        "shares": shares,
    }
    findings = Findings(summary, tables, {"predict": _notes(coverage, shares)})
    return findings, _ledger(assignment, cohort)


def _shares(model: SubtypeModel, assigned: pd.DataFrame) -> pd.DataFrame:
    sizes = np.array(model.summary["sizes"])
    groups = assigned.groupby("subtype")["confidence"]
    counts = groups.size().reindex(model.subtypes, fill_value=0).to_numpy(int)
    return pd.DataFrame(
        {
            "subtype": model.subtypes,
            "training_patients": sizes,
            "training_share": sizes / sizes.sum(),
            "patients": counts,
            "share": counts / max(counts.sum(), 1),
            "mean_confidence": groups.mean().reindex(model.subtypes).to_numpy(),
        }
    ).round(4)


def _coverage(assignment: Assignment) -> pd.DataFrame:
    by_pair = dict(list(assignment.readings.groupby(["view", "source"])))
    rows = [
        (
            match.view.name,
            match.source,
            len(match.view.features),
            len(match.positions),
            len(own),
            (own["platform"] != "same").sum(),
            (~own["used"]).sum(),
        )
        for match in assignment.matches
        if (own := by_pair.get((match.view.name, match.source))) is not None
    ]
    features = ["model_features", "shared_features"]
    counts = ["patients", "other_platform", "rejected"]
    return pd.DataFrame(rows, columns=["view", "source", *features, *counts])


def _notes(coverage: pd.DataFrame, shares: pd.DataFrame) -> list[str]:
    notes = [
        f"{row.source} seems to come from another platform or panel, and has "
        f"{row.shared_features:,} of the model's {row.model_features:,} features. Each patient "
        "was rescaled on their own. The accuracy measured in training does not carry over, and "
        "--reference with a fixed cohort from this platform removes its probe effects."
        + (_OR_EXTREME if row.patients < _ENOUGH_TO_COMPARE else "")
        for row in coverage.itertuples()
        if row.other_platform > row.patients / 2
    ]
    moved = (shares["share"] - shares["training_share"]).abs().sum() / 2
    if shares["patients"].sum() >= _ENOUGH_TO_COMPARE and moved > _LOPSIDED:
        notes.append(
            "The subtypes' shares are far from those of training. Unless these patients were "
            "selected, a difference between the platforms is pushing them one way."
        )
    return notes


def _ledger(assignment: Assignment, cohort: Cohort) -> Ledger:
    ledger, readings = Ledger(), assignment.readings
    unused = [name for name in cohort.views if name not in set(readings["source"])]
    for name in unused:
        reason = "No view of the model matches it. If one should, say --view NEW=MODEL."
        ledger.record(name, "set aside", "features", reason, count=cohort.views[name].shape[1])
    for match in assignment.matches:
        source, view = match.source, match.view
        own = readings[(readings["source"] == source) & (readings["view"] == view.name)]
        if own.empty:
            continue
        if not match.by_name:
            reason = f"Taken as the model's {view.name}. If not, say --view {source}=MODEL."
            ledger.record(source, "assumed", "samples", reason, count=len(own))
        ledger.record(source, "renamed", "features", "Matched by gene.", count=match.n_by_symbol)
        merged = len(match.columns) - len(match.positions)
        ledger.record(source, "merged", "features", "Averaged by gene.", count=merged)
        absent = view.features.delete(match.positions)
        if view.kind == Kind.BINARY:
            ledger.record(source, "imputed", "features", "Absent, so not mutated.", absent)
        else:
            ledger.record(source, "dropped", "features", "Absent, so left out.", absent)
        moved = int((own["platform"] != "same").sum())
        reason = "Spread or coverage unlike training, so each was rescaled on its own."
        ledger.record(source, "transformed", "samples", reason, count=moved)
        rejected = own.loc[~own["used"], "patient"]
        ledger.record(source, "set aside", "samples", "Unlike the training data.", rejected)
    return ledger
