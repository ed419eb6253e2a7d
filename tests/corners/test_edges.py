"""Which sides of sharp corners count as one edge, and so share a fillet."""

from dataclasses import replace

import numpy as np

from lightweight.corners import sharp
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
