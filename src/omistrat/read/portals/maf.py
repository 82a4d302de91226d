"""A list of mutations as a 0/1 matrix of samples and genes."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from omistrat.cohort import Kind
from omistrat.errors import InputError
from omistrat.read.arrays import check_shape, precision_for
from omistrat.read.intake import Intake, Matrix, text_index
from omistrat.read.sheets import Sheet, label_text

_LAYOUTS = (
    ("Tumor_Sample_Barcode", "Hugo_Symbol", "Variant_Classification"),
    # Xena
    ("sample", "gene", "effect"),
    ("Sample_ID", "gene", "effect"),
)
# Classes that change the protein, in MAF's words and in the Sequence Ontology's.
_NON_SILENT = (
    "missense|nonsense|nonstop|frame_?shift|in_?frame|splice_site|translation_start|start_codon"
    "|stop_gained|stop_lost|start_lost|splice_acceptor|splice_donor_variant|protein_altering"
)


def is_maf(sheet: Sheet) -> bool:
    """Whether a sheet has a mutation on each line."""
    return any(sheet.columns(*names) for names in _LAYOUTS)


def read_calls(sheet: Sheet) -> pd.DataFrame:
    """A row for each mutation: its ``sample``, its ``gene``, and whether it ``counts``."""
    columns = next(found for names in _LAYOUTS if (found := sheet.columns(*names)))
    texts, _ = sheet.read(columns, is_matrix=False)
    samples, genes, effects = map(label_text, texts)
    codes, classes = pd.factorize(effects)
    changes_protein = text_index(classes).str.contains(_NON_SILENT, case=False)
    has_gene = ~text_index(genes).isin(["", "Unknown", "NA", "."])
    counts = np.asarray(changes_protein, dtype=bool)[codes] & has_gene
    return pd.DataFrame({"sample": samples, "gene": genes, "counts": counts})


def read_maf(sheet: Sheet, intake: Intake, sequenced: Iterable[str] | None = None) -> Matrix:
    """The matrix of one MAF. `sequenced` lists every sample that was, mutated or not."""
    return mutation_matrix(sheet.source, read_calls(sheet), intake, sequenced)


def mutation_matrix(
    source: str, calls: pd.DataFrame, intake: Intake, sequenced: Iterable[str] | None
) -> Matrix:
    """1 where a sample has a non-silent mutation of a gene."""
    samples = text_index(sorted({*calls["sample"].unique(), *(sequenced or ())}))
    counted = calls[calls["counts"]]
    if counted.empty:
        raise InputError(f"{source} holds no non-silent mutation. Leave it out with --ignore.")
    columns, genes = pd.factorize(counted["gene"], sort=True)
    check_shape(source, len(samples), len(genes))
    values = np.zeros((len(samples), len(genes)), precision_for(len(samples) * len(genes)))
    values[samples.get_indexer(counted["sample"]), columns] = 1
    reason = "Silent, non-coding, or in no known gene."
    intake.ledger.record(source, "dropped", "rows", reason, count=len(calls) - len(counted))
    return Matrix(values, samples, genes, kind=Kind.BINARY, lists_only_mutated=sequenced is None)
