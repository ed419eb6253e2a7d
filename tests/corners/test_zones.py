"""Which tight curves beside a sharp corner count, and which belong to the corner."""

from dataclasses import replace

import numpy as np
import pytest

from lightweight.corners.sharp import least_radius
from lightweight.corners.zones import within_zones
from lightweight.samples import grids
from lightweight.surface import prepare
from tests import studies


@pytest.mark.parametrize(
    ("gap", "radius", "covered"), [(0.3, 0.3, True), (0.3, 1.5, False), (2.7, 0.3, False)]
)
def test_only_a_dent_as_small_and_as_near_as_the_least_fillet_is_covered(gap, radius, covered):
    """The dent lies on the lower tread of a step. Its gap and radius are in least radii."""
    least = 1e-3 * np.linalg.norm([20, 1, 4])
    xs = [0, 10, *(10 + least * np.array([gap - 0.1, gap + 0.1])), 20]
    ys = [0, 0.5, 0.5 + 0.2 * least, 1]
    part = grids.bricks(xs, ys, [0, 2, 4], 20, lambda x, y, z: (x < 10) | (z < 2))
    dent = np.linalg.norm(part.nodes - [10 + gap * least, 0.5, 2], axis=1).argmin()
    nodes = part.nodes.copy()
    nodes[dent, 2] -= (0.2 * least) ** 2 / (8 * radius * least)
    setup = prepare(studies.study(part).model, replace(part, nodes=nodes))
    on_corner = np.hypot(nodes[:, 0] - 10, nodes[:, 2] - 2) < 1e-9

    inside = within_zones(setup, 10 * least * on_corner)

    assert least_radius(part) == pytest.approx(least)
    assert setup.boundary.concavity[dent] * least == pytest.approx(1 / radius, rel=0.05)
    assert inside[dent] == covered
