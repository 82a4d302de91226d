"""Where on the human genome (GRCh38) a view's features lie."""

import functools
from collections.abc import Iterable

import numpy as np
import pandas as pd

from omistrat.knowledge.genes import human_symbols
from omistrat.knowledge.store import BUNDLED, read_parquet

_REGION = r"(?i)^(?:chr)?0?(\d{1,2}|X|Y)[:_.](\d+)[-_.](\d+) ?([km]b)?$"
_BASES = {"kb": 1e3, "mb": 1e6}
# An arm or a band, as GISTIC names its peaks: 8q, chr8q24.21, del17p13, 11q13.3_amp.
_BAND = r"(?i)^(?:chr|del|amp|gain|loss)?[ _(]?(\d{1,2}|X|Y)([pq])(?![a-z])"


@functools.cache
def chromosomes() -> pd.DataFrame:
    """The ``centromere`` and ``length`` of chromosomes 1 to 22, X and Y, in that order."""
    table: pd.DataFrame = read_parquet(BUNDLED / "chromosomes.parquet").to_pandas()
    return table.set_index("chromosome")


def locate_features(features: Iterable[object]) -> pd.DataFrame:
    """The place of each feature that is a human gene, a region, a band or an arm.

    Parameters
    ----------
    features
        Gene ids of any kind, regions (``chr8:127000001-128000000``), or bands (``8q24.21``).

    Returns
    -------
    pandas.DataFrame
        A row for each feature, with ``chromosome`` (``"8"``), ``arm`` (``"8q"``), ``position``,
        and ``pseudoautosomal`` for a gene that X and Y share. What is not known is missing.

    Examples
    --------
    >>> locate_features(["MYC", "chr1:1-1000000", "17p13.1"])["arm"].tolist()
    ['8q', '1p', '17p']
    """
    return _locate(tuple(map(str, features))).copy()


@functools.lru_cache(maxsize=8)
def _locate(features: tuple[str, ...]) -> pd.DataFrame:
    names = pd.Index(features, dtype=object)
    genes = _genes().reindex(human_symbols(names)).set_axis(names)
    region, band = regions(names), names.to_series().str.extract(_BAND)
    middle = (region["start"] + region["end"]) // 2
    chromosome = region["chromosome"].where(middle.notna(), band[0].map(_upper))
    named = chromosome.isin(chromosomes().index).to_numpy()
    centromere = chromosomes()["centromere"].reindex(chromosome).to_numpy(float)
    side = np.where(middle.isna(), band[1].fillna(""), np.where(middle < centromere, "p", "q"))
    on = pd.Series(np.where(named, chromosome, genes["chromosome"]), names, dtype=object)
    letter = pd.Series(np.where(named, side, genes["arm"]), names, dtype=object)
    arm = (on.fillna("") + letter.fillna("").str.lower()).where(on.notna())
    return pd.DataFrame(
        {
            "chromosome": on,
            "arm": arm,
            "position": np.where(named, middle, genes["start"].to_numpy(float)),
            "pseudoautosomal": genes["pseudoautosomal"].eq(True) & ~named,
        }
    )


def regions(features: pd.Index) -> pd.DataFrame:
    """The ``chromosome``, ``start`` and ``end`` of features named like ``chr8:120-125Mb``."""
    parts = features.to_series().astype(object).str.extract(_REGION)
    unit = parts[3].map(lambda name: _BASES.get(str(name).lower(), 1.0)).astype(float)
    return pd.DataFrame(
        {
            "chromosome": parts[0].map(_upper, na_action="ignore").astype(object),
            "start": parts[1].astype(float) * unit,
            "end": parts[2].astype(float) * unit,
        }
    )


def sex_chromosomes(features: Iterable[object]) -> pd.Series:
    """``"X"`` or ``"Y"`` for the features that lie there, indexed by those features alone.

    Genes that both chromosomes carry say nothing of sex, and are left out.

    Examples
    --------
    >>> sex_chromosomes(["XIST", "TP53", "RPS4Y1|6192", "CD99"]).to_dict()
    {'XIST': 'X', 'RPS4Y1|6192': 'Y'}
    """
    places = locate_features(features)
    return places.loc[
        places["chromosome"].isin(["X", "Y"]) & ~places["pseudoautosomal"], "chromosome"
    ]


def _upper(name: object) -> str:
    return str(name).upper()


@functools.cache
def _genes() -> pd.DataFrame:
    table: pd.DataFrame = read_parquet(BUNDLED / "loci.parquet").to_pandas()
    return table.set_index("symbol")
