"""What to call a feature in a figure or a sentence."""

import re
from collections import Counter

import pandas as pd

_ACCESSION = re.compile(
    r"\d+(\.0)?$|ENS[GTP]\d|[NXY][MPR]_\d|(sp|tr)\||[A-Z]\d[A-Z\d]{3}\d([A-Z][A-Z\d]{2}\d)?(-\d+)?$"
    r"|.+(_|\|| \()\d+\)?$",
    re.IGNORECASE,
)


def feature_labels(table: pd.DataFrame) -> list[str]:
    """Each row's feature, or its gene if the feature is an id that a reader cannot read.

    Features that would share a label keep their ids beside it.

    Examples
    --------
    >>> table = {"feature": ["ENSG00000141736", "HER2_pY1248"], "gene": ["ERBB2", "ERBB2"]}
    >>> feature_labels(pd.DataFrame(table))
    ['ERBB2', 'HER2_pY1248']
    """
    features = list(map(str, table["feature"]))
    labels = {
        feature: gene if isinstance(gene, str) and _ACCESSION.match(feature) else feature
        for feature, gene in zip(features, table.get("gene", features), strict=True)
    }
    uses = Counter(labels.values())
    for feature, label in labels.items():
        if uses[label] > 1:
            labels[feature] = feature if label in feature else f"{label} ({feature})"
    return [labels[feature] for feature in features]
