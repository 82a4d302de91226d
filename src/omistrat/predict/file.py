"""The model file: a zip of ``model.json`` and NumPy arrays of 32-bit floats."""

import io
import json
import zipfile
import zlib
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tokenize import TokenError
from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, ValidationError, model_validator

from omistrat.cohort import Kind
from omistrat.errors import InputError
from omistrat.linalg import Array
from omistrat.predict.discriminant import Discriminant
from omistrat.predict.limits import Limits, Usual
from omistrat.predict.view_model import ViewModel, as_stored
from omistrat.storage import whole_file
from omistrat.subtypes import Subtype

FORMAT_VERSION = 2
_FORMAT = "omistrat-model"
_MANIFEST = "model.json"
_FLOAT = np.dtype("<f4")
_MOST_BYTES, _MOST_MANIFEST_BYTES = 256 * 2**20, 8 * 2**20
_MOST_FACTORS, _MOST_SUBTYPES = 4000, 2000

Count = Annotated[int, Field(ge=1, le=10**9)]
# One wrong item is enough: an error for each of millions would fill the memory.
_PER_SUBTYPE = Field(max_length=_MOST_SUBTYPES, fail_fast=True)


@dataclass(frozen=True, repr=False)
class StoredModel:
    """All that a model file holds."""

    subtypes: tuple[Subtype, ...]
    discriminant: Discriminant
    relative_risks: tuple[float, ...] = ()
    descriptions: tuple[str, ...] = ()


class _Usual(BaseModel):
    mean: float = Field(ge=-100, le=100)
    deviation: float = Field(gt=0, le=1000)


class _Limits(BaseModel):
    distance: _Usual
    shared: _Usual
    adjusted_distance: _Usual
    adjusted_from_subtype: _Usual
    slopes: list[Annotated[float, Field(ge=-1e6, le=1e6)]] = Field(fail_fast=True)

    def read(self) -> Limits:
        usual = {name: Usual(**dict(each)) for name, each in self if name != "slopes"}
        return Limits(slopes=tuple(self.slopes), **usual)


class _View(BaseModel):
    name: str
    kind: Kind
    factors: Count
    limits: _Limits | None = None
    referenced: bool = False
    features: list[str] = Field(min_length=1, fail_fast=True)


class _Manifest(BaseModel):
    format: str
    format_version: Count
    subtypes: (
        Annotated[list[Annotated[int, Field(ge=-(10**9), le=10**9, strict=True)]], _PER_SUBTYPE]
        | Annotated[list[str], _PER_SUBTYPE]
    )
    sizes: Annotated[list[Count], _PER_SUBTYPE]
    relative_risks: Annotated[list[Annotated[float, Field(ge=0, le=1e9)]], _PER_SUBTYPE] = []
    descriptions: Annotated[list[str], _PER_SUBTYPE] = []
    sharpness: float = Field(gt=0, le=1000)
    views: list[_View] = Field(max_length=_MOST_FACTORS, fail_fast=True)

    @model_validator(mode="after")
    def _check(self) -> Self:
        names = [self.subtypes, [v.name for v in self.views], *(v.features for v in self.views)]
        if any(len(set(listed)) < len(listed) for listed in names):
            raise ValueError("a subtype, view or feature is repeated")
        if len(self.sizes) != len(self.subtypes) or bool(self.views) != bool(self.subtypes):
            raise ValueError("its subtypes, sizes and views do not go together")
        if {len(self.relative_risks), len(self.descriptions)} - {0, len(self.subtypes)}:
            raise ValueError(
                "it needs a relative risk and a description for every subtype, or none"
            )
        if sum(view.factors for view in self.views) > _MOST_FACTORS:
            raise ValueError(f"it has over {_MOST_FACTORS:,} factors")
        if any(view.limits and len(view.limits.slopes) != view.factors for view in self.views):
            raise ValueError("a view's limits need a slope for every factor")
        return self


def write_model(path: Path, model: StoredModel) -> None:
    """Write a model, whole or not at all. It holds no date, so one model gives the same bytes."""
    discriminant = model.discriminant
    manifest = {
        "format": _FORMAT,
        "format_version": FORMAT_VERSION,
        "subtypes": list(model.subtypes),
        "sizes": [int(size) for size in discriminant.sizes],
        "relative_risks": model.relative_risks,
        "descriptions": model.descriptions,
        "sharpness": discriminant.sharpness,
        "views": [
            {
                "name": view.name,
                "kind": view.kind,
                "factors": view.n_factors,
                "limits": view.limits and asdict(view.limits),
                "referenced": view.referenced,
                "features": list(view.features),
            }
            for view in discriminant.views
        ],
    }
    arrays = {"means": discriminant.means, "covariance": discriminant.covariance}
    for number, view in enumerate(discriminant.views):
        for part in ("typical", "centre", "scale", "noise", "loadings"):
            arrays[f"views/{number}/{part}"] = getattr(view, part)
    members = {_MANIFEST: _Manifest.model_validate(manifest).model_dump_json(indent=1).encode()}
    for name, array in arrays.items():
        buffer = io.BytesIO()
        np.lib.format.write_array(buffer, np.ascontiguousarray(array, _FLOAT), version=(1, 0))
        members[f"{name}.npy"] = buffer.getvalue()
    with whole_file(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, content in members.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system, entry.external_attr = 3, 0o644 << 16
            archive.writestr(entry, content)


def read_model(path: Path) -> StoredModel:
    """Read a model, checking every part of it."""
    if not path.is_file():
        raise InputError(f"There is no model at {path}. Give the model.omistrat that a run wrote.")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > _MOST_BYTES:
                raise ValueError(f"it unpacks to over {_MOST_BYTES // 2**20} MB")
            manifest = _read_manifest(archive, path)
            return StoredModel(
                tuple(manifest.subtypes),
                _read_discriminant(archive, manifest),
                tuple(manifest.relative_risks),
                tuple(manifest.descriptions),
            )
    except InputError:
        raise
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise _damaged(path, f"{_MANIFEST} {place}: {first['msg']}") from error
    # RuntimeError covers encrypted members, unknown compression and JSON nested too deeply.
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise _damaged(path, str(error) or "it ends early") from error


def _damaged(path: Path, reason: str) -> InputError:
    return InputError(
        f"{path} is damaged, or is not an omistrat model ({reason}). "
        "Copy model.omistrat from the result folder again, or repeat the run."
    )


def _member(archive: zipfile.ZipFile, name: str, most_bytes: int = _MOST_BYTES) -> bytes:
    try:
        entry = archive.getinfo(name)
    except KeyError:
        raise ValueError(f"it lacks {name}") from None
    if entry.file_size > most_bytes:
        raise ValueError(f"{name} unpacks to over {most_bytes // 2**20} MB")
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is packed in an unknown way")
    with archive.open(entry) as member:
        return member.read(entry.file_size + 1)


def _read_manifest(archive: zipfile.ZipFile, path: Path) -> _Manifest:
    content = json.loads(_member(archive, _MANIFEST, _MOST_MANIFEST_BYTES))
    if not isinstance(content, dict) or content.get("format") != _FORMAT:
        raise ValueError(f"{_MANIFEST} is of another format")
    version = content.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{path} has model format version {version}, and this omistrat reads up to version "
            f"{FORMAT_VERSION}. Upgrade to a newer omistrat to use it."
        )
    return _Manifest.model_validate(content)


def _read_array(archive: zipfile.ZipFile, name: str, *shape: int) -> Array:
    """An array whose type and shape are checked before anything is made from it."""
    content = io.BytesIO(_member(archive, f"{name}.npy"))
    np.lib.format.read_magic(content)
    try:
        header = np.lib.format.read_array_header_1_0(content)
    except (SyntaxError, TokenError, TypeError) as error:
        raise ValueError(f"{name}.npy has no readable header") from error
    if header != (shape, False, _FLOAT):
        raise ValueError(f"{name}.npy is not an array of {shape} floats")
    array = np.frombuffer(content.read(), _FLOAT).reshape(shape)
    if not np.isfinite(array).all():
        raise ValueError(f"{name}.npy holds values that are not numbers")
    return array.astype(float)


def _read_discriminant(archive: zipfile.ZipFile, manifest: _Manifest) -> Discriminant:
    ends = np.cumsum([0, *(view.factors for view in manifest.views)]).tolist()
    width = ends[-1]
    means = _read_array(archive, "means", len(manifest.subtypes), width)
    views = tuple(
        _read_view(archive, n, view, means[:, ends[n] : ends[n + 1]], manifest.format_version)
        for n, view in enumerate(manifest.views)
    )
    covariance = _read_array(archive, "covariance", width, width)
    try:
        np.linalg.cholesky(covariance)
    except np.linalg.LinAlgError:
        raise ValueError("covariance.npy is not a covariance") from None
    sizes = np.array(manifest.sizes, dtype=float)
    return Discriminant(views, sizes, covariance, manifest.sharpness)


def _read_view(
    archive: zipfile.ZipFile, number: int, entry: _View, means: Array, version: int
) -> ViewModel:
    folder, count = f"views/{number}", len(entry.features)
    view = ViewModel(
        entry.name,
        entry.kind,
        pd.Index(entry.features),
        _read_array(archive, f"{folder}/typical", count),
        _read_array(archive, f"{folder}/centre", count),
        _read_array(archive, f"{folder}/scale", count),
        _read_array(archive, f"{folder}/noise", count) if version > 1 else np.ones(count),
        _read_array(archive, f"{folder}/loadings", count, entry.factors),
        means,
        entry.limits.read() if entry.limits else None,
        entry.referenced,
    )
    if (view.scale <= 0).any() or (view.noise <= 0).any():
        raise ValueError(f"{folder} has a scale or a noise that is not positive")
    return _from_format_1(view) if version == 1 else view


def _from_format_1(view: ViewModel) -> ViewModel:
    """Format 1 gave all features one noise, of at least 0.15, and only counts a depth."""
    noise = max(1 - float(np.vdot(view.loadings, view.loadings)) / len(view.features), 0.15)
    typical = view.typical * (view.kind == Kind.COUNTS)
    return replace(view, typical=typical, noise=as_stored(np.full(len(typical), noise)))
