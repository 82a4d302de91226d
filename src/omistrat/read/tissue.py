"""Normal tissue and tumours, told apart by the words in a clinical table."""

import re
from collections.abc import Collection, Iterable

import pandas as pd

from omistrat.cohort import Ledger
from omistrat.cohort.endpoints import follow_up_columns
from omistrat.errors import InputError
from omistrat.names import squash
from omistrat.read import vocabulary
from omistrat.read.barcodes import parse_barcode
from omistrat.read.intake import ClinicalTable, Matrix
from omistrat.read.profiles import repeated_runs

_NORMAL = re.compile(
    r"(?i)(?<!ab)normal(?![\W_]?like)|non[\W_]?(?:tumou?r|cancer|malignant|neoplastic)|adjacent|healthy"
    r"|peritumou?ral|^(?:control|nat)$"
)
_NORMAL_ID = re.compile(r"(?<=[\d\W_])(?:n|nat|normal)$|^normal(?=[\d\W_])")
_TUMOUR = re.compile(r"(?i)tumou?r|cancer|carcinoma|malignant|primary|metasta")
_GROUPING = re.compile(r"type|group|condition|status|class|label|diagnosis|disease|source|tissue")
_NOT_PRIMARY = re.compile(r"(?i)metasta|recurr|relaps|xenograft|cell line")
_MOST_LEVELS = 6
_CONTROL = re.compile(
    r"(?<![a-z])(?:[a-z]?qc|quality control|pool(?:ed)?|blank|empty(?! ?vec)|ntc|nist|uhrr"
    r"|calibrator|(?:plate|negative|positive) control)(?![a-z])(?!.*(?:pass|fail|ok|warn))"
)
# Of a sample these say the same, but of a treatment or a group they do not.
_REFERENCE = re.compile(r"(?<![a-z])(?:ref|reference|standard|std|bridge|buffer)(?![a-z])")
_TUMOUR_ID = re.compile(r"(?:\d|[\d\W_](?:t|tumou?r)\d?)$|^tumou?r(?=[\d\W_])")
_PAIRED_SHARE = 0.8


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
        levels = _levels(frame[column])
        if _are_initials(levels) and column in groupings:
            return column
        kinds = [_tissue(word) for word in levels] if len(levels) <= _MOST_LEVELS else []
        if "normal" not in kinds or "tumour" not in kinds:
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


def is_normal(words: pd.Series) -> pd.Series:
    """Which values of a tissue column stand for normal tissue."""
    levels = _levels(words)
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
    of_pairs = sum(bool(_NORMAL_ID.search(key) or _TUMOUR_ID.search(key)) for key in by_key)
    if of_pairs < _PAIRED_SHARE * len(by_key):
        return {}
    partners = {}
    for key, text in by_key.items():
        if match := _NORMAL_ID.search(key):
            before, after = key[: match.start()], key[match.end() :]
            keys = [before + word + after for word in ("t", "tumor", "tumour")]
            keys += [before[:-1]] if not before[-1:].isalnum() else []
            partners[text] = next((by_key[each] for each in keys if each in by_key), text)
    paired = sum(text != tumour for text, tumour in partners.items())
    return partners if paired >= max(2, len(partners) / 2) else {}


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
            key, levels = squash(str(name)), _levels(values)
            gives_roles = len(levels) <= _MOST_LEVELS and values.notna().all()
            if (gives_roles or _GROUPING.search(key)) and "qc" not in key:
                controls |= _controls_in(values)
            if len(levels) <= len(values) / _MOST_LEVELS and not patients >= ids:
                groups += [values.index[values == word] for word in levels]
    tried = {i for i in ids - patients if not parse_barcode(i) and not _NORMAL_ID.search(i.lower())}
    tried -= set(normals)
    # A subtype may be as uniform in one view, but runs of one material are so in every view.
    for matrix in matrices:
        own = tried.intersection(matrix.rows)
        tried -= own - repeated_runs(matrix, groups, own)
    controls |= tried
    controls &= ids
    return controls - patients if len(controls) < len(ids) / 2 else set()


def personal_columns(frame: pd.DataFrame) -> list[str]:
    """The columns that all samples of one patient share, and that no control has."""
    return follow_up_columns(frame.columns) + [
        name for name in frame.columns if squash(name) in ("age", "ageatdiagnosis")
    ]


def _controls_in(values: pd.Series) -> set[str]:
    of_sample = squash(str(values.name)) in vocabulary.TISSUE_COLUMNS
    levels = [word for word in _levels(values) if _names_control(word, of_sample=of_sample)]
    return set(values.index[values.isin(levels)])


def _names_control(text: str, *, of_sample: bool) -> bool:
    words = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|_", " ", text).lower()
    return bool(_CONTROL.search(words) or (of_sample and _REFERENCE.search(words)))


def is_primary(frame: pd.DataFrame) -> pd.Series:
    """Which rows do not call their sample a metastasis, a recurrence or a model."""
    primary = pd.Series(True, frame.index)
    for column in frame.columns:
        if squash(column) in vocabulary.TISSUE_COLUMNS:
            primary &= ~frame[column].isin(filter(_NOT_PRIMARY.search, _levels(frame[column])))
    return primary


def _are_initials(levels: list[str]) -> bool:
    return {word.upper() for word in levels} == {"T", "N"}


def _levels(values: pd.Series) -> list[str]:
    if values.dtype.kind in "biuf":
        return []
    return [word for word in values.dropna().unique() if isinstance(word, str)]


def _tissue(word: str) -> str | None:
    return "normal" if _NORMAL.search(word) else "tumour" if _TUMOUR.search(word) else None
