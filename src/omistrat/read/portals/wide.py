"""Tables with a row for each feature, whose samples lie among columns of annotation and scores.

A program's layout is an entry of `LAYOUTS`.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from omistrat.cohort import Kind
from omistrat.errors import InputError
from omistrat.names import squash
from omistrat.read.intake import Intake, Matrix
from omistrat.read.portals import columns
from omistrat.read.portals.columns import find, has
from omistrat.read.sheets import Sheet, label_text
from omistrat.read.vocabulary import PATIENT_COLUMNS, SAMPLE_COLUMNS, SYMBOL_COLUMNS

# For each measure in a header, the sample at each of its positions.
Measures = dict[str, dict[int, str]]

_COUNTS = ("counts", "count", "raw_counts", "raw_count", "read_count", "reads", "raw")
_MEASURE = (
    rf"(?P<measure>{'|'.join(_COUNTS)}|tpm|cpm|[fr]pkm|avg_signal|avg_beta|detection[ ._]pval)"
)


@dataclass(frozen=True)
class WideLayout:
    """How to know a table, and where its parts are.

    Attributes
    ----------
    signature
        Columns that, with its ids and measures, only this layout has.
    ids, symbols
        Alternative names of those columns, the preferred first. By default the ids come first.
    measures
        Finds the samples' columns in a header.
    defaults
        The measures to read unasked, the preferred first. With none of them, the user chooses.
    not_features
        For a column, the pattern of the cells that mark a decoy, a contaminant or a control.
    is_ragged
        Whether lines may end after their last value.
    """

    name: str
    signature: tuple[str, ...]
    ids: tuple[str, ...]
    measures: Callable[[list[str]], Measures]
    defaults: tuple[str, ...] = ()
    symbols: tuple[str, ...] = ()
    not_features: Mapping[str, str] = field(default_factory=dict)
    kind: Kind | None = Kind.LINEAR
    is_ragged: bool = False


def _named(pattern: str, *measures: str) -> Callable[[list[str]], Measures]:
    """Columns named after a measure and a sample. In `pattern`, ``{}`` stands for the measure."""

    def find_measures(header: list[str]) -> Measures:
        found = defaultdict[str, dict[int, str]](dict)
        # R turns each space or sign into a dot.
        loose = {m: re.compile(pattern.format(re.sub(r"\W", ".", m)), re.I) for m in measures}
        for at, name in enumerate(header):
            matches = ((measure, each.fullmatch(name)) for measure, each in loose.items())
            for measure, match in [pair for pair in matches if pair[1]][:1]:
                found[measure][at] = match["sample"] if match else ""
        return dict(found)

    return find_measures


def _all_but(annotation: str) -> Callable[[list[str]], Measures]:
    """Every column is a sample, except those whose squashed names match `annotation`."""
    return lambda header: {
        "value": {
            at: name
            for at, name in enumerate(header)
            if name and not re.fullmatch(annotation, squash(name))
        }
    }


def _maxquant_measures(header: list[str]) -> Measures:
    """SILAC's labels are measures of an experiment, and TMT's channels are samples in it."""
    is_silac = {"intensityl", "intensityh"} <= set(map(squash, header))
    labels = [" L", " M", " H", ""] if is_silac else [""]
    amounts = [name + label for name in ("LFQ intensity", "iBAQ", "Intensity") for label in labels]
    ratios = [f"Ratio {labels} normalized" for labels in ("H/L", "M/L", "H/M")]
    totals = "peptides|[LMH]" if is_silac else "peptides"
    pattern = rf"{{}}[ ._](?!(?:{totals})$)(?P<sample>.+)"
    found = _named(pattern, *amounts, "Reporter intensity corrected", *ratios)(header)
    channels = found.get("Reporter intensity corrected", {})
    # Beside "1 batch_A" and "1 batch_B", a bare "1" is their sum.
    if by_experiment := {at: name for at, name in channels.items() if not name.isdecimal()}:
        found["Reporter intensity corrected"] = by_experiment
    return found


def _several_measures(header: list[str]) -> Measures:
    """Columns such as ``P1_counts`` and ``P1_TPM``, if each sample has the same several."""
    names_measure = re.search(_MEASURE, header[len(header) // 2] + header[-1], re.IGNORECASE)
    if not names_measure or squash(header[0]) in (*SAMPLE_COLUMNS, *PATIENT_COLUMNS):
        return {}
    for pattern in (rf"(?P<sample>.+?)[ ._-]+{_MEASURE}", rf"{_MEASURE}[ ._-]+(?P<sample>.+)"):
        found = defaultdict[str, dict[int, str]](dict)
        for at, name in enumerate(header):
            if match := re.fullmatch(pattern, name, re.IGNORECASE):
                found[match["measure"].lower()][at] = match["sample"]
        samples = {frozenset(own.values()) for own in found.values()}
        is_most = sum(map(len, found.values())) > len(header) / 2
        if len(found) > 1 and len(samples) == 1 and len(samples.pop()) > 1 and is_most:
            return dict(found)
    return {}


_CONTAMINANT = "(?:CON__|REV__|contam_|rev_|cRAP-|Cont_)"
_MAXQUANT_IDS = ("Majority protein IDs", "Protein IDs")
_FLAGS = ("Reverse", "Potential contaminant", "Contaminant", "Only identified by site")
_FRAGPIPE = [
    f"{method}{peptides}Intensity"
    for method in ("MaxLFQ ", "")
    for peptides in ("Unique ", "Total ", "Razor ", "")
]
_DISCOVERER = ("Abundances (Normalized)", "Abundance", "Area", "Abundances (Scaled)")
_DIANN = _all_but(
    "protein(?:group|ids|names)|genes|firstproteindescription|n(?:proteotypic)?sequences"
    "|proteotypic|(?:stripped|modified)sequence|precursor(?:charge|id)"
)
_NSOLVER = _all_but(
    "codeclass|classname|(?:probe|gene)?name|accession|nsprobeid|analytetype|speciesname"
    "|annotation|targetsequence|avgcount|m(?:in|ax)count|cv|stddev|samplesabovethreshold"
    "|(?:positive)?flag"
)
_NSOLVER_CONTROLS = dict.fromkeys(("Code Class", "Class Name"), "(?!endogenous|housekeeping)")

LAYOUTS = (
    WideLayout(
        "MaxQuant",
        signature=(),
        ids=_MAXQUANT_IDS,
        measures=_maxquant_measures,
        defaults=("LFQ intensity", "Reporter intensity corrected"),
        symbols=("Gene names",),
        not_features=dict.fromkeys(_MAXQUANT_IDS, _CONTAMINANT) | dict.fromkeys(_FLAGS, r"\+|true"),
    ),
    WideLayout(
        "DIA-NN",
        signature=("Protein.Group", "First.Protein.Description"),
        ids=("Precursor.Id", "Protein.Group"),
        measures=_DIANN,
        symbols=("Genes",),
        not_features={"Protein.Group": _CONTAMINANT},
        is_ragged=True,
    ),
    WideLayout(
        "FragPipe",
        signature=("Protein ID", "Entry Name", "Protein Probability"),
        ids=("Protein ID",),
        measures=_named(r"(?P<sample>.+?)[ .]{}", *_FRAGPIPE),
        defaults=("MaxLFQ Intensity", "MaxLFQ Razor Intensity", "Intensity", "Razor Intensity"),
        symbols=("Gene", "Gene Names"),
        not_features={"Protein": _CONTAMINANT},
    ),
    WideLayout(
        "TMT-Integrator",
        signature=("Index", "ReferenceIntensity"),
        ids=("Index",),
        measures=_all_but(
            "index|numberpsm|gene|maxpepprob|referenceintensity|protein(?:ids?|description|s)?"
            "|entryname|organism|indistinguishableproteins|peptide|sequencewindow|start|end"
        ),
        symbols=("Gene",),
        kind=None,
    ),
    WideLayout(
        "Spectronaut",
        signature=("PG.ProteinGroups",),
        ids=("PG.ProteinGroups",),
        measures=_named(r"(?:X?\W\d+\W+)?(?P<sample>.+)\.{}", "PG.Quantity"),
        symbols=("PG.Genes",),
    ),
    WideLayout(
        "Proteome Discoverer",
        signature=("Accession", "# PSMs"),
        ids=("Accession",),
        measures=_named(r"{}[:.]\W*(?!Ratio|Count)(?P<sample>\w.*)", *_DISCOVERER),
        defaults=_DISCOVERER,
        symbols=("Gene Symbol",),
        not_features={"Contaminant": "true|1"},
    ),
    WideLayout(
        "mass spectrometry",
        signature=(),
        ids=("Protein.Group", "Genes"),
        measures=lambda header: {
            "value": {at: n for at, n in enumerate(header) if columns.RAW_FILE.fullmatch(n)}
        },
        symbols=("Genes",),
    ),
    WideLayout(
        "nSolver",
        signature=("Code Class",),
        ids=("Name", "Probe Name", "Gene Name"),
        measures=_NSOLVER,
        not_features=_NSOLVER_CONTROLS,
        kind=None,
    ),
    WideLayout(
        "nSolver",
        signature=("Class Name", "Probe Name"),
        ids=("Probe Name",),
        measures=_NSOLVER,
        not_features=_NSOLVER_CONTROLS,
        kind=None,
    ),
    WideLayout(
        "several measures of each sample",
        signature=(),
        ids=(),
        measures=_several_measures,
        defaults=(*_COUNTS, "tpm", "avg_signal", "avg_beta"),
        symbols=SYMBOL_COLUMNS,
        kind=None,
    ),
)


def layout_of(sheet: Sheet) -> WideLayout | None:
    """The program's layout that a sheet is in. A table that its user has reworked is in none."""
    signed = (each for each in LAYOUTS if has(sheet, *each.signature))
    known = (each for each in signed if not each.ids or find(sheet, *each.ids) is not None)
    return next((each for each in known if any(each.measures(sheet.header).values())), None)


def read_sheet(sheet: Sheet, name: str, intake: Intake) -> None:
    """Take one measure of a table as a view."""
    if layout := layout_of(sheet):
        intake.add_view(name, sheet.source, layout.name, lambda: _matrix(sheet, layout, intake))


def _matrix(sheet: Sheet, layout: WideLayout, intake: Intake) -> Matrix:
    source, offered = sheet.source, layout.measures(sheet.header)
    default = next((name for name in layout.defaults if name in offered), None)
    samples = offered[intake.measure(source, offered, default)]
    ignored = [name for name in samples.values() if name in intake.options.ignore]
    intake.record_ignored(source, "columns", ignored)
    samples = {at: name for at, name in samples.items() if name not in ignored}
    if not samples:
        raise InputError(f"{source} has no sample left. Leave out the file itself.")
    ids, symbols = find(sheet, *layout.ids) or 0, find(sheet, *layout.symbols)
    marks = {at: p for n, p in layout.not_features.items() if (at := find(sheet, n)) is not None}
    labels = list(dict.fromkeys([ids, *marks, *([] if symbols is None else [symbols])]))
    written, values = sheet.read(labels, list(samples), is_matrix=not layout.is_ragged)
    texts = dict(zip(labels, map(label_text, written), strict=True))
    matrix = Matrix(
        values,
        columns.first_of_groups(texts[ids]),
        columns.run_names(samples.values()),
        kind=layout.kind,
        corner=sheet.header[ids],
        annotation={} if symbols is None else {"symbol": texts[symbols]},
    ).transposed()
    marked = np.zeros(len(matrix.columns), dtype=bool)
    for at, pattern in marks.items():
        marked |= columns.matching(texts[at], pattern)
    reason = "A decoy, a contaminant or a control, or identified only by a site."
    intake.ledger.record(source, "dropped", "features", reason, matrix.columns[marked])
    matrix.keep_columns(np.flatnonzero(~marked))
    if layout.kind == Kind.LINEAR:
        columns.zeros_as_missing(matrix.values, source, intake)
        matrix.kind = columns.kind_of_intensities(matrix.values)
    return matrix
