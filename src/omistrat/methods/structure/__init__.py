"""Whether subtypes are distinct groups or regions of a continuum, whoever made the labels."""

from omistrat.methods.structure.boundaries import Boundaries, grade_boundaries
from omistrat.methods.structure.fitted import outcome_free_views, structure_test
from omistrat.methods.structure.noise import is_noise

__all__ = ["Boundaries", "grade_boundaries", "is_noise", "outcome_free_views", "structure_test"]
