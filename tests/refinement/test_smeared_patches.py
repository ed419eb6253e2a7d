"""The stress right under a patch, which a coarse mesh smears, against the traction itself."""

import numpy as np
import pytest

from lightweight.samples import grids
from tests import studies

RADIUS = 0.8
PRESSURE = 2 * 100 / (np.pi * RADIUS**2)  # at the middle of a whole patch
DRAG = np.sqrt(3) * PRESSURE  # No stress that balances it along the surface has less von Mises.
SQUARE = {"box": [[2, 2, 9], [8, 8, 11]]}


def peak_beside_a_bar(size, bar_mpa, **load):
    """A block takes the moving force. On the same base, a pulled bar shows on any mesh."""

    def keep(x, y, z):
        return (z < 0) | ((x < 10) & (z < 10)) | (x > 20)

    result = studies.run(
        grids.bricks([0, 10, 20, 25], [0, 10], [-5, 0, 10, 40], size, keep),
        material={"poisson": 0},
        mesh={"refine": True},
        support={"where": {"plane": "zmin"}},
        stress={"corners": "section"},
        load={"radius": RADIUS, "direction": "any", "where": SQUARE} | load,
        force={
            "force": f"{50 * bar_mpa:.1f} N",
            "direction": [0, 0, 1],
            "where": {"plane": "zmax"},
        },
    )
    assert result.converged
    return result.checks["peak"]


@pytest.mark.parametrize("size", [10, 3.4])
def test_a_patch_that_drags_is_felt_beside_a_stress_above_its_pressure(size):
    """At the square's corner, a quarter of the patch carries the whole force."""
    peak = peak_beside_a_bar(size, 4 * PRESSURE)

    assert peak.case.hot_spot[0] < 10 and peak.stress_mpa > 0.95 * 4 * DRAG


def test_the_error_under_a_cut_patch_covers_what_other_meshes_read():
    disc = {"sphere": {"center": [5, 5, 10], "radius": 3}}
    peaks = [peak_beside_a_bar(size, 1, where=disc) for size in (10, 5)]

    highest = max(peak.stress_mpa for peak in peaks)
    assert all(peak.stress_mpa * (1 + peak.error) > highest > 2 * DRAG for peak in peaks)


def test_a_cut_patch_far_from_the_peak_adds_no_error():
    result = studies.run(mesh={"refine": True}, load={"where": {"plane": "zmax"}})

    section = result.checks["section"]
    assert section.case.patch_cut and section.error < 0.05
