"""The cohort: several matrices over overlapping patients, and their clinical table."""

import copy
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from omistrat.cohort.blocks import is_sparse, sparse_frame, sparse_rows
from omistrat.cohort.kinds import Kind, check_declared, profile_values, recognise
from omistrat.cohort.ledger import Ledger
from omistrat.cohort.options import SurvivalColumns
from omistrat.cohort.survival import Survival, find_survival, outcome_columns
from omistrat.errors import InputError, examples
from omistrat.limits import MAX_FEATURES
from omistrat.names import find_name


class Cohort:
    """Omics views of a set of patients. Views may cover different patients.

    Parameters
    ----------
    views
        A DataFrame for each view, with patients in rows. They are not copied and never changed.
    clinical
        A table indexed by patient.
    kinds
        The `Kind` of any view whose values should not be recognised from their range.
    normals
        Normal tissue for some views, with samples in rows. It is never clustered. A sample that
        is named after a patient is that patient's matched normal.
    mutations
        For a view made from a list of mutations, a row for each non-silent one: its ``patient``,
        ``gene`` and ``consequence``.
    survival_columns
        Where survival is, when the column names do not tell.
    ledger, sources
        What a reader did to the files, and which files those were.

    Attributes
    ----------
    patients
        Everyone with at least one view, as text, in order of first appearance.
    clinical
        A row for each of `patients`; no columns if none was given.

    Examples
    --------
    >>> mrna = pd.DataFrame({"TP53": [1.5, -0.2], "ESR1": [0.3, 2.1]}, index=["P1", "P2"])
    >>> clinical = pd.DataFrame({"os_days": [420, 910], "os_event": [1, 0]}, index=["P1", "P2"])
    >>> Cohort({"mrna": mrna}, clinical).survival.table["event"].tolist()
    [True, False]
    """

    def __init__(
        self,
        views: Mapping[str, Any],
        clinical: pd.DataFrame | None = None,
        *,
        kinds: Mapping[str, Kind | str] | None = None,
        normals: Mapping[str, pd.DataFrame] | None = None,
        mutations: Mapping[str, pd.DataFrame] | None = None,
        survival_columns: SurvivalColumns | None = None,
        ledger: Ledger | None = None,
        sources: Iterable[Path] = (),
    ) -> None:
        if not isinstance(views, Mapping) or not views:
            raise InputError("A cohort needs at least one named view: Cohort({'mrna': frame}).")
        self.ledger = Ledger(ledger or ())
        self.sources = tuple(sources)
        self.mutations = dict(mutations or {})
        self.survival_columns = survival_columns or SurvivalColumns()
        self.views: dict[str, pd.DataFrame] = {}
        self.kinds: dict[str, Kind] = {}
        names = [str(name) for name in views]
        declared = {find_name("view", name, names): kind for name, kind in (kinds or {}).items()}
        frames = {str(name): _numeric_frame(str(name), values) for name, values in views.items()}
        for name, frame in frames.items():
            self._add_view(name, frame, declared.get(name))
        self.normals = {name: _numeric_frame(name, f) for name, f in (normals or {}).items()}
        # An empty row keeps its patient's place, so that labels line up with the rows given.
        first, *others = (frame.index for frame in frames.values())
        self.patients = first.append(others).unique().rename("patient")
        self.patients = self.patients[self.presence.any(axis=1)]
        self._check_overlap()
        self.clinical = self._aligned_clinical(clinical)
        # In a subset, the table that it was cut from.
        self._whole_clinical: pd.DataFrame | None = None

    @cached_property
    def survival(self) -> Survival | None:
        """Follow-up from the clinical table, or None where it has none."""
        return find_survival(self.clinical, self.survival_columns, self._whole_clinical)

    @property
    def outcome_columns(self) -> list[str]:
        """Clinical columns that tell of an outcome, and so may never help to find subtypes."""
        return outcome_columns(self.clinical, self.survival_columns)

    @property
    def presence(self) -> pd.DataFrame:
        """Patients × views: who has which."""
        present = {name: self.patients.isin(frame.index) for name, frame in self.views.items()}
        return pd.DataFrame(present, index=self.patients)

    @property
    def shape(self) -> tuple[int, int]:
        """Patients, and features over all views."""
        return len(self.patients), sum(frame.shape[1] for frame in self.views.values())

    def subset(self, patients: Iterable[str]) -> "Cohort":
        """These patients, in this order. A view that none of them has is left out."""
        wanted = pd.Index(patients, name="patient")
        strangers = wanted.difference(self.patients)
        if len(strangers):
            raise InputError(f"The cohort has no patient {examples(strangers)}.")
        if wanted.has_duplicates:
            raise InputError("A subset can hold each patient only once.")
        views = {name: _rows(frame, wanted) for name, frame in self.views.items()}
        return self._changed(
            patients=wanted,
            views={name: frame for name, frame in views.items() if len(frame)},
            clinical=self.clinical.loc[wanted],
            _whole_clinical=self.clinical if self._whole_clinical is None else self._whole_clinical,
        )

    def canonical(self) -> "Cohort":
        """Patients and views sorted by name, so that no result depends on the input's order."""
        ordered = self.subset(self.patients.sort_values())
        return ordered._changed(views=dict(sorted(ordered.views.items())))

    def only_views(self, names: Iterable[str]) -> "Cohort":
        """These views, and the patients who have at least one of them."""
        wanted = [find_name("view", name, self.views) for name in names]
        reduced = self._changed(views={name: self.views[name] for name in wanted})
        return reduced.subset(self.patients[reduced.presence.any(axis=1)])

    def with_view(self, name: str, frame: pd.DataFrame, kind: Kind | None = None) -> "Cohort":
        """A cohort in which this view of its patients is added or replaced."""
        normals = {other: normal for other, normal in self.normals.items() if other != name}
        changed = self._changed(normals=normals)
        changed._add_view(name, _numeric_frame(name, _rows(frame, self.patients)), kind)
        return changed

    def with_clinical(self, clinical: pd.DataFrame) -> "Cohort":
        """A cohort with another clinical table."""
        changed = self._changed(_whole_clinical=None)
        changed.clinical = changed._aligned_clinical(clinical)
        return changed

    def with_survival(self, **columns: Any) -> "Cohort":
        """A cohort whose survival is read as told; the keywords are those of `SurvivalColumns`."""
        given = SurvivalColumns.build(dict(self.survival_columns) | columns)
        return self._changed(survival_columns=given)

    def __len__(self) -> int:
        return len(self.patients)

    def __getitem__(self, rows: Any) -> "Cohort":
        """Patients by position or mask, which is how scikit-learn splits data."""
        rows = rows[0] if isinstance(rows, tuple) else rows
        return self.subset(
            self.patients[[int(rows)] if isinstance(rows, int | np.integer) else rows]
        )

    def describe(self) -> pd.DataFrame:
        """A row for each view: its size and its kind of values."""
        return pd.DataFrame(
            [(name, *f.shape, self.kinds[name].description) for name, f in self.views.items()],
            columns=["view", "patients", "features", "values"],
        )

    def __repr__(self) -> str:
        return f"{self._headline()}\n{self.describe().to_string(index=False)}"

    def _repr_html_(self) -> str:
        return f"<p><b>{self._headline()}</b></p>{self.describe().to_html(index=False, border=0)}"

    def _headline(self) -> str:
        return f"Cohort of {len(self):,} patients, {self.clinical.shape[1]} clinical columns"

    def _changed(self, **attributes: Any) -> "Cohort":
        changed = copy.copy(self)
        vars(changed).pop("survival", None)
        vars(changed).update({"views": dict(self.views), **attributes})
        changed.ledger = Ledger(self.ledger)
        changed.kinds = {name: self.kinds[name] for name in changed.views}
        changed.mutations = {
            name: table[table["patient"].isin(changed.patients)]
            for name, table in self.mutations.items()
            if name in changed.views
        }
        return changed

    def _add_view(self, name: str, frame: pd.DataFrame, declared: Kind | str | None) -> None:
        profile = profile_values(name, frame)
        empty = profile.measured_per_patient == 0
        if empty.all():
            raise InputError(
                f"{name}: every value is missing. Leave it out with `ignore={name!r}`."
            )
        self.ledger.record(name, "dropped", "samples", "No value at all.", frame.index[empty])
        self.views[name] = frame[~empty] if empty.any() else frame
        if declared is None:
            self.kinds[name] = recognise(name, frame, profile, self.ledger)
        else:
            self.kinds[name] = Kind(find_name("kind of values", declared, Kind))
            check_declared(name, self.kinds[name], profile)

    def _check_overlap(self) -> None:
        if len(self.views) == 1:
            return
        presence = self.presence
        linked = presence[presence.sum(axis=1) > 1].any()
        for name in linked.index[~linked]:
            other = next(view for view in self.views if view != name)
            raise InputError(
                f"{name} shares no patient id with the other views: it has "
                f"{examples(self.views[name].index)}, and {other} has "
                f"{examples(self.views[other].index)}. Use the same ids in every view."
            )

    def _aligned_clinical(self, clinical: pd.DataFrame | None) -> pd.DataFrame:
        if clinical is None:
            return pd.DataFrame(index=self.patients)
        table = clinical.set_axis(_as_text(clinical.index)).rename(columns=str)
        _refuse_repeats("The clinical table", "patient", table.index)
        _refuse_repeats("The clinical table", "column", table.columns)
        known = table.index.isin(self.patients)
        if not known.any():
            raise InputError(
                f"The clinical table shares no patient id with the views: it has "
                f"{examples(table.index)}, and they have {examples(self.patients)}. "
                "Index it by the ids of the views."
            )
        self.ledger.record("clinical", "dropped", "samples", "In no view.", table.index[~known])
        return table.reindex(self.patients)


def as_cohort(data: Any) -> Cohort:
    """A cohort from named views, a list of them, an AnnData, a MuData, or one matrix.

    Patients are in rows, and keep their order. A Series is one patient.
    """
    if isinstance(data, Cohort):
        return data
    if hasattr(data, "obs_names"):
        return _from_annotated(data)
    if isinstance(data, pd.Series):
        data = data.to_frame().T
    data = name_views(data)
    return Cohort(data if isinstance(data, Mapping) else {"data": data})


def name_views(data: Any) -> Any:
    """A list of matrices as ``view_1``, ``view_2``...; anything else as it is."""
    if isinstance(data, list | tuple) and data and all(len(_shape(item)) == 2 for item in data):
        return {f"view_{number}": item for number, item in enumerate(data, 1)}
    return data


def _from_annotated(data: Any) -> Cohort:
    if hasattr(data, "mod"):
        views = dict(data.mod)
    else:
        views = {data.uns.get("omistrat", {}).get("view", "data"): data}
    kinds = {name: view.uns.get("omistrat", {}).get("kind") for name, view in views.items()}
    clinical = data.obs.astype(dict.fromkeys(data.obs.select_dtypes("category"), object))
    cohort = Cohort(views, clinical, kinds={name: kind for name, kind in kinds.items() if kind})
    return cohort.subset(data.obs_names[data.obs_names.isin(cohort.patients)])


def _shape(values: Any) -> tuple[int, ...]:
    return values.shape if hasattr(values, "shape") else np.shape(np.array(values, dtype=object))


def _numeric_frame(name: str, values: Any) -> pd.DataFrame:
    if hasattr(values, "obs_names"):
        if getattr(values, "X", None) is None:
            raise InputError(f"{name} has no X. Give a MuData, or a layer, to read_cohort.")
        matrix = values.X.to_memory() if hasattr(values.X, "to_memory") else values.X
        as_frame = sparse_frame if scipy.sparse.issparse(matrix) else pd.DataFrame
        values = as_frame(matrix, values.obs_names, values.var_names)
    elif scipy.sparse.issparse(values):
        values = sparse_frame(values, range(values.shape[0]), range(values.shape[1]))
    if len(shape := _shape(values)) != 2 or 0 in shape:
        raise InputError(
            f"{name}: a view is a matrix of patients × features, but its shape is {shape}."
        )
    frame = pd.DataFrame(values, copy=False).copy(deep=False)
    if frame.shape[1] > MAX_FEATURES:
        raise InputError(
            f"{name} has {frame.shape[1]:,} features; a view takes at most {MAX_FEATURES:,}. "
            "Filter or summarise them first."
        )
    frame.index = _as_text(frame.index).rename("patient")
    frame.columns = _as_text(frame.columns).rename("feature")
    _refuse_repeats(name, "patient", frame.index)
    _refuse_repeats(name, "feature", frame.columns)
    if is_sparse(frame):
        return frame
    precision = np.float32 if (frame.dtypes == np.float32).all() else np.float64
    try:
        # One array behind the frame, so that reading it later never copies.
        return pd.DataFrame(_as_floats(frame, precision), frame.index, frame.columns, copy=False)
    except (TypeError, ValueError) as error:
        text = frame.notna() & frame.apply(pd.to_numeric, errors="coerce").isna()
        row, column = np.argwhere(text.to_numpy())[0]
        raise InputError(
            f"{name}: feature {frame.columns[column]!r} of {frame.index[row]!r} holds "
            f"{frame.iat[row, column]!r}, which is not a number. Remove it, or make it NaN."
        ) from error


def _as_floats(frame: pd.DataFrame, precision: type) -> np.ndarray:
    values = frame.to_numpy()
    if values.dtype == object:
        values = np.where(pd.isna(values), np.nan, values)
    return values.astype(precision, copy=False)


def _as_text(index: pd.Index) -> pd.Index:
    return index if index.inferred_type == "string" else pd.Index([str(item) for item in index])


def _refuse_repeats(where: str, what: str, names: pd.Index) -> None:
    if names.has_duplicates:
        repeated = examples(names[names.duplicated()].unique())
        raise InputError(
            f"{where} repeats the {what} {repeated}. Keep one of each, or rename them."
        )


def _rows(frame: pd.DataFrame, patients: pd.Index) -> pd.DataFrame:
    held = patients[patients.isin(frame.index)]
    if held.equals(frame.index):
        return frame
    return sparse_rows(frame, held) if is_sparse(frame) else frame.loc[held]
