"""The choices of preparation that are also options, apart from any numerical library."""

from typing import Literal

Selection = Literal["variance", "mad", "pca", "cox", "none"]
ProteinForm = Literal["mean", "published"]
PathwayScore = Literal["gsva", "gsva-poisson", "ssgsea", "diffrank", "zscore", "rwr-fgsea"]
