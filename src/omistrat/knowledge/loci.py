"""Where on the human genome (GRCh38) a view's features lie."""

import functools
from collections.abc import Iterable

import numpy as np
import pandas as pd

from omistrat.knowledge.genes import human_symbols
from omistrat.knowledge.store import BUNDLED, read_parquet

_REGION = r"(?i)^(?:chr)?(\d{1,2}|X|Y)[:_](\d+)[-_](\d+)$"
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
    names = pd.Index([str(feature) for feature in features], dtype=object)
    genes = _genes().reindex(human_symbols(names)).set_axis(names)
    texts = names.to_series()
    region, band = texts.str.extract(_REGION), texts.str.extract(_BAND)
    middle = (region[1].astype(float) + region[2].astype(float)) // 2
    chromosome = region[0].where(region[0].notna(), band[0]).astype(object).map(_upper)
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
