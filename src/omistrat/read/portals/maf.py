"""A list of mutations as a 0/1 matrix of samples and genes."""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from omistrat.cohort import Kind
from omistrat.cohort.endpoints import find_endpoints
from omistrat.cohort.mutations import Consequence
from omistrat.errors import InputError, examples, keyword
from omistrat.knowledge.genes import to_symbols
from omistrat.names import squash
from omistrat.read import vocabulary
from omistrat.read.arrays import check_shape, precision_for
from omistrat.read.fields import is_missing
from omistrat.read.intake import ClinicalTable, Intake, Matrix, text_index
from omistrat.read.portals.columns import find, has, matching, read_records
from omistrat.read.portals.files import UUID, DataFile, lists_by_view, sample_names, source_of
from omistrat.read.sheets import Sheet

_SAMPLES = (
    "Tumor_Sample_Barcode", "icgc_donor_id", "Tumor_Sample", *vocabulary.SAMPLE_COLUMNS,
    *vocabulary.PATIENT_COLUMNS, "ModelID", "DepMap_ID", "Case",
)  # fmt: skip
_GENES = (
    "Hugo_Symbol",
    "hugoGeneSymbol",
    "Gene.refGene",
    *vocabulary.SYMBOL_COLUMNS,
    "gene_affected",
)
_CLASSES = (
    "Variant_Classification", "ExonicFunc.refGene", "ExonicFunc", "consequence_type", "Consequence",
    "effect", "VariantInfo", "Variant_Class", "Mutation_Class", "Mutation_Type", "Alteration",
    "Variant_Type", "Annotation", "Type",
)  # fmt: skip
# The words of MAF, the Sequence Ontology and ANNOVAR, squashed. The first that matches counts.
_CONSEQUENCES: dict[Consequence, str] = {
    "nonsense": "nonsense(?!mediated)|stopgain",
    "frameshift": "(?<!non)frameshift",
    "splice site": "splice(?:site|acceptor|donor(?!region|5th))|^(?:exonic|ess.*)?splic(?:e|ing)$",
    "start or stop lost": "nonstop|(?:stop|start)los|translationstart|startcodon(?!gain)|initiator",
    "in-frame": "inframe|^itd$|nonframeshift|codon(?:insertion|deletion)",
    "missense": "mis+ense|nonsynonymous",
    "other": "proteinaltering|trunc|ablation|exonloss",
}
_SILENT = re.compile(
    "silent|synonymous|intron|utr|flank|^igr$|inte?r[ag]+enic|stream|rna|retained|noncoding|splice"
    "|targetedregion|exonvariant|regulatory|bindingsite|promoter|nmdtranscript|outofframe"
)
# What cBioPortal does not load either.
_NOT_MUTATED = "(?:none|loh|wildtype)$"
_CHROMOSOME = re.compile(r"(?i)(?:chr)?(?:\d\d?|x|y|mt?)")
_CHANGE = re.compile(r"p\.\(?(?P<old>[A-Z*][A-Za-z*]*)\d+")
# By what follows the position. The first that matches counts.
_CHANGES = {
    "splice site": "splice",
    "frameshift": "fs",
    "nonsense": r"(?:\*|Ter|X)$",
    "in-frame": "del|ins|dup",
}
_WIDEST_UNNAMED, _CHANGES_TRIED = 20, 200


def is_maf(sheet: Sheet) -> bool:
    """Whether a sheet has a mutation on each line."""
    if has(sheet, "Tumor_Sample_Barcode", "Hugo_Symbol", "Variant_Classification"):
        return True
    found = _main_columns(sheet)
    if (classes := found["class"]) is None or None in found.values():
        return False
    cells = [row[classes] for row in sheet.preview]
    # A clinical table may name each patient's driver mutation.
    is_list = len({row[found["sample"] or 0] for row in sheet.preview}) < len(cells) / 2
    is_told = _are_classes(cells) or (is_list and _are_protein_changes(cells))
    return is_told and not find_endpoints(sheet.header)


def _main_columns(sheet: Sheet) -> dict[str, int | None]:
    """The samples, genes and classes of a list, by their names or else by what they hold."""
    named = {"sample": _SAMPLES, "gene": _GENES, "class": _CLASSES}
    found = {role: find(sheet, *names) for role, names in named.items()}
    if None not in found.values() or len(sheet.header) > _WIDEST_UNNAMED:
        return found
    cells = dict(enumerate(zip(*sheet.preview, strict=True)))
    tests = {"class": _are_classes, "gene": _are_genes, "sample": _come_in_runs}
    for role, test in tests.items():
        if found[role] is None:
            free = {at: own for at, own in cells.items() if at not in found.values()}
            fit = [at for at, own in free.items() if test(own)]
            if role == "class" and not fit:
                fit = [at for at, own in free.items() if _are_protein_changes(own)][:1]
            if len(fit) != 1:
                break
            found[role] = fit[0]
    return found


def _are_classes(cells: Sequence[str]) -> bool:
    words = Counter(squash(cell) for cell in cells if not is_missing(cell))
    known = sum(n for word, n in words.items() if _consequence(word) or _SILENT.search(word))
    return any(map(_consequence, words)) and known > words.total() / 4


def _are_protein_changes(cells: Iterable[str]) -> bool:
    written = [cell for cell in cells if not is_missing(cell)]
    return sum(bool(_CHANGE.match(cell)) for cell in written) > len(written) / 2


def _class_of_change(change: str) -> str:
    """The class that a change of the protein shows, such as ``p.R175H`` or ``p.Gln61Ter``."""
    if not (found := _CHANGE.match(change)):
        return "" if is_missing(change) else "unknown change"
    old, new = found["old"], change[found.end() :].rstrip(")")
    if new in ("=", old):
        return "silent"
    if old in ("*", "Ter") or new == "?":
        return "nonstop"
    return next((name for name, words in _CHANGES.items() if re.search(words, new)), "missense")


def _are_genes(cells: Sequence[str]) -> bool:
    symbols = to_symbols(sorted(set(cells)))
    return bool((symbols == symbols.index).mean() > 0.5)


def _come_in_runs(cells: Sequence[str]) -> bool:
    """Whether the lines of each id stand together, in a column that is no chromosome."""
    runs = [cell for cell, _ in itertools.groupby(cells)]
    are_ids = not any(_CHROMOSOME.fullmatch(cell) or is_missing(cell) for cell in runs)
    return are_ids and 2 < len(runs) == len(set(runs)) < len(cells) / 2


def _consequence(word: str) -> Consequence | None:
    return next((name for name, words in _CONSEQUENCES.items() if re.search(words, word)), None)


def read_calls(sheet: Sheet) -> pd.DataFrame:
    """A row for each mutation, with its ``sample``, ``gene``, ``class`` and ``status``."""
    others = {
        "patient": ("patient", "patient_id"),
        "region": ("Func.refGene", "Func"),
        "status": ("Mutation_Status",),
        "id": ("icgc_mutation_id",),
    }
    columns = _main_columns(sheet) | {name: find(sheet, *names) for name, names in others.items()}
    calls = read_records(sheet, columns)
    if _lacks_header(sheet, columns):
        first = {name: "" if at is None else sheet.header[at] for name, at in columns.items()}
        calls = pd.concat([pd.DataFrame([first], dtype=object), calls], ignore_index=True)
    if _are_protein_changes(calls["class"].unique()[:_CHANGES_TRIED]):
        calls["class"] = calls["class"].map(_class_of_change)
    # ANNOVAR gives a class only to exonic variants, and says elsewhere where the others lie.
    calls["class"] = calls["class"].mask(matching(calls["class"], r"(?:\.|NA)?$"), calls["region"])
    calls["class"] = calls["class"].replace("", "no class")
    return calls


def _lacks_header(sheet: Sheet, columns: dict[str, int | None]) -> bool:
    """Whether the first line is a mutation like the others."""
    above = {role: sheet.header[at] for role, at in columns.items() if at is not None}
    word = squash(above["class"])
    is_class = _consequence(word) or _SILENT.search(word) or _CHANGE.match(above["class"])
    recurs = any(row[columns["class"] or 0] == above["class"] for row in sheet.preview)
    return bool(is_class or recurs) and _are_genes([above["gene"]])


def read_sheet(sheet: Sheet, name: str, intake: Intake) -> None:
    """Take one list of mutations as a view."""
    source = sheet.source
    intake.add_view(name, source, "MAF", lambda: mutation_matrix(source, read_calls(sheet), intake))


def read_files(files: list[DataFile], intake: Intake) -> None:
    """Take MAFs as views. Those of different samples make one view together."""
    for view, lists in lists_by_view(files, "mutation", read_calls).items():
        source = source_of(list(lists), view)
        calls = pd.concat([calls for calls in lists.values() if len(calls)] or lists.values())
        sequenced = _sequenced(lists, source, intake) if len(lists) > 1 else None
        load = functools.partial(mutation_matrix, source, calls, intake, sequenced)
        intake.add_view(view, source, "MAF", load)
        intake.sources += [file.path for file in lists]


def _sequenced(
    lists: dict[DataFile, pd.DataFrame], source: str, intake: Intake
) -> list[str] | None:
    """The samples of empty files, if files are named after their samples."""
    if not any(UUID.search(file.name) for file in lists):
        names = sample_names(list(lists))
        if all((c["sample"] == name).all() for c, name in zip(lists.values(), names, strict=True)):
            return names
    empty = [file.path.name for file, calls in lists.items() if calls.empty]
    reason = f"No mutation, and so no sample's name, in {examples(empty)}. It is left out."
    intake.ledger.record(source, "assumed", "files", reason, empty)
    return None


def mutation_matrix(
    source: str, calls: pd.DataFrame, intake: Intake, sequenced: Iterable[str] | None = None
) -> Matrix:
    """1 where a sample has a non-silent mutation of a gene.

    `sequenced` lists every sample that was, mutated or not.
    """
    samples = text_index(sorted({*calls["sample"].unique(), *(sequenced or ())}))
    owners = calls[["sample", "patient"]].drop_duplicates().reset_index(drop=True)
    names_patients = len(owners) and not owners["patient"].isin(["", *samples]).any()
    if names_patients and owners["sample"].is_unique:
        intake.add_table(ClinicalTable(source, owners, id_column="sample"))
    counted = _non_silent(source, calls, intake)
    if counted.empty:
        raise InputError(f"{source} holds no non-silent mutation. Leave it out with `ignore=`.")
    columns, genes = pd.factorize(counted["gene"], sort=True)
    check_shape(source, len(samples), len(genes))
    rows = samples.get_indexer(pd.Index(counted["sample"]))
    values = np.zeros((len(samples), len(genes)), precision_for(len(samples) * len(genes)))
    values[rows, columns] = 1
    return Matrix(
        values,
        samples,
        genes,
        kind=Kind.BINARY,
        lists_only_mutated=sequenced is None,
        mutations=pd.DataFrame(
            {"row": rows, "column": columns, "consequence": counted["consequence"].to_numpy()}
        ),
    )


def _non_silent(source: str, calls: pd.DataFrame, intake: Intake) -> pd.DataFrame:
    """The calls that count, with their ``consequence``: all but those known to be silent."""
    ledger = intake.ledger
    refuted = matching(calls["status"], _NOT_MUTATED)
    if not refuted.all():
        reason = "Its Mutation_Status is None, LOH or Wildtype."
        ledger.record(source, "dropped", "rows", reason, count=int(refuted.sum()))
        calls = calls[~refuted]
    in_genes = calls[~calls["gene"].isin(["", "Unknown", "NA", "."])]
    classes = sorted(in_genes["class"].unique())
    ignored = [name for name in classes if name in intake.options.ignore]
    intake.record_ignored(source, "values", ignored)
    found = {name: _consequence(squash(name)) for name in classes if name not in ignored}
    unknown = [name for name in found if not found[name] and not _SILENT.search(squash(name))]
    reason = (
        f"Unknown classes of mutation count as non-silent: {examples(unknown, 10)}. To leave one "
        f"out, pass {keyword('ignore', next(iter(unknown), ''))}."
    )
    ledger.record(
        source, "assumed", "rows", reason, count=int(in_genes["class"].isin(unknown).sum())
    )
    consequences = in_genes["class"].map(found | dict.fromkeys(unknown, "other"))
    counted = in_genes.assign(consequence=consequences).dropna(subset="consequence")
    reason = "Silent, non-coding, or in no known gene."
    ledger.record(source, "dropped", "rows", reason, count=len(calls) - len(counted))
    # The ICGC repeats a mutation for each transcript that it affects.
    ordered = counted.sort_values("consequence", kind="stable")
    return ordered[(ordered["id"] == "") | ~ordered.duplicated(["sample", "gene", "id"])]
