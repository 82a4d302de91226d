"""Until its callers have moved to `receptors`."""

from omistrat.explain.receptors import cooccurrence, marker_states

__all__ = ["cooccurrence", "marker_states"]
