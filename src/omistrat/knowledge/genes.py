"""Human gene ids of any kind, turned into current symbols."""

import functools
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from omistrat.knowledge.store import BUNDLED, read_parquet

_ACCESSION = re.compile(
    r"(ENS[GTP]\d{11}|[NXY][MPR]_\d+)(?:\.\d+)?(?:[_|:\s].*)?"
    r"|(?:(?:SP|TR)\|)?([OPQ]\d[A-Z\d]{3}\d|[A-NR-Z]\d(?:[A-Z][A-Z\d]{2}\d){1,2})(?:-\d+)?(?:\|.*)?"
)
_WITH_ENTREZ = re.compile(r"(.+?)(\||_| \()([1-9]\d*)\)?")
_WITH_SUFFIX = re.compile(r"([A-Z][^_|\s]*)[_|].+")
_OTHER_ENSEMBL = re.compile(r"ENS[A-Z]{3,}[GTP]\d{11}|FBgn\d{7}|WBGene\d{8}")
_RODENT_SYMBOL = re.compile(r"(?:mt-)?[A-Z]\d*[a-z][a-z\d]*(?:-[A-Za-z\d]+)?")
# Families of names that no human gene has, which survive upper-casing.
_MOUSE_ONLY = re.compile(
    r"(?i)\w{7}[A-Z]\d\dRik\d?|Gm\d{4,5}|Olfr\d+|Zfp\d{3}|H2-[A-Z]\w*|Trp53\w*"
)
_SHORTEST_NUMBERING = 10


def to_symbols(ids: Iterable[object]) -> pd.Series:
    """The current symbol of each id, indexed by the ids as text; missing where there is none.

    Symbols and aliases are read in any case, and so are Entrez, Ensembl, RefSeq and UniProt ids
    with or without versions, ``TP53|7157``, ``CPB1_1360``, ``TP53 (7157)``, R's ``HLA.A``, and
    probe names that start with their gene (``AATK_E63_R``). A current symbol stays itself. An
    alias of several genes is not resolved. Ids that merely count 0, 1, 2... are not Entrez ids.

    In a list of mouse or rat genes, only a gene of the same name counts (``Actb`` is ``ACTB``),
    since their symbols are often aliases of unrelated human genes.

    Several ids may give the same symbol.

    Parameters
    ----------
    ids
        Names of genes, transcripts or proteins, of any mixture of kinds.

    Examples
    --------
    >>> to_symbols(["ENSG00000141510.17", "MLL3", "HLA.A"]).tolist()
    ['TP53', 'KMT2C', 'HLA-A']
    """
    texts = _as_texts(ids)
    symbols = _converted(texts, keep_unknown=False)
    return pd.Series(symbols, pd.Index(texts, dtype=object), dtype=object, name="symbol")


def human_symbols(ids: pd.Index) -> np.ndarray:
    """The symbols to show beside some features: none at all if they are another species'."""
    return np.full(len(ids), None) if count_foreign(ids) else to_symbols(ids).to_numpy()


def gene_keys(ids: Iterable[object]) -> np.ndarray:
    """Each id's symbol, or the id itself where it has none: what two gene lists are joined on."""
    return _converted(_as_texts(ids), keep_unknown=True)


def describe_genes(symbols: Iterable[str]) -> pd.DataFrame:
    """The ``name`` and ``type`` (such as ``protein-coding``) of each symbol."""
    wanted = pd.Index(list(symbols), dtype=object, name="symbol")
    known = pc.is_in(_genes()["symbol"], value_set=pa.array(wanted.tolist(), pa.string()))
    described: pd.DataFrame = _genes().filter(known).to_pandas().set_index("symbol")
    return described[["name", "type"]].reindex(wanted)


def count_foreign(ids: Iterable[object]) -> int:
    """How many ids are another species', if most are; else 0.

    Mouse and rat symbols differ from human ones mostly by case (Actb, ACTB), which one id cannot
    show and a whole list can.
    """
    texts = _as_texts(ids)
    ensembl = sum(bool(_OTHER_ENSEMBL.match(text)) for text in texts)
    if ensembl > len(texts) / 2:
        return ensembl
    return len(texts) if _are_rodent_symbols(texts) else 0


def _are_rodent_symbols(texts: list[str]) -> bool:
    sample = texts if len(texts) < 2000 else sorted(texts)[:: len(texts) // 1000]
    mouse_only = sum(bool(_MOUSE_ONLY.fullmatch(text)) for text in sample)
    capitalised = sum(bool(_RODENT_SYMBOL.fullmatch(text)) for text in sample)
    if capitalised + mouse_only <= len(sample) / 2 and mouse_only <= max(2, len(sample) / 100):
        return False
    # Under a third of a whole mouse annotation has a human namesake. Metabolites have next to none.
    return sum(text.upper() in _symbol_set() for text in sample) > len(sample) / 5


@functools.cache
def _genes() -> pa.Table:
    return read_parquet(BUNDLED / "genes.parquet")


@functools.cache
def _other_ids() -> pa.Table:
    return read_parquet(BUNDLED / "gene_ids.parquet")


@functools.cache
def _symbol_set() -> frozenset[str]:
    return frozenset(_genes()["symbol"].to_numpy().tolist())


def _as_texts(ids: Iterable[object]) -> list[str]:
    return list(
        map(str, ids.tolist() if isinstance(ids, pd.Index | pd.Series | np.ndarray) else ids)
    )


def _converted(texts: list[str], *, keep_unknown: bool) -> np.ndarray:
    exact = np.fromiter(map(_symbol_set().__contains__, texts), bool, len(texts))
    symbols = np.array(texts, dtype=object)
    others = symbols[~exact].tolist()
    found: dict[str, str | None] = {}
    if others and not _is_numbering(texts):
        found = _resolve(frozenset(others), aliases=not _are_rodent_symbols(texts))
    symbols[~exact] = [found.get(text) or (text if keep_unknown else None) for text in others]
    return symbols


def _is_numbering(texts: list[str]) -> bool:
    if len(texts) < _SHORTEST_NUMBERING or not all(text.isdecimal() for text in texts):
        return False
    numbers = {int(text) for text in texts}
    return min(numbers) <= 1 and max(numbers) - min(numbers) + 1 == len(numbers)


def _keys(text: str) -> list[str]:
    """The keys that an id may stand for, surest first."""
    key = text.strip().upper()
    keys = [key]
    if accession := _ACCESSION.fullmatch(key):
        return [key, accession[1] or accession[2]]
    if "." in key:
        keys.append(key.removesuffix(".0").replace(".", "-"))
    if suffixed := _WITH_SUFFIX.fullmatch(text.strip()):
        keys.append(suffixed[1].upper())
    return keys


@functools.lru_cache(maxsize=16)
def _resolve(texts: frozenset[str], *, aliases: bool) -> dict[str, str | None]:
    candidates = [_keys(text) for text in texts]
    pairs = [_WITH_ENTREZ.fullmatch(keys[0]) for keys in candidates]
    wanted = {key for keys in candidates for key in keys}
    wanted.update(part for pair in pairs if pair for part in pair.group(1, 3))
    current, others = _look_up(wanted)
    others = others if aliases else {}

    def resolve(keys: list[str], pair: re.Match[str] | None) -> str | None:
        if pair and keys[0] not in others and pair[3] in others:
            name, separator, (symbol, *_) = pair[1], pair[2], others[pair[3]]
            # A number after an underscore is often a mere counter, so the name must bear it out.
            if separator != "_" or current.get(name) == symbol or symbol in others.get(name, ()):
                return symbol
        for key in keys:
            if key in current:
                return current[key]
            if key in others:
                return others[key][0] if len(others[key]) == 1 else None
        return None

    return dict(zip(texts, map(resolve, candidates, pairs), strict=True))


def _look_up(keys: set[str]) -> tuple[dict[str, str], dict[str, list[str]]]:
    """Among upper-case keys: the current symbols, and the genes of every other id."""
    wanted = pa.array(list(keys), pa.string())
    symbols, ids = _genes()["symbol"], _other_ids()
    current = symbols.filter(pc.is_in(pc.ascii_upper(symbols), value_set=wanted)).to_pylist()
    found = ids.filter(pc.is_in(ids["id"], value_set=wanted))
    others: dict[str, list[str]] = {}
    for key, symbol in zip(
        found["id"].to_numpy(), symbols.take(found["gene"]).to_numpy(), strict=True
    ):
        others.setdefault(key, []).append(symbol)
    return {symbol.upper(): symbol for symbol in current}, others
