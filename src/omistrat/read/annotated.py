"""AnnData and MuData, in and out."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from omistrat.cohort import Cohort, Kind
from omistrat.cohort.blocks import is_sparse, sparse_matrix
from omistrat.errors import InputError, check_choice, examples, import_extra
from omistrat.limits import check_memory
from omistrat.read.arrays import check_shape, precision_for
from omistrat.read.intake import ClinicalTable, Intake, Matrix, text_index
from omistrat.read.portals.files import DataFile
from omistrat.read.streams import check_unpacked_size, damaged

_SUBTYPE_COLUMNS = {"subtype": "omistrat_subtype", "confidence": "omistrat_confidence"}


def read_files(files: list[DataFile], intake: Intake) -> None:
    """Read ``.h5ad`` and ``.h5mu`` files."""
    for file in files:
        _read_file(file.path, file.view, intake)


def _read_file(path: Path, name: str, intake: Intake) -> None:
    is_single = path.suffix.lower() == ".h5ad"
    library = _library("anndata" if is_single else "mudata", f"Reading {path.name}")
    try:
        _check_size(path)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Of repeated names, which are dealt with later.
            data = library.read_h5ad(path) if is_single else library.read_h5mu(path)
    except InputError:
        raise
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise damaged(path, error) from error
    intake.sources.append(path)
    read_object(data, name, path.name, intake, owned=True)


def _library(name: str, needed_for: str) -> Any:
    return import_extra(name, extra="anndata", needed_for=needed_for)


def _check_size(path: Path) -> None:
    h5py = _library("h5py", f"Reading {path.name}")
    sizes: list[int] = []
    with h5py.File(path) as file:
        file.visititems(lambda _, item: sizes.append(getattr(item, "nbytes", 0)))
    check_unpacked_size(path.name, sum(sizes))
    check_memory(sum(sizes), path.name, "Save it with fewer layers, cells or features.")


def read_object(data: Any, name: str, source: str, intake: Intake, *, owned: bool = False) -> None:
    """Take the views of an AnnData or a MuData, and its `obs` as the clinical table."""
    if hasattr(data, "mod"):
        # MuData mirrors the columns of each modality's own table as "modality:column".
        mirrored = tuple(f"{modality}:" for modality in data.mod)
        _add_obs(
            data.obs.loc[:, [not str(c).startswith(mirrored) for c in data.obs]], source, intake
        )
        for modality, part in data.mod.items():
            _read_view(part, modality, f"{source} [{modality}]", intake, owned)
    else:
        _read_view(data, data.uns.get("omistrat", {}).get("view", name), source, intake, owned)


def _read_view(data: Any, view: str, source: str, intake: Intake, owned: bool) -> None:
    intake.add_view(view, source, "AnnData", lambda: _matrix(data, source, intake, owned))
    if view in intake.matrices:
        _add_obs(data.obs, source, intake)


def _matrix(data: Any, source: str, intake: Intake, owned: bool) -> Matrix:
    layers = {str(name): layer for name, layer in data.layers.items() if name is not None}
    layers = ({} if data.X is None else {"X": data.X}) | layers
    if not layers:
        raise InputError(f"{source} holds no values: it has neither X nor a layer.")
    chosen = intake.measure(source, layers, "X" if "X" in layers else None)
    if len(layers) > 1 and not intake.options.measure:
        reason = f"X is read. For a layer ({examples(list(layers)[1:], 6)}), pass `measure=`."
        intake.ledger.record(source, "assumed", "columns", reason, ["X"])
    values = layers[chosen]
    values = values.to_memory() if hasattr(values, "to_memory") else values
    check_shape(source, *values.shape, dense=not scipy.sparse.issparse(values))
    if scipy.sparse.issparse(values):
        values = scipy.sparse.csr_array(values)
    else:
        precision = np.float32 if values.dtype == np.float32 else precision_for(values.size)
        values = np.array(values, dtype=precision, copy=None if owned else True)
    kind = data.uns.get("omistrat", {}).get("kind") if chosen == "X" else None
    return Matrix(
        values,
        text_index([str(name) for name in data.obs_names]),
        text_index([str(name) for name in data.var_names]),
        kind=kind if kind in list(Kind) else None,
        corner=str(data.var_names.name or ""),
        annotation={
            str(c): data.var[c].astype(object).fillna("").astype(str).to_numpy(object)
            for c in data.var
            if data.var[c].dtype.kind not in "biuf"
        },
    )


def _add_obs(obs: pd.DataFrame, source: str, intake: Intake) -> None:
    if obs.shape[1]:
        frame = obs.astype(dict.fromkeys(obs.select_dtypes("category"), object))
        frame = frame.rename(columns=str).rename_axis("").reset_index()
        intake.add_table(ClinicalTable(source, frame, id_column=""))


def to_anndata(
    cohort: Cohort, subtypes: pd.DataFrame | None = None, view: str | None = None
) -> Any:
    """One view as an AnnData, with the clinical table in `obs`.

    `subtypes` is indexed by patient, as `Result.subtypes` is. It becomes the columns
    ``omistrat_subtype`` and ``omistrat_confidence``, and ``subtype`` too where that name is free.

    Examples
    --------
    >>> from omistrat import simulate_cohort
    >>> to_anndata(simulate_cohort(), view="mrna").uns["omistrat"]["view"]
    'mrna'
    """
    if view is None and len(cohort.views) > 1:
        raise InputError(
            f"An AnnData holds one view, and there are {examples(cohort.views, 10)}. "
            "Name one with view=, or use to_mudata."
        )
    view = view or next(iter(cohort.views))
    check_choice("view", view, cohort.views)
    return _anndata(cohort, view, _obs(cohort, subtypes))


def to_mudata(cohort: Cohort, subtypes: pd.DataFrame | None = None) -> Any:
    """Every view as a modality of a MuData, whose `obs` is as in `to_anndata`.

    Examples
    --------
    >>> from omistrat import simulate_cohort
    >>> "mrna" in to_mudata(simulate_cohort()).mod
    True
    """
    mudata = _library("mudata", "Writing a MuData")
    obs = _obs(cohort, subtypes)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Views may well share gene names.
        data = mudata.MuData({view: _anndata(cohort, view, obs[[]]) for view in cohort.views})
    data.obs = obs.loc[data.obs_names]
    return data


def _anndata(cohort: Cohort, view: str, obs: pd.DataFrame) -> Any:
    frame = cohort.views[view]
    return _library("anndata", "Writing an AnnData").AnnData(
        sparse_matrix(frame).tocsr() if is_sparse(frame) else frame.to_numpy(copy=True),
        obs=obs.loc[frame.index].rename_axis(None),
        var=pd.DataFrame(index=pd.Index(frame.columns, dtype=object, name=None)),
        uns={"omistrat": {"view": view, "kind": str(cohort.kinds[view])}},
    )


def _obs(cohort: Cohort, subtypes: pd.DataFrame | None) -> pd.DataFrame:
    obs = cohort.clinical.rename_axis(None)
    if subtypes is not None:
        found = pd.DataFrame(subtypes).astype({"subtype": str}).reindex(obs.index)
        for column in found.columns.intersection(list(_SUBTYPE_COLUMNS)):
            names = [_SUBTYPE_COLUMNS[column], *([] if column in obs else [column])]
            obs = obs.assign(**dict.fromkeys(names, found[column]))
    # HDF5 cannot store text with gaps, but it can store categories with gaps.
    words = obs.select_dtypes(exclude=["number", "bool"])
    return obs.assign(
        **{c: words[c].map(str, na_action="ignore").astype("category") for c in words.columns}
    )
