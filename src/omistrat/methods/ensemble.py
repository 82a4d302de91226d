"""The consensus of several methods."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np
import scipy.sparse

from omistrat.errors import InputError, examples
from omistrat.integrate.base import Integrator, Representation
from omistrat.integrate.neighbours import local_links
from omistrat.limits import check_dense
from omistrat.linalg import Array, one_hot
from omistrat.methods.catalogue import consensus, standalone
from omistrat.methods.catalogue.entry import as_member
from omistrat.methods.estimator import Method
from omistrat.methods.resampling import consensus_findings
from omistrat.parallel import run_tasks
from omistrat.partition.base import Partition
from omistrat.partition.consensus import ConsensusGraph
from omistrat.prepare.views import Views
from omistrat.stats.consensus import consensus_matrix

# The slowest come first, so that the jobs end together.
MOVICS = (
    "cimlr", "intnmf", "consensus", "icluster-bayes", "pins", "snf", "coca", "mocluster",
    "lracluster", "nemo",
)  # fmt: skip


class Ensemble(Integrator):
    """Run several methods at the same k, and count how many put each pair together.

    The views are prepared once, for all the methods. A new patient is placed by each method, and
    joins the training patients whom the methods placed most alike.

    Parameters
    ----------
    methods
        Two or more names, or `Method` objects, of which the integration and partition are used.

    Examples
    --------
    >>> from omistrat import get_method, simulate_cohort
    >>> method = get_method("ensemble", n_clusters=3, methods=["snf", "nemo", "kmeans"])
    >>> method.fit(simulate_cohort()).findings_.tables["method_agreement"]["ari"].tolist()
    [1.0, 1.0, 1.0]
    """

    compares_pairs = True

    def __init__(self, methods: list[str | Method] | tuple[str | Method, ...] = MOVICS) -> None:
        self.methods = methods

    def represent_each(
        self, views: Views, ks: Sequence[int], seed: int
    ) -> dict[int, Representation]:
        members = self._members()
        check_dense(views.n_patients, "An ensemble", len(ks) + 3)

        def split(method: Method) -> dict[int, Partition]:
            return method.cluster(views, ks, seed)[1]

        found = run_tasks(split, list(members.values()), "Running the ensemble's methods")
        labels = {k: np.array([each[k].labels for each in found]) for k in ks}
        matrices = {k: consensus_matrix(labels[k]) for k in ks}
        findings = consensus_findings(matrices)
        return {
            k: ConsensusGraph(
                matrices[k],
                partial(_link, [each[k] for each in found]),
                findings,
                patients=views.patients,
                members=dict(zip(members, labels[k], strict=True)),
            )
            for k in ks
        }

    def _members(self) -> dict[str, Method]:
        """Each method under its name, numbered where several share one."""
        if isinstance(self.methods, str) or len(self.methods) < 2:
            raise InputError(f"An ensemble needs a list of two or more methods: {self.methods!r}.")
        entries = [*standalone.ENTRIES, *consensus.ENTRIES]
        members = [as_member(method, entries) for method in self.methods]
        prepared_apart = [m.name for m in members if m.uses_outcome or m.steps[0].before]
        if prepared_apart:
            raise InputError(
                "The views are prepared once, for all the methods. Give select and before to the "
                f"ensemble itself, not to {examples(prepared_apart)}."
            )
        counts = Counter(member.name for member in members)
        return {
            member.name if counts[member.name] == 1 else f"{member.name} {number}": member
            for number, member in enumerate(members, 1)
        }


def _link(partitions: list[Partition], views: Views) -> scipy.sparse.csr_array:
    def indicators(labels: Array, partition: Partition) -> Array:
        return one_hot(labels, partition.membership.shape[1])

    new = [indicators(each.assign(views).argmax(axis=1), each) for each in partitions]
    training = [indicators(each.labels, each) for each in partitions]
    return local_links(np.hstack(new), np.hstack(training))
