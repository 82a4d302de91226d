"""The Gene Ontology from the package, from a download, or from OBO and GAF files."""

import functools
import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from omistrat.errors import InputError
from omistrat.knowledge.gene_sets import GeneSets, locate_gmt, read_gmt
from omistrat.knowledge.genes import gene_keys
from omistrat.knowledge.ontology import ASPECTS, Ontology
from omistrat.knowledge.store import (
    BUNDLED,
    CELL_TYPES,
    FILES,
    downloaded,
    locate,
    read_parquet,
    read_text,
)

_OBO = "an OBO file, such as go-basic.obo"
_GAF = "a GAF file: 15 or 17 fields on each line, separated by tabs"
_NAMESPACES = {"biological_process": "BP", "molecular_function": "MF", "cellular_component": "CC"}
# The relations that lead upwards, and so carry annotations along; has_part, for one, does not.
_RELATIONS = ("is_a", "part_of", "regulates", "positively_regulates", "negatively_regulates")
_TAG = re.compile(
    r"^(id|name|namespace|alt_id|is_a|relationship|is_obsolete): *(.*?)\s*$", re.MULTILINE
)
_SETS_OF_GO = {"go": "BP"} | {f"go-{aspect.lower()}": aspect for aspect in ASPECTS}
_REPEATED = {
    "terms": ["ontology"],
    "edges": ["relation"],
    "annotations": ["gene", "term", "evidence"],
}


def locate_go(source: str | Path | None) -> Path:
    """The file behind ``"bundled"``, ``"go"`` (the download) or a path; None prefers go."""
    if source is None or source == "bundled":
        return (source is None and downloaded("go")) or BUNDLED / FILES["go"]
    return locate(source, "OBO file (or say bundled)", ("go",))


def read_ontology(
    source: str | Path | None = "bundled", annotations: str | Path | None = None
) -> Ontology:
    """The ontology that `locate_go` finds, with the annotations of a GAF file if one is given.

    An OBO file without a GAF file gets the bundled human annotations.
    """
    path = locate_go(source)
    if path.parent == BUNDLED and annotations is None:
        return _bundled()
    merged: dict[str, str] = {}
    if path.suffix == ".parquet":
        folder = path.parent
        terms, edges = _table(folder, "terms"), _table(folder, "edges")
    else:
        folder = BUNDLED
        terms, edges, merged = parse_obo(path)
    if annotations is None:
        table = _table(folder, "annotations")
    else:
        table = parse_gaf(locate(annotations, "GAF file", ()))
    return Ontology(terms, edges, with_current_terms(table, merged))


def as_gene_sets(source: GeneSets | Mapping[str, list[str]] | str | Path) -> GeneSets:
    """Sets from a dictionary, a GMT file, a download's name, or the bundled GO.

    GO's names are ``"go-bp"`` (or just ``"go"``), ``"go-mf"`` and ``"go-cc"``.
    """
    if isinstance(source, GeneSets):
        return source
    if isinstance(source, Mapping):
        return GeneSets.from_dict(source)
    aspect = _SETS_OF_GO.get(str(source).lower())
    return _bundled_sets(aspect) if aspect else read_gmt(source)


def gene_set_files(source: str | Path) -> list[Path]:
    """The file that `as_gene_sets` reads; none for what is bundled, which the version fixes."""
    return [] if str(source).lower() in (*_SETS_OF_GO, CELL_TYPES) else [locate_gmt(source)]


def parse_obo(path: Path) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, str]]:
    """An OBO file's live terms, their edges, and the term that each merged id now belongs to."""
    terms, edges, merged = [], [], {}
    for stanza in read_text(path, _OBO).split("\n["):
        tags = _TAG.findall(stanza) if stanza.lstrip("[").startswith("Term]") else []
        single = dict(tags)
        aspect = _NAMESPACES.get(single.get("namespace", ""))
        if not aspect or "id" not in single or single.get("is_obsolete") == "true":
            continue
        term = single["id"]
        terms.append((term, single.get("name", term), aspect))
        for tag, value in tags:
            words = value.split() if tag == "relationship" else [tag, *value.split()]
            if len(words) > 1 and words[0] in _RELATIONS:
                edges.append((term, words[1], words[0]))
            elif tag == "alt_id":
                merged[value] = term
    if not terms:
        raise InputError(f"{path.name} holds no Gene Ontology term. It should be {_OBO}.")
    return (
        pd.DataFrame(terms, columns=["term", "name", "ontology"]).drop_duplicates("term"),
        pd.DataFrame(edges, columns=["child", "parent", "relation"]),
        merged,
    )


def parse_gaf(path: Path) -> pd.DataFrame:
    """A GAF file's distinct ``gene``, ``term`` and ``evidence``, without those qualified by NOT."""
    rows: dict[tuple[str, str, str], None] = {}
    for number, line in enumerate(read_text(path, _GAF).split("\n"), 1):
        if line.startswith("!") or not line.strip():
            continue
        fields = line.split("\t", 7)
        if len(fields) < 8:
            raise InputError(
                f"{path.name}: line {number} has {len(fields)} fields. It should be {_GAF}."
            )
        if "NOT" not in fields[3].split("|"):
            rows[fields[2] or fields[1], fields[4], fields[6]] = None
    if not rows:
        raise InputError(f"{path.name} holds no annotation. It should be {_GAF}.")
    table = pd.DataFrame(list(rows), columns=["gene", "term", "evidence"])
    codes, ids = pd.factorize(table["gene"])
    return table.assign(gene=gene_keys(ids)[codes]).drop_duplicates()


def with_current_terms(annotations: pd.DataFrame, merged: dict[str, str]) -> pd.DataFrame:
    """Move the annotations of merged ids to the terms that took them over."""
    if not merged:
        return annotations
    return annotations.assign(term=annotations["term"].map(lambda term: merged.get(term, term)))


def _table(folder: Path, name: str) -> pd.DataFrame:
    stored = read_parquet(folder / f"{name}.parquet")
    table: pd.DataFrame = stored.to_pandas(categories=_REPEATED[name])
    return table


@functools.cache
def _bundled() -> Ontology:
    return Ontology(*(_table(BUNDLED, name) for name in _REPEATED))


@functools.cache
def _bundled_sets(aspect: str) -> GeneSets:
    return _bundled().gene_sets(aspect)
