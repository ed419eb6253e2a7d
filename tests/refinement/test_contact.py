"""Refinement under the load itself: on a wedge, on a tooth, and where a wall only seems thin."""

import numpy as np
import pytest

from lightweight.corners.walls import Walls
from lightweight.samples import grids
from lightweight.surface import prepare
from tests import studies


def test_a_wedge_settles_at_the_stress_that_levy_gives():
    """Pressed at its edge, a wedge of angle a has 1 / (1 - a / tan a) times the pressure there."""
    angle, radius = np.radians(45), 2
    box = grids.bricks([0, 6], [0, 8], [0, 4], 2)
    part = grids.warped(box, lambda x, y, z: (x * (1 + (4 - z) / np.tan(angle) / 6), y, z))
    load = {"force": "100 N", "radius": radius, "where": {"plane": "zmin"}}

    result = studies.run(part, mesh={"refine": True}, load=load)

    pressure = 4 * 2 * 100 / (np.pi * radius**2)  # At the edge's end, a quarter of the patch bears.
    peak, exact = result.checks["peak"], pressure / (1 - angle / np.tan(angle))
    assert result.converged and peak.stress_mpa == pytest.approx(exact, rel=0.05)
    assert abs(exact / peak.stress_mpa - 1) < peak.error


def test_a_notch_states_more_error_where_a_narrow_band_lies_on_it():
    planes = [0, 5, 6, 11], [0, 5, 6, 11], [0, 3, 4.5]
    tooth = grids.bricks(*planes, 3, lambda x, y, z: (z < 3) | (np.hypot(x - 5.5, y - 5.5) < 0.5))
    tables = {"mesh": {"refine": True}, "support": {"where": {"plane": "zmin"}}}
    push = {"force": "10 N", "direction": [1, 0, 0], "where": {"plane": "zmax"}}

    moving = studies.run(tooth, load={"force": "10 N", "radius": 4}, **tables).checks["peak"]
    fixed = studies.run(tooth, load=None, force=push, **tables).checks["peak"]

    assert moving.at_corner and moving.converged and fixed.at_corner
    assert fixed.error < 0.05 and moving.error > 0.1


def thin_spots(part):
    setup = prepare(studies.study(part).model, part)
    return Walls(setup.boundary, setup.singular).thin_spots


def test_a_draft_angle_makes_no_thin_spot():
    """A ray from just inside the wider face soon leaves through the leaning side."""
    part = grids.warped(studies.beam(), lambda x, y, z: (x, (y - 5) * (1 - 0.03 * z), z))

    assert len(thin_spots(part)[0]) == 0


def test_a_narrow_lip_is_a_thin_spot():
    planes = [0, 60, 61], [0, 10], [0, 0.5, 10]
    points, walls = thin_spots(grids.bricks(*planes, 5, lambda x, y, z: (x < 60) | (z < 0.5)))

    assert points[:, 0].min() >= 60 and walls.min() == pytest.approx(0.5)
