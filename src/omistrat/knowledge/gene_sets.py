"""Collections of gene sets, and the GMT files that hold them."""

import itertools
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse

from omistrat.errors import InputError
from omistrat.knowledge.genes import gene_keys
from omistrat.knowledge.store import CELL_TYPES, GENE_SET_NAMES, locate, read_text

_GMT = "a GMT file: on each line a set's name, a description and its genes, separated by tabs"
_ACCESSION = re.compile(r"[A-Za-z-]+:?\d+")


@dataclass(frozen=True, eq=False, repr=False)
class GeneSets:
    """A collection of sets as a 0/1 matrix of `terms` × `genes`; `names` describes each term."""

    collection: str
    terms: pd.Index
    names: pd.Index
    genes: pd.Index
    membership: scipy.sparse.csr_array

    @classmethod
    def from_dict(
        cls,
        sets: Mapping[str, Iterable[str]],
        collection: str = "gene sets",
        names: Iterable[str] | None = None,
    ) -> "GeneSets":
        """Sets by name. Their gene ids become current symbols where they can."""
        if any(isinstance(genes, str) for genes in sets.values()):
            raise InputError("Each gene set is a list of genes: {'proliferation': ['MKI67', ...]}.")
        members = [list(genes) for genes in sets.values()]
        codes, ids = pd.factorize(np.fromiter(itertools.chain.from_iterable(members), object))
        keys = gene_keys(ids)
        genes = pd.Index(sorted(set(keys)))
        merged = genes.get_indexer(keys)
        rows = np.repeat(np.arange(len(members)), [len(genes) for genes in members])
        known = codes >= 0
        membership = incidence(rows[known], merged[codes[known]], (len(members), len(genes)))
        terms = pd.Index([str(term) for term in sets])
        return cls(
            collection,
            terms,
            terms if names is None else pd.Index(names),
            genes,
            membership,
        )

    def among(self, genes: pd.Index) -> "GeneSets":
        """The same sets over these distinct genes, in their order."""
        columns = self.genes.get_indexer(genes)
        known = np.flatnonzero(columns >= 0)
        # By way of columns, each set's members come out sorted without a sort.
        part = self.membership.tocsc()[:, columns[known]].tocsr()
        shape = (len(self), len(genes))
        membership = scipy.sparse.csr_array((part.data, known[part.indices], part.indptr), shape)
        return replace(self, genes=genes, membership=membership)

    def sized(self, least: int, most: int) -> "GeneSets":
        """The sets that have from `least` to `most` genes."""
        kept = np.flatnonzero((self.sizes >= least) & (self.sizes <= most))
        return replace(
            self, terms=self.terms[kept], names=self.names[kept], membership=self.membership[kept]
        )

    @property
    def sizes(self) -> np.ndarray:
        """The number of genes in each set."""
        return np.asarray(np.diff(self.membership.indptr))

    @property
    def annotated(self) -> np.ndarray:
        """Which of `genes` are in any set."""
        return np.bincount(self.membership.indices, minlength=len(self.genes)) > 0

    def __getitem__(self, term: str) -> list[str]:
        return list(self.genes[self.membership[[self.terms.get_loc(term)]].indices])

    def __len__(self) -> int:
        return len(self.terms)

    def __repr__(self) -> str:
        return f"{self.collection}: {len(self):,} sets of {self.annotated.sum():,} genes"


def incidence(
    rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]
) -> scipy.sparse.csr_array:
    """The 0/1 matrix of some pairs, which may repeat."""
    return scipy.sparse.csr_array((np.ones(len(rows), dtype=bool), (rows, columns)), shape).astype(
        float
    )


def locate_gmt(source: str | Path) -> Path:
    """The GMT file at a path, or the one of a download's name or of ``"cell-types"``."""
    return locate(source, "GMT file", (*GENE_SET_NAMES, CELL_TYPES))


def read_gmt(source: str | Path) -> GeneSets:
    """The gene sets of a GMT file. Lines of the same name are merged.

    Parameters
    ----------
    source
        The file, or the name of a bundled or downloaded collection.

    Examples
    --------
    >>> "ESR1" in read_gmt("hallmark").genes
    True
    """
    path = locate_gmt(source)
    sets: dict[str, list[str]] = {}
    names = {}
    for number, line in enumerate(read_text(path, _GMT).splitlines(), 1):
        if not line.strip():
            continue
        fields = [field.strip() for field in line.split("\t")]
        if len(fields) < 2:
            raise InputError(f"{path.name}: line {number} has no tab. It should be {_GMT}.")
        term, name = _term_and_name(*fields[:2])
        names[term] = name
        # Enrichr writes a weight after each gene, as in TP53,1.0.
        sets.setdefault(term, []).extend(gene.partition(",")[0] for gene in fields[2:] if gene)
    if not any(sets.values()):
        raise InputError(f"{path.name} holds no gene. It should be {_GMT}.")
    collection = re.sub(r"\.(gmt|txt|tsv)(\.\w+)?$", "", path.name, flags=re.IGNORECASE)
    return GeneSets.from_dict(sets, collection, list(names.values()))


def _term_and_name(label: str, description: str) -> tuple[str, str]:
    """A set's id and its readable name, from the ways that the common sources fill two fields."""
    if len(parts := label.split("%")) > 2:  # WikiPathways: name%release%id%species
        return parts[2], parts[0]
    if _ACCESSION.fullmatch(label) and " " in description:
        return label, description
    if re.fullmatch(r"(R-[A-Z]{3}-|DOID:|GO:)\d+", description):
        return description, label
    if named := re.fullmatch(r"(?:HALLMARK|REACTOME|WP|KEGG|PID|BIOCARTA|GO[A-Z]{2})_(\w+)", label):
        return label, named[1].replace("_", " ")
    return label, label
