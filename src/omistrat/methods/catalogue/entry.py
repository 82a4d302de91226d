"""One line of the catalogue."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from sklearn.base import clone

from omistrat.integrate.base import Integrator
from omistrat.methods.estimator import Method
from omistrat.methods.landmarks import LANDMARKS
from omistrat.names import find_name
from omistrat.partition.base import Partitioner
from omistrat.prepare.step import Prepare


@dataclass(frozen=True)
class Entry:
    """A named method: its three steps, a sentence on what it does, and where it was published."""

    name: str
    integrate: Integrator
    partition: Partitioner
    description: str
    reference: str
    prepare: Prepare = field(default_factory=Prepare)
    estimator: type[Method] = Method
    k_range: tuple[int, int] = (2, 8)
    n_landmarks: int = LANDMARKS

    def build(self) -> Method:
        """The method, with steps of its own to change."""
        steps = clone(self.prepare), clone(self.integrate), clone(self.partition)
        return self.estimator(
            *steps, k_range=self.k_range, n_landmarks=self.n_landmarks, name=self.name
        )


def find_entry(name: str, entries: Iterable[Entry]) -> Entry:
    """The entry of this name, in any letter case."""
    by_name = {entry.name: entry for entry in entries}
    return by_name[find_name("method", name, by_name)]


def as_member(method: str | Method, entries: Iterable[Entry]) -> Method:
    """A fresh method for another to run, from a name among `entries` or from a `Method`."""
    if isinstance(method, str):
        return find_entry(method, entries).build()
    fresh: Method = clone(method)
    return fresh
