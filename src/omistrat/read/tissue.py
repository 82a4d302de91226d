"""Normal tissue and tumours, told apart by the words in a clinical table."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

import pandas as pd

from omistrat.cohort import Ledger
from omistrat.cohort.endpoints import follow_up_columns
from omistrat.errors import InputError
from omistrat.names import squash
from omistrat.read import vocabulary
from omistrat.read.barcodes import parse_barcode
from omistrat.read.intake import ClinicalTable, Matrix
from omistrat.read.likeness import Names, are_sample_accessions
from omistrat.read.profiles import are_no_patients, repeated_runs

_NORMAL = re.compile(
    r"(?i)(?<!ab)normal(?![\W_]?like)|non[\W_]?(?:tumou?r|cancer|malignant|neoplastic)|adjacent|healthy"
    r"|peritumou?ral|^(?:control|nat)$"
)
_NORMAL_ID = re.compile(r"(?<=[\d\W_])(?:n|nat|normal)$|^normal(?=[\d\W_])")
_TUMOUR = re.compile(r"(?i)tumou?r|cancer|carcinoma|malignant|primary|metasta")
_GROUPING = re.compile(r"type|group|condition|status|class|label|diagnosis|disease|source|tissue")
_NOT_PRIMARY = re.compile(r"(?i)metasta|recurr|relaps|xenograft|cell line")
MOST_LEVELS = 6
_CONTROL = re.compile(
    r"(?<![a-z])(?:[a-z]?qc|quality control|pool(?:ed)?|blank|empty(?! ?vec)|ntc|nist|uhrr"
    r"|calibrator|(?:plate|negative|positive) control)(?![a-z])(?!.*(?:pass|fail|ok|warn))"
)
# Of a sample these say the same, but of a treatment or a group they do not.
_REFERENCE = re.compile(r"(?<![a-z])(?:ref|reference|standard|std|bridge|buffer)(?![a-z])")
# A patient's number, with a label for the sample after it or before it.
_LABELLED = (
    re.compile(r"(?P<patient>.*\d)[\W_]?(?P<label>[a-z]+)\d?"),
    re.compile(r"(?P<patient>.+)[\W_](?P<label>[a-z]+)\d?"),
    re.compile(r"(?P<label>[a-z]+)[\W_]?(?P<patient>\d.*|(?<=[\W_]).+)"),
)
# In T2 and T5 it is the number that differs.
_VISIT = re.compile(r"(?P<patient>.*\d)[\W_]?(?P<label>[a-z]+\d+)")
_NORMAL_LABEL = re.compile(r"n|nt|nat|norm(?:al)?|adj(?:acent)?")
_TUMOUR_LABEL = re.compile(r"|t|tum[a-z]*|ca(?:ncer)?")
_PAIRED_SHARE, _NEARLY_ALL = 0.8, 0.9
MOST_LABELS = 3


def tissue_column(table: ClinicalTable, named: str | None, ledger: Ledger) -> str | None:
    """The column that tells normal tissue from tumours.

    That is one named as such, or a grouping whose every value is one or the other: a PAM50
    class of "Normal" is a tumour.
    """
    frame = table.frame
    if named:
        column = vocabulary.first_named(frame.columns, [squash(named)])
        if column and not (is_normal(frame[column]).any() or _controls_in(frame[column])):
            raise InputError(
                f"{table.source}: no value of `tissue={column!r}` says 'normal'. Name another."
            )
        return column
    by_name = [c for c in frame.columns if squash(c) in vocabulary.TISSUE_COLUMNS]
    for column in by_name:
        if is_normal(frame[column]).any():
            return column
    groupings = [name for name in frame.columns if _GROUPING.search(squash(name))]
    for column in [*groupings, *frame.columns.difference(groupings)]:
        levels = word_levels(frame[column])
        if _are_initials(levels) and column in groupings:
            return column
        kinds = [_tissue(word) for word in levels] if len(levels) <= MOST_LEVELS else []
        if "normal" not in kinds or "tumour" not in kinds:
            if _marks_no_patients(frame, column, table.source, ledger):
                return column
            continue
        if None not in kinds and column in groupings:
            return column
        # Under another name it may describe a patient's nodes or margins, if these are patients.
        personal = frame.loc[is_normal(frame[column]), personal_columns(frame)]
        is_tissue = None not in kinds and personal.isna().all(axis=None)
        reason = f"Column {column!r} holds {', '.join(sorted(levels))}, and " + (
            "the normal samples are set aside. To cluster them, pass `samples='all'`."
            if is_tissue
            else f"all are clustered. To set the normal samples aside, pass `tissue={column!r}`."
        )
        if None not in kinds or column in groupings:
            ledger.record(table.source, "assumed", "columns", reason, [column])
        if is_tissue:
            return column
    return next(iter(by_name), None)


def _marks_no_patients(frame: pd.DataFrame, column: str, source: str, ledger: Ledger) -> bool:
    """Whether a column's normal samples are just those without an age or a follow-up."""
    if frame[column].nunique() != 2 or not (personal := personal_columns(frame)):
        return False
    blank = frame[personal].isna().all(axis=1)
    if blank.sum() < 3 or not is_normal(frame[column]).equals(blank):
        return False
    reason = (
        f"Those with {frame.loc[blank, column].iloc[0]!r} in {column!r} have no age or follow-up, "
        "and are set aside as normal tissue. To cluster them, pass `samples='all'`."
    )
    ledger.record(source, "assumed", "columns", reason, [column])
    return True


def is_normal(words: pd.Series) -> pd.Series:
    """Which values of a tissue column stand for normal tissue."""
    levels = word_levels(words)
    normal = ["N", "n"] if _are_initials(levels) else filter(_NORMAL.search, levels)
    return words.isin(list(normal))


def normals_by_id(ids: Iterable[str]) -> dict[str, str]:
    """Ids such as ``P1_N`` and ``Normal_1``, each with the id of its tumour, or else its own.

    There are none unless most of them have a tumour beside them: ``P1_T``, ``P1`` or ``Tumor_1``.
    Nor are there where ids end in other letters too, as barcodes and serial numbers do. But ids
    that spell out their tissue need no partner.
    """
    by_key = {text.lower(): text for text in ids if not parse_barcode(text)}
    return _spelled_out_normals(by_key) | _paired_normals(by_key)


def _spelled_out_normals(by_key: dict[str, str]) -> dict[str, str]:
    tissues = {key: _tissue(key.replace("_", " ")) for key in by_key}
    told = [tissue for tissue in tissues.values() if tissue]
    if "tumour" not in told or len(told) < _PAIRED_SHARE * len(by_key):
        return {}
    return {text: text for key, text in by_key.items() if tissues[key] == "normal"}


def _paired_normals(by_key: dict[str, str]) -> dict[str, str]:
    for pattern in _LABELLED:
        groups = list(_by_label(by_key.values(), pattern).values())
        partners = {
            text: next(
                (group[other] for other in sorted(group) if _is_tumour_of(other, label)), text
            )
            for group in groups
            for label, text in group.items()
            if _NORMAL_LABEL.fullmatch(label)
        }
        if sum(text != tumour for text, tumour in partners.items()) >= max(2, len(partners) / 2):
            return partners
    return {}


def _is_tumour_of(label: str, normal: str) -> bool:
    """N is also negative, or no response, and NT not treated, unless the partner is a tumour."""
    if len(normal) <= 2:
        return bool(_TUMOUR_LABEL.fullmatch(label))
    return not _NORMAL_LABEL.fullmatch(label)


def labelled_pairs(ids: Collection[str]) -> dict[str, str]:
    """Ids that differ only in a label at their end, as ``P1_pre`` and ``P1_post`` do."""
    plain = [text for text in ids if not parse_barcode(text)]
    for pattern in (_LABELLED[0], _VISIT):
        groups = _by_label(plain, pattern).values()
        pairs = dict(sorted(group.values())[:2] for group in groups if len(group) > 1)
        if len(pairs) >= max(3, len(groups) / 5):
            return pairs
    return {}


def _by_label(ids: Iterable[str], pattern: re.Pattern[str]) -> dict[str, dict[str, str]]:
    """Each patient's ids by their labels; none unless a few labels cover nearly all ids."""
    groups, labels = defaultdict[str, dict[str, str]](dict), Counter[str]()
    for text in sorted(ids):
        found = pattern.fullmatch(text.lower())
        patient, label = found.group("patient", "label") if found else (text.lower(), "")
        groups[patient].setdefault(label, text)
        labels[label] += 1
    usual = sum(count for _, count in labels.most_common(MOST_LABELS))
    return groups if usual >= _PAIRED_SHARE * labels.total() else {}


def find_controls(
    matrices: Collection[Matrix], tables: list[ClinicalTable], normals: Collection[str]
) -> set[str]:
    """The samples that are no one's: pooled QC runs, blanks and references.

    Their id, their type or their values say so, they are a minority, and they have no age or
    follow-up. `normals` may be very alike without being one material.
    """
    ids = {text for matrix in matrices for text in matrix.rows}
    # The letters of a barcode are arbitrary: TCGA-QC-A6FX is a patient.
    controls = {i for i in ids if _names_control(i, of_sample=True) and not parse_barcode(i)}
    groups: list[pd.Index] = []
    patients: set[str] = set()
    for table in tables:
        personal = table.frame[personal_columns(table.frame)].apply(pd.to_numeric, errors="coerce")
        patients |= set(personal.index[(personal > 0).any(axis=1)])
        for name, values in table.frame.items():
            # Under any name, a column may give every sample one of a few roles.
            key, levels = squash(str(name)), word_levels(values)
            gives_roles = len(levels) <= MOST_LEVELS and values.notna().all()
            if (gives_roles or _GROUPING.search(key)) and "qc" not in key:
                controls |= _controls_in(values)
            if len(levels) <= len(values) / MOST_LEVELS and not patients >= ids:
                groups += [values.index[values == word] for word in levels]
    tried = {i for i in ids - patients if not parse_barcode(i) and not _NORMAL_ID.search(i.lower())}
    tried -= set(normals)
    # A subtype may be as uniform in one view, but runs of one material are so in every view.
    for matrix in matrices:
        own = tried.intersection(matrix.rows)
        tried -= own - repeated_runs(matrix, groups, own)
    controls |= tried
    for matrix in matrices:
        controls |= are_no_patients(matrix, set(odd_ids(matrix, tables)).difference(normals))
    controls &= ids
    return controls - patients if len(controls) < len(ids) / 2 else set()


def odd_ids(matrix: Matrix, tables: list[ClinicalTable]) -> list[str]:
    """The few samples that are named unlike all the others, and that no clinical table knows."""
    known = {
        text for table in tables if table.source != matrix.source for text in table.frame.index
    }
    strangers = [text for text in matrix.rows if text not in known]
    names = Names.of(list(matrix.rows), are_sample_accessions) if strangers else None
    if names is None or names.share < _NEARLY_ALL:
        return []
    odd = itertools.compress(strangers, ~names.are_alike(strangers))
    stems = tuple(stem for stem in names.stems if len(stem) > 2)
    return sorted(
        i for i in odd if not (i.lower().startswith(stems) or _NORMAL_ID.search(i.lower()))
    )


def doubtful_ids(matrix: Matrix, tables: list[ClinicalTable]) -> list[str]:
    """The odd ids with a second sign: the others have a clinical row, or this is a word.

    A name alone is none, since each site of a study numbers its samples in its own way.
    """
    odd = odd_ids(matrix, tables)
    if any(table.source != matrix.source for table in tables):
        return odd
    return [text for text in odd if not re.search(r"\d", text) or _NORMAL.search(text)]


def personal_columns(frame: pd.DataFrame) -> list[str]:
    """The columns that all samples of one patient share, and that no control has."""
    return follow_up_columns(frame.columns) + [
        name for name in frame.columns if squash(name) in ("age", "ageatdiagnosis")
    ]


def _controls_in(values: pd.Series) -> set[str]:
    of_sample = squash(str(values.name)) in vocabulary.TISSUE_COLUMNS
    levels = [word for word in word_levels(values) if _names_control(word, of_sample=of_sample)]
    return set(values.index[values.isin(levels)])


def _names_control(text: str, *, of_sample: bool) -> bool:
    words = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|_", " ", text).lower()
    return bool(_CONTROL.search(words) or (of_sample and _REFERENCE.search(words)))


def is_primary(frame: pd.DataFrame) -> pd.Series:
    """Which rows do not call their sample a metastasis, a recurrence or a model."""
    primary = pd.Series(True, frame.index)
    for column in frame.columns:
        if squash(column) in vocabulary.TISSUE_COLUMNS:
            primary &= ~frame[column].isin(filter(_NOT_PRIMARY.search, word_levels(frame[column])))
    return primary


def _are_initials(levels: list[str]) -> bool:
    return {word.upper() for word in levels} == {"T", "N"}


def word_levels(values: pd.Series) -> list[str]:
    """The distinct words in a column."""
    if values.dtype.kind in "biuf":
        return []
    return [word for word in values.dropna().unique() if isinstance(word, str)]


def _tissue(word: str) -> str | None:
    return "normal" if _NORMAL.search(word) else "tumour" if _TUMOUR.search(word) else None
