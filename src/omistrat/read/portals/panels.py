"""Gene panels: a gene that a sample was not tested for is missing, and not wild type."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from omistrat.errors import examples
from omistrat.knowledge.genes import gene_keys
from omistrat.read.intake import ClinicalTable, Intake, Matrix
from omistrat.read.options import ReadOptions
from omistrat.read.sheets import TextSheet
from omistrat.read.tables import text_frame
from omistrat.read.vocabulary import first_named

_NO_PANEL = r"(?i)|NA|W[EXG]S(?:.W[EXG]S)?"


def read_panels(path: Path, options: ReadOptions) -> pd.DataFrame:
    """Each sample's panel in each profile. It is missing for a whole exome or genome."""
    sheet = TextSheet.of_file(path, options)
    table = text_frame(sheet.header, sheet.rows())
    table = table.drop_duplicates(table.columns[0]).set_index(table.columns[0])
    return table.mask(table.apply(lambda names: names.str.fullmatch(_NO_PANEL)))


def mask_untested(
    path: Path, views: Mapping[str, Matrix], gene_lists: Mapping[str, list[str]], intake: Intake
) -> None:
    """Make missing what lies off each sample's panel, and add the panel as a clinical column.

    `views` are by their columns in the panel matrix at `path`. A panel that is not in `gene_lists`
    is known to hold only the genes in which some sample of it has an alteration.
    """
    table = read_panels(path, intake.options)
    intake.sources.append(path)
    intake.taken_for[path.name] = "each sample's gene panel"
    used = [
        (matrix, gene_keys(matrix.columns), table[column].reindex(matrix.rows))
        for column, matrix in views.items()
        if column in table
    ]
    tested = defaultdict[str, set[str]](set)
    for matrix, genes, of_sample in used:
        for panel in of_sample.dropna().unique():
            values = matrix.values[(of_sample == panel).to_numpy()]
            tested[panel] |= set(genes[np.nan_to_num(values).any(axis=0)])
            tested[panel] |= set(gene_keys(gene_lists.get(panel, [])))
    for matrix, genes, of_sample in used:
        # With one panel and no list, every gene of the view was tested in every sample.
        is_mixed = of_sample.nunique(dropna=False) > 1
        known = {p: tested[p] for p in of_sample.dropna().unique() if is_mixed or p in gene_lists}
        untested = np.zeros(matrix.values.shape, dtype=bool)
        for panel, on_panel in known.items():
            untested[(of_sample == panel).to_numpy()] = ~pd.Index(genes).isin(on_panel)
        untested &= matrix.values == 0
        matrix.values[untested] = np.nan
        _record(matrix.name, int(untested.sum()), sorted(known.keys() - gene_lists.keys()), intake)
    panels = table[[column for column in views if column in table]].bfill(axis=1).iloc[:, :1]
    for _, names in panels.fillna("none").items():
        is_listed = any(first_named(each.frame.columns, ["genepanel"]) for each in intake.tables)
        if names.nunique() > 1 and not is_listed:
            frame = pd.DataFrame({"": names.index, "gene_panel": names.to_numpy()}, dtype=object)
            intake.add_table(ClinicalTable(path.name, frame, id_column=""))


def _record(view: str, count: int, unlisted: list[str], intake: Intake) -> None:
    if not unlisted:
        reason = "Not on the sample's gene panel, so missing."
        intake.ledger.record(view, "transformed", "values", reason, count=count)
        return
    reason = (
        "The samples were tested on different gene panels, and the study does not list the genes "
        f"of {examples(unlisted)}. A gene that is altered in no sample of a panel is missing "
        "there, not wild type. For exact values, add cBioPortal's data_gene_panel files."
    )
    intake.ledger.record(view, "assumed", "values", reason, count=count)
