"""Feature names: gene ids as symbols, and one row for each name."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from omistrat.cohort.ledger import Unit
from omistrat.cohort.missing import MISSING
from omistrat.errors import InputError, examples, keyword
from omistrat.knowledge.genes import count_foreign, to_symbols
from omistrat.names import squash
from omistrat.read import vocabulary
from omistrat.read.arrays import combine_rows, dense_rows
from omistrat.read.intake import Intake, Matrix, text_index
from omistrat.read.profiles import are_summaries
from omistrat.read.sheets import TextSheet, label_text

_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_DATE = re.compile(rf"(?i)\d\d?[-.](?:{_MONTHS})(?:-\d+)?|(?:{_MONTHS})-\d\d?|\d{{4}}-\d\d-\d\d")
_SUMMARY_ROWS = (
    "N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous", "__no_feature", "__ambiguous",
    "__too_low_aQual", "__not_aligned", "__alignment_not_unique", "Total", "TOTAL", "total",
    "Grand Total", "Sum", "Mean", "Average",
)  # fmt: skip
_BLANKS = [spelling for word in MISSING for spelling in (word, word.upper())] + ["NaN", "---", "?"]
_ENSEMBL = re.compile(r"(ENS[A-Z]*[GTP]\d{11})(?:\.\d+)?(_PAR_Y)?")
# TP53|7157, DepMap's TP53 (7157), and a symbol on either side of an Ensembl id.
_SYMBOL_AND_ID = (
    re.compile(r"(?P<symbol>[^|]+)\|(?P<id>\d+)"),
    re.compile(r"(?P<symbol>\S+) \((?P<id>\d+|ENSG\d{11})\)"),
    re.compile(r"(?P<id>ENS[A-Z]*G\d{11})(?:\.\d+)?[_|:](?!PAR_Y$)(?P<symbol>\S+)"),
    re.compile(r"(?P<symbol>[^|]+)[_|:](?P<id>ENS[A-Z]*G\d{11})(?:\.\d+)?"),
)
# Columns that a spreadsheet or a test of expression leaves beside the samples, squashed.
_STATISTIC = re.compile(
    r"(?:row|base|gene)?(?:means?|medians?|sums?|sds?|vars?)|total|average|avg|aveexpr|logcpm"
    r"|stdev|std|variance|min|max|log2?(?:fc|foldchange)|foldchange|lfcse|stat|fdr"
    r"|(?:adj)?[pq]val(?:ue)?|padj"
)
_MOST_REPEATS = 10
_GENE_LIST = re.compile(r"\s*(?:;|///|,)\s*")
_GENE_COLUMNS = (*vocabulary.SYMBOL_COLUMNS, "name")


def drop_non_data(matrix: Matrix, intake: Intake) -> None:
    """Drop what has no name, what sums up the rest, and what the user named."""
    blank = matrix.columns.isin(_BLANKS)
    if blank.any() and (entrez := _annotation(matrix, vocabulary.ENTREZ_COLUMNS)) is not None:
        matrix.columns = text_index(np.where(blank, entrez, matrix.columns))
    matrix.keep_columns(_data_among(matrix.columns, "features", _BLANKS, matrix, intake))
    matrix.keep_rows(_data_among(matrix.rows, "samples", [""], matrix, intake))


def _data_among(
    ids: pd.Index, unit: Unit, blanks: list[str], matrix: Matrix, intake: Intake
) -> np.ndarray:
    blank, total, ignored = map(ids.isin, (blanks, _SUMMARY_ROWS, list(intake.options.ignore)))
    if matrix.sheet:
        total |= are_summaries(matrix.values if unit == "samples" else matrix.values.T)
    if unit == "samples":
        total |= np.array([bool(_STATISTIC.fullmatch(squash(name))) for name in ids], dtype=bool)
    total &= ~ids.isin([*intake.options.keep, *intake.options.known_features])
    intake.ledger.record(matrix.name, "dropped", unit, "No name.", count=blank.sum())
    intake.ledger.record(matrix.name, "dropped", unit, "A summary, not a measurement.", ids[total])
    intake.record_ignored(matrix.name, unit, ids[ignored])
    kept = np.flatnonzero(~(blank | total | ignored))
    if not len(kept):
        raise InputError(f"{matrix.source} has no named {unit}. Check its first row and column.")
    return kept


def name_features(matrix: Matrix, intake: Intake) -> None:
    """Give the features their final, distinct names."""
    options = intake.options
    _keep_dates_apart(matrix, intake)
    _merge_repeats(matrix, intake)
    if options.features == "keep":
        return
    genes = (
        _listed_genes(matrix, intake)
        if options.features == "symbols" or options.probe_genes
        else None
    )
    if genes is not None:
        _average_by_gene(matrix, genes, intake)
    else:
        _rename_gene_ids(matrix, intake)
    if count_foreign(matrix.columns):
        _record_foreign(matrix, intake)


def _record_foreign(matrix: Matrix, intake: Intake) -> None:
    reason = (
        "Mouse genes, or another species'. They keep their own names, and the human gene sets do "
        "not apply; give your own with `gene_sets=`."
    )
    intake.ledger.record(matrix.name, "assumed", "features", reason, count=len(matrix.columns))


def _annotation(matrix: Matrix, names: tuple[str, ...]) -> np.ndarray | None:
    name = vocabulary.first_named(matrix.annotation, names)
    return None if name is None else matrix.annotation[name]


def _keep_dates_apart(matrix: Matrix, intake: Intake) -> None:
    """MARCH1 and MARC1 both become 1-Mar in Excel, so rows of such a name are not one gene."""
    names = list(matrix.columns)
    dates = [
        at
        for at, name in enumerate(names)
        if 4 < len(name) < 11 and "-" in name and _DATE.fullmatch(name)
    ]
    if not dates:
        return
    reason = (
        f"A spreadsheet has turned genes into dates: {examples(names[at] for at in dates)}. They "
        "are kept under those names; restore them in the file, or drop them with `ignore=`."
    )
    intake.ledger.record(matrix.name, "assumed", "features", reason, matrix.columns[dates])
    seen: dict[str, int] = {}
    for at in dates:
        seen[names[at]] = copies = seen.get(names[at], 0) + 1
        names[at] += f" ({copies})" if copies > 1 else ""
    matrix.columns = text_index(names)


def _repeated_groups(names: pd.Index) -> list[np.ndarray]:
    positions = np.flatnonzero(names.duplicated(keep=False))
    groups = pd.Series(positions).groupby(names[positions].to_numpy(), sort=False).indices
    return [positions[group] for group in groups.values()]


def _merge_repeats(matrix: Matrix, intake: Intake) -> None:
    if not matrix.columns.has_duplicates:
        return
    rule = intake.options.repeated_features
    kept = ~matrix.columns.duplicated()
    if rule is None and _MOST_REPEATS * kept.sum() < len(kept):
        raise InputError(
            f"{matrix.source} has {len(kept):,} features under only {kept.sum():,} names "
            f"({examples(matrix.columns[kept])}), so it seems to be a list of records. "
            "Give it a row for each feature and a column for each patient. If it has, pass "
            f"{keyword('repeated_features', 'mean')}."
        )
    identical, differing = [], []
    for group in _repeated_groups(matrix.columns):
        rows = dense_rows(matrix.values.T, group)
        alike = ((rows == rows[0]) | (np.isnan(rows) & np.isnan(rows[0]))).all()
        if alike and rule != "sum":
            identical.append(group)
            continue
        differing.append(group)
        if rule in (None, "highest"):
            kept[group] = np.arange(len(group)) == _highest(rows)
    if rule in ("mean", "sum"):
        matrix.values = combine_rows(matrix.values.T, differing, rule).T

    names, twins = (matrix.columns[[group[0] for group in g]] for g in (differing, identical))
    intake.ledger.record(
        matrix.name, "merged", "features", "Listed twice with the same values.", twins
    )
    if rule:
        intake.ledger.record(matrix.name, "merged", "features", f"Repeated: the {rule}.", names)
    else:
        reason = (
            f"{len(names):,} repeated with different values ({examples(names)}); the one with the "
            "highest mean is kept. To choose otherwise, pass `repeated_features='mean'` or 'sum'."
        )
        intake.ledger.record(matrix.name, "assumed", "features", reason, names)
    matrix.keep_columns(np.flatnonzero(kept))


def _highest(rows: np.ndarray) -> int:
    """The row with the highest mean; ties are settled by the values, not by their order."""
    ordered = np.sort(rows, axis=1)
    measured = (~np.isnan(rows)).sum(axis=1)
    means = np.where(measured > 0, np.nansum(ordered, axis=1) / np.maximum(measured, 1), -np.inf)
    return max(range(len(rows)), key=lambda row: (means[row], ordered[row].tobytes()))


def _rename_gene_ids(matrix: Matrix, intake: Intake) -> None:
    """Ensembl and Entrez genes as symbols. Of two ids with one symbol, the later keeps its id."""
    ids = list(matrix.columns)
    sample = vocabulary.spread(ids)

    def mostly(test: Callable[[str], object]) -> bool:
        return sum(bool(test(name)) for name in sample) > len(sample) / 2

    listed = _annotation(matrix, vocabulary.SYMBOL_COLUMNS)
    if paired := next((each for each in _SYMBOL_AND_ID if mostly(each.fullmatch)), None):
        pairs = [paired.fullmatch(name) for name in ids]
        ids = [pair["id"] if pair else name for pair, name in zip(pairs, ids, strict=True)]
        symbols = [pair and pair["symbol"] for pair in pairs]
    elif mostly(_ENSEMBL.fullmatch):
        ids = [_ENSEMBL.sub(r"\1\2", name) for name in ids]
        symbols = list(to_symbols(ids) if listed is None else listed)
        is_gene = [name.startswith("ENS") and name[-12:-11] == "G" for name in ids]
        symbols = [symbol if gene else None for symbol, gene in zip(symbols, is_gene, strict=True)]
    elif squash(matrix.corner) in vocabulary.ENTREZ_COLUMNS and mostly(str.isdecimal):
        symbols = list(to_symbols(ids) if listed is None else listed)
        if len(ids) > 100 and sum(map(bool, symbols)) < len(ids) / 20:
            _record_foreign(matrix, intake)
    else:
        return
    if len(set(ids)) < len(ids):
        return
    names, taken, blanks = list(ids), set(ids), set(_BLANKS)
    for at in sorted(range(len(ids)), key=lambda at: (len(ids[at]), ids[at])):
        symbol = symbols[at]
        if symbol and symbol not in blanks and symbol not in taken:
            names[at] = symbol
            taken.add(symbol)
    _rename(matrix, text_index(names), "Gene ids as symbols", intake)


def _rename(matrix: Matrix, names: pd.Index, what: str, intake: Intake) -> None:
    if len(changed := np.flatnonzero(names != matrix.columns)):
        old, new = matrix.columns[changed[0]], names[changed[0]]
        reason = f"{what}: {old!r} is {new!r}. `features='keep'` leaves them as written."
        intake.ledger.record(matrix.name, "renamed", "features", reason, count=len(changed))
    matrix.columns = names


def _listed_genes(matrix: Matrix, intake: Intake) -> np.ndarray | None:
    """Each feature's gene, or None if this view is not one to summarise by gene."""
    options = intake.options
    listed = None
    if options.probe_genes:
        found = _probe_genes(Path(options.probe_genes), intake).reindex(matrix.columns)
        listed = found.fillna("").to_numpy() if found.notna().any() else None
    if listed is None and options.features != "symbols":
        return None
    listed = _annotation(matrix, _GENE_COLUMNS) if listed is None else listed
    if listed is None:
        if matrix.columns[:1000].str.match(r"cg\d{6}").mean() > 0.5:
            raise InputError(
                f"{matrix.source} does not say which gene each probe is in. Give the array's "
                "manifest with `probe_genes=`, or drop `features='symbols'`."
            )
        listed = np.full(len(matrix.columns), "", dtype=object)
    firsts = text_index([_GENE_LIST.split(genes)[0] for genes in listed])
    firsts = firsts.where(~firsts.isin(_BLANKS), None)
    own = firsts if firsts.notna().any() else matrix.columns
    if count_foreign(own.dropna()):
        return own.to_numpy()
    genes = to_symbols(firsts.fillna("")).to_numpy()
    for fallback in (firsts.to_numpy(), to_symbols(matrix.columns).to_numpy()):
        genes = np.where(pd.isna(genes), fallback, genes)
    # miRNAs and metabolites are not genes, and stay as they are.
    return genes if pd.notna(genes).mean() > 0.1 else None


def _probe_genes(path: Path, intake: Intake) -> pd.Series:
    sheet = TextSheet.of_file(path, intake.options)
    name = vocabulary.first_named(sheet.header[1:], vocabulary.SYMBOL_COLUMNS)
    if name is None and len(sheet.header) != 2:
        raise InputError(
            f"{path.name} has no column of genes among {examples(sheet.header, 6)}. "
            "`probe_genes=` takes probes in the first column, and genes in one named gene."
        )
    texts, _ = sheet.read([0, sheet.header.index(name) if name else 1], is_matrix=False)
    probes, genes = map(label_text, texts)
    intake.sources.append(path)
    return pd.Series(genes, text_index(probes), dtype=object).groupby(level=0).first()


def _average_by_gene(matrix: Matrix, genes: np.ndarray, intake: Intake) -> None:
    has_gene = pd.notna(genes)
    intake.ledger.record(
        matrix.name, "dropped", "features", "In no gene.", matrix.columns[~has_gene]
    )
    matrix.keep_columns(np.flatnonzero(has_gene))
    _rename(matrix, text_index(genes[has_gene]), "Named after their genes", intake)
    how = "sum" if intake.options.repeated_features == "sum" else "mean"
    groups = _repeated_groups(matrix.columns)
    matrix.values = combine_rows(matrix.values.T, groups, how).T
    merged = matrix.columns[[group[0] for group in groups]]
    intake.ledger.record(
        matrix.name, "merged", "features", f"The {how} of a gene's features.", merged
    )
    matrix.keep_columns(np.flatnonzero(~matrix.columns.duplicated()))
