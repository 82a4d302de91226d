"""Notes that belong beside the verdict."""

import re
from collections.abc import Iterable

from omistrat.findings import Findings

CAUTION_TOPICS = ("cohort", "input", "predict")


def cautions(findings: Findings, about: Iterable[str] | None = None) -> list[str]:
    """What belongs beside the verdict; or only what names one of the clinical columns `about`."""
    notes = [note for topic in CAUTION_TOPICS for note in findings.notes.get(topic, [])]
    # Features that were picked against a clinical column flatter every agreement with it.
    ledger = findings.tables["ledger"]
    notes += list(
        ledger["reason"][(ledger["action"] == "selected") & (ledger["unit"] == "columns")]
    )
    if about is not None:
        names = [re.compile(rf"\b{re.escape(name)}\b", re.IGNORECASE) for name in about]
        notes = [note for note in notes if any(name.search(note) for name in names)]
    return list(dict.fromkeys(notes))
