"""Large cohorts for methods that compare every pair: cluster a sample, and place the others."""

from dataclasses import dataclass, field, replace

import numpy as np

from omistrat.integrate.base import Embedding, Representation
from omistrat.integrate.summary import fit_findings
from omistrat.linalg import Array
from omistrat.parallel import random_stream, run_tasks
from omistrat.partition.base import Partition
from omistrat.prepare.views import Views

LANDMARKS = 3000
_STREAM = 104
_PATIENTS_AT_ONCE = 2000


@dataclass(frozen=True)
class Landmarked(Embedding):
    """All the patients, placed in what was made of the landmarks alone. That chooses k."""

    landmarks: Views = field(kw_only=True)
    representation: Representation = field(kw_only=True)
    partition: Partition = field(kw_only=True)


def draw_landmarks(views: Views, count: int) -> Array:
    """Ascending positions of `count` random patients, and of more where a view would be rare."""
    # The same for every seed, so that the seed does not decide k.
    keys = random_stream(0, _STREAM).random(views.n_patients)
    rows = [np.argsort(keys)[:count]]
    rows += [view.rows[np.argsort(keys[view.rows])[: count // 10 + 3]] for view in views.values()]
    return np.unique(np.concatenate(rows))


def extend(
    views: Views,
    rows: Array,
    landmarks: Views,
    representations: dict[int, Representation],
    partitions: dict[int, Partition],
) -> tuple[dict[int, Representation], dict[int, Partition]]:
    """Each k's result for all of `views`, from that for the `landmarks` at these `rows`."""
    spaces = {k: each.as_embedding(max(2, k)) for k, each in representations.items()}
    others = np.setdiff1d(np.arange(views.n_patients), rows)

    def place(block: Array) -> dict[int, tuple[Array, Array]]:
        new = views.subset(block)
        return {k: (new.placed_by(spaces[k].place), partitions[k].assign(new)) for k in spaces}

    blocks = np.split(others, range(_PATIENTS_AT_ONCE, len(others), _PATIENTS_AT_ONCE))
    placed = run_tasks(place, blocks, "Placing patients among the landmarks")
    order = np.argsort(np.concatenate([rows, others]))
    note = (
        f"This method compares every pair of patients, so it clustered {len(rows):,} drawn at "
        f"random, and placed the other {len(others):,} among them as it does new patients. The "
        "parameter n_landmarks sets how many."
    )
    said = fit_findings({"n_landmarks": len(rows)}, notes={"method": [note]})
    embeddings: dict[int, Representation] = {}
    extended = {}
    for k, partition in partitions.items():
        points, shares = (np.vstack(each) for each in zip(*(p[k] for p in placed), strict=True))
        shares += np.finfo(float).tiny
        shares /= shares.sum(axis=1, keepdims=True)
        embeddings[k] = Landmarked(
            np.vstack([spaces[k].values, points])[order],
            spaces[k].place,
            representations[k].findings | said,
            landmarks=landmarks,
            representation=representations[k],
            partition=partition,
        )
        # A tree's leaves are positions among all the patients, and this one has only landmarks.
        tables = {name: t for name, t in partition.findings.tables.items() if name != "dendrogram"}
        extended[k] = replace(
            partition,
            labels=np.concatenate([partition.labels, shares.argmax(axis=1)])[order],
            membership=np.vstack([partition.membership, shares])[order],
            findings=replace(partition.findings, tables=tables),
        )
    return embeddings, extended
