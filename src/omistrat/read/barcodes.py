"""TCGA barcodes: whose sample, of what tissue, and which of two replicates to prefer."""

import re
from dataclasses import dataclass
from functools import lru_cache

_BARCODE = re.compile(
    r"(?i)TCGA[-._](\w\w)[-._]([A-Z\d]{4})"
    r"(?:[-._](\d\d)([A-Z]?)(?:[-._]([A-Z\d]{1,3})(?:[-._]([A-Z\d]{4})(?:[-._]\w+)*)?)?)?"
)
# CPTAC's mass spectrometry of TCGA tumours names a channel `AO-A12D.01TCGA`, with the run's number.
_CPTAC_RUN = re.compile(r"X?(\w\w)[-.]([A-Z\d]{4})\.(\d\d)TCGA")
_CPTAC_NORMAL = re.compile(r"[\w.-]+\.CPTAC")
_PRIMARY = (1, 3, 9)
_ANALYTES = {"H": 3, "R": 2, "T": 1}
_AMPLIFIED_DNA = ("G", "W", "X")

REPLICATE_RULE = (
    "primary before other tumours; then RNA analyte H, R, T; native before amplified DNA unless "
    "that has a later plate; then the barcode that sorts last"
)


@dataclass(frozen=True)
class Barcode:
    """A barcode at any depth, from the patient to the aliquot."""

    text: str
    patient: str
    sample_type: int | None = None
    analyte: str = ""
    plate: str = ""

    @property
    def tissue(self) -> str | None:
        """Types 01-09 are tumour, 10-19 normal and 20-29 control; later ones are cell lines."""
        if self.sample_type is None:
            return None
        return (
            "tumour" if self.sample_type < 10 else "normal" if self.sample_type < 20 else "control"
        )

    @property
    def preference(self) -> tuple[object, ...]:
        """Greatest for the sample that `REPLICATE_RULE`, which is Firehose's, keeps."""
        kind = self.sample_type or 1
        # Solid normal tissue (11) is a better match for a tumour than blood (10).
        first_choice = kind in _PRIMARY or kind == 11
        is_dna = self.analyte in ("D", *_AMPLIFIED_DNA)
        dna = (self.plate, self.analyte == "D") if is_dna else ("", False)
        return first_choice, -kind, _ANALYTES.get(self.analyte, 0), *dna, self.text


@lru_cache(maxsize=2**14)
def parse_barcode(text: str) -> Barcode | None:
    """A TCGA barcode in any case, with hyphens or R's dots; None for any other id."""
    if match := _BARCODE.fullmatch(text):
        site, person, kind, _, portion, plate = (part.upper() for part in match.groups(""))
        spelled = re.sub("[._]", "-", text.upper())
        analyte = portion[2:]
        return Barcode(
            spelled, f"TCGA-{site}-{person}", int(kind) if kind else None, analyte, plate
        )
    if match := _CPTAC_RUN.fullmatch(text):
        site, person, run = match.groups()
        return Barcode(f"{site}-{person}.{run}TCGA", f"TCGA-{site}-{person}", 1)
    return Barcode(text, text, 11) if _CPTAC_NORMAL.fullmatch(text) else None
