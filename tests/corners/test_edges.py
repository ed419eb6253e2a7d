"""Which sides of sharp corners count as one edge, and where an edge is read."""

from dataclasses import replace

import numpy as np
import pytest

from lightweight.corners import section, sharp
from lightweight.corners.walls import Walls
from lightweight.samples import grids
from lightweight.surface import prepare
from tests import studies


def test_corners_that_meet_on_a_scan_keep_their_own_walls():
    """A pocket's rear wall is 1 thick and its floor 6. As on a scan, all is one smooth face."""

    def keep(x, y, z):
        return ~((x > 10) & (x < 30) & (y > 10) & (y < 19) & (z > 6))

    part = grids.bricks([0, 10, 30, 40], [0, 10, 19, 20], [0, 6, 12], 3, keep)
    setup = prepare(studies.study(part).model, part)
    boundary, faces = setup.boundary, 0 * setup.singular.smooth_faces
    scan = replace(setup, singular=replace(setup.singular, smooth_faces=faces))
    sides = np.flatnonzero(scan.singular.corners & (np.arange(3 * len(faces)) < boundary.twins))

    corners = sharp.measured(scan, Walls(boundary, scan.singular), sides)

    _, y, z = part.nodes[boundary.side_nodes[sides, 2]].T
    assert len(np.unique(corners.edge)) == 8
    np.testing.assert_allclose(corners.wall[y == 19], 1, rtol=1e-3)
    np.testing.assert_allclose(corners.wall[(y < 19) & (z == 6)], 6, rtol=1e-3)


def sections_of_wall(xs, thickness):
    """The section lines of a wall on a plate, given its thickness as a function of x."""
    block = grids.bricks(xs, [0, 4, 20], [0, 6, 16], 5, lambda x, y, z: (z < 6) | (y < 4))
    nodes = block.nodes.copy()
    x, y = block.nodes[:, :2].T
    nodes[:, 1] = y - (1 - thickness(x) / 4) * np.minimum(y, (20 - y) / 4)
    part = replace(block, nodes=nodes)
    setup = prepare(studies.study(part, support={"where": {"plane": "zmin"}}).model, part)
    boundary, walls = setup.boundary, Walls(setup.boundary, setup.singular)
    once = np.arange(len(boundary.twins)) < boundary.twins
    corners = sharp.measured(setup, walls, np.flatnonzero(setup.singular.corners & once))
    lines = section.at_corners(walls, corners)
    return lines.at[:, 0], np.linalg.norm(lines.spans[:, 0], axis=1), sharp.least_radius(part)


@pytest.mark.parametrize("halvings", [6, 9, 12])
def test_a_finer_mesh_reads_no_thinner_section_where_a_wall_feathers_out(halvings):
    xs = [0, *5 * 0.5 ** np.arange(halvings, -1, -1), 40]

    x, thickness, least = sections_of_wall(xs, lambda x: (x + 1e-3) / 10)

    assert thickness.min() > least / 10
    assert x.min() < 4 * least and x.max() > 39


def test_a_wall_that_is_thin_all_along_is_read_all_along():
    xs = [0, *5 * 0.5 ** np.arange(9, -1, -1), 40]

    x, thickness, least = sections_of_wall(xs, lambda x: np.full_like(x, 0.03))

    on_wall = x[thickness < least]
    assert on_wall.min() < least / 10 and on_wall.max() > 39
