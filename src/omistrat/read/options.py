"""The user's word on whatever the files leave open."""

import io
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from omistrat.cohort import SurvivalColumns
from omistrat.errors import InputError, check_choice
from omistrat.names import find_name

_CHOICES = {
    "samples": ("tumour", "all"),
    "replicates": ("first", "last", "mean"),
    "features": ("auto", "symbols", "keep"),
    "repeated_features": ("highest", "mean", "sum"),
    "platforms": ("shared", "commonest"),
    "absent_from_maf": ("missing", "wild-type"),
    "decimal": (".", ","),
}


@dataclass(frozen=True)
class ReadOptions(SurvivalColumns):
    """The keywords of `read_cohort`. None is needed for files that can be read only one way.

    Attributes
    ----------
    clinical
        The clinical table, as a file or a DataFrame, in place of any that the data holds.
    kinds
        The `Kind` of any view whose values should not be recognised from their range.
    ignore
        Files, views, columns, samples or features to leave out, by name.
    patients_in
        ``"rows"`` or ``"columns"``; for one view, ``"mrna=rows"`` or ``{"mrna": "rows"}``.
    id_column
        The clinical column that holds the ids of the views.
    samples
        ``"tumour"``: one tumour sample for each patient, with normal tissue set aside.
        ``"all"``: every sample under its own id, with its `patient` and `tissue` in `clinical`.
    tissue
        The clinical column that tells normal tissue from tumours.
    replicates
        For a patient with several samples or rows: the ``"first"``, ``"last"`` or ``"mean"``.
    features
        ``"auto"``: Ensembl and Entrez gene ids become symbols, and nothing is merged.
        ``"symbols"``: so do aliases, proteins and probes, averaged by gene. ``"keep"``: as written.
    probe_genes
        A table of probes and their genes, such as an Illumina manifest, to average probes by.
    repeated_features
        For rows of one name that differ: the one with the ``"highest"`` mean, their ``"mean"``
        or their ``"sum"``.
    measure
        Which of a file's several measures to read: ``"tpm_unstranded"``, ``"iBAQ"``, a layer,
        a cBioPortal profile.
    platforms
        For GDC files from several platforms: the ``"shared"`` features, or the ``"commonest"``.
    absent_from_maf
        A patient with no line in a MAF is ``"missing"`` or ``"wild-type"``.
    decimal
        The decimal mark, ``"."`` or ``","``; the other one then groups thousands.
    encoding
        Of text files, if not UTF-8.
    known_features
        Feature names that are expected, such as a model's, to tell features from patients by.
    check_survival
        Whether to refuse survival that is faulty or has no event, or to leave that to its users.
    """

    clinical: Any = None
    kinds: Mapping[str, str] = field(default_factory=dict)
    ignore: Collection[str] = ()
    patients_in: Any = ()
    id_column: str | None = None
    samples: str = "tumour"
    tissue: str | None = None
    replicates: str | None = None
    features: str = "auto"
    probe_genes: str | os.PathLike[str] | None = None
    repeated_features: str | None = None
    measure: Sequence[str] = ()
    platforms: str | None = None
    absent_from_maf: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"
    known_features: Collection[str] = ()
    check_survival: bool = True

    @classmethod
    def build(cls, keywords: Mapping[str, Any]) -> "ReadOptions":
        """Checked options. A keyword that is None keeps its default."""
        given = {name: value for name, value in keywords.items() if value is not None}
        for name, value in given.items():
            check_choice("option", name, [each.name for each in fields(cls)])
            if name in _CHOICES:
                given[name] = find_name(f"--{name.replace('_', '-')}", value, _CHOICES[name])
            if name in ("ignore", "measure", "patients_in") and isinstance(value, str):
                given[name] = [value]
        try:
            io.TextIOWrapper(io.BytesIO(), given.get("encoding", "utf-8"))
        except LookupError:
            raise InputError(f"There is no --encoding {given['encoding']!r}.") from None
        return cls(**given)

    @property
    def orientations(self) -> dict[str, str]:
        """`patients_in` by view, with the empty name for every view."""
        named = self.patients_in
        if not isinstance(named, Mapping):
            named = dict(item.rpartition("=")[::2] for item in named)
        axes = ("rows", "columns")
        return {view: find_name("--patients-in", axis, axes) for view, axis in named.items()}

    @property
    def survival_columns(self) -> SurvivalColumns:
        """The options that a `Cohort` keeps."""
        return SurvivalColumns(**{f.name: getattr(self, f.name) for f in fields(SurvivalColumns)})
