import numpy as np
import pytest
from matplotlib.colors import to_rgb, to_rgba_array
from scipy.spatial.distance import pdist

from omistrat.plot import subtype_colour
from omistrat.plot.palette import GREY, level_colours, named_views, view_colours
from omistrat.subtypes import ordered_subtypes

# Machado, Oliveira and Fernandes, IEEE Trans. Vis. Comput. Graph. 15, 1291-1298 (2009).
VISION = {
    "normal": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


def as_seen(colours, vision):
    """CIELAB coordinates, in which a distance of 10 is plain at a glance."""
    linear = np.clip(to_rgba_array(colours)[:, :3] ** 2.2 @ np.transpose(VISION[vision]), 0, 1)
    x, y, z = np.cbrt(np.maximum(linear @ TO_XYZ.T / TO_XYZ.sum(axis=1), 0.009)).T
    return np.column_stack([116 * y, 500 * (x - y), 200 * (y - z)])


@pytest.mark.parametrize("vision", VISION)
def test_sixteen_subtypes_stay_apart_under_colour_blindness(vision):
    colours = [subtype_colour(number) for number in range(1, 17)]
    assert pdist(as_seen(colours, vision)).min() > 10


def test_no_two_of_sixty_subtypes_share_a_colour():
    assert len({subtype_colour(number) for number in range(1, 61)} - {GREY}) == 60


def test_a_subtype_keeps_its_colour_however_a_table_holds_it():
    assert len({subtype_colour(each) for each in (3, 3.0, "3", np.int8(3))}) == 1
    assert subtype_colour("unassigned") == subtype_colour(np.nan) == GREY
    assert ordered_subtypes(["unassigned", "10", "2"]) == ["2", "10", "unassigned"]


@pytest.mark.parametrize("levels", [["IV", "I", "IIB", "IIA"], [3.0, 1.0, 2.0], ["G3", "G1", "G2"]])
def test_stages_and_grades_darken_as_they_rise(levels):
    colours = level_colours(levels)
    lightness = [sum(to_rgb(colours[each])) for each in sorted(levels)]
    assert lightness == sorted(set(lightness), reverse=True)


def test_a_view_keeps_its_colour_in_a_figure_of_fewer_views():
    with named_views(["mrna", "cnv", "mirna"]):
        assert view_colours(["mirna"])["mirna"] == view_colours(["cnv", "mirna"])["mirna"]
