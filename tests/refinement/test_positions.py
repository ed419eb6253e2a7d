"""A fine mesh passes over most of its vertices. Sweeping them all must find nothing worse."""

import numpy as np
import pytest

from lightweight.refinement import loop
from lightweight.samples import grids
from lightweight.workflow import shortlist
from tests import studies

FLOOR = {"where": {"plane": "zmin"}}


def with_fin():
    """A slab with a small fin, which is far lower than the spacing of the positions."""

    def solid(x, y, z):
        return (z < 8) | ((abs(x - 21) < 3) & (abs(y - 12.5) < 0.5))

    return grids.bricks([0, 18, 24, 40], [0, 12, 13, 24], [0, 8, 11], 8, solid)


def with_thin_spot():
    """A slab with a pocket from below, which leaves a thin ceiling that nothing shows above."""

    def solid(x, y, z):
        return (z > 7.2) | (abs(x - 21) > 3) | (abs(y - 12) > 3)

    return grids.bricks([0, 18, 24, 40], [0, 9, 15, 24], [0, 7.2, 8], 8, solid)


def with_tooth():
    """A slab with a tooth beside one edge, on which the patch narrows to a speck."""

    def solid(x, y, z):
        return (z < 8) | ((abs(x - 21) < 0.75) & (abs(y - 2) < 0.5))

    return grids.bricks([0, 20.25, 21.75, 40], [0, 1.5, 2.5, 24], [0, 8, 10.5], 8, solid)


@pytest.mark.parametrize("part", [with_fin, with_thin_spot, with_tooth])
def test_the_answer_is_that_of_a_sweep_over_every_vertex(part, monkeypatch):
    monkeypatch.setattr(shortlist, "CHEAP", 0)
    tables = {"support": FLOOR, "load": {"radius": 6, "direction": "any"}}
    refined = studies.run(part(), mesh={"refine": True, "accuracy": 0.25}, **tables)

    kept = studies.run(refined.fields.structure.part, **tables)
    monkeypatch.setattr(shortlist, "CHEAP", np.inf)
    every = studies.run(refined.fields.structure.part, **tables)

    assert refined.converged and len(refined.convergence) > 1
    assert refined.positions < 0.7 * every.positions and kept.positions < every.positions
    *found, brute = (
        [r.worst.stress_mpa, r.checks["peak"].stress_mpa, r.checks["section"].stress_mpa]
        for r in (refined, kept, every)
    )
    np.testing.assert_allclose(found, [brute] * 2, rtol=0.005)


def test_a_thin_ceiling_that_a_coarse_mesh_hides_is_refined(tmp_path, monkeypatch):
    """The force would bend 0.5 mm by about 1,000 MPa, but the mesh above it shows nothing."""
    from netgen import occ

    bore = occ.Cylinder((360, 13, -1), occ.Z, r=1.5, h=11) + occ.Sphere((360, 13, 10), 1.5)
    (occ.Box((0, 0, 0), (400, 24, 12)) - bore).WriteStep(str(tmp_path / "bar.step"))
    load = {"force": "300 N", "radius": 2, "where": {"plane": "zmax"}}
    monkeypatch.setattr(loop, "ROUNDS", 1)

    result = studies.run(tmp_path / "bar.step", mesh={"refine": True, "size": 12}, load=load)

    part = result.fields.structure.part
    apex = np.linalg.norm(part.nodes - [360, 13, 12], axis=1).argmin()
    assert part.spacing[apex] < 1.4  # small enough to feel the patch


def test_a_narrow_patch_is_refined_for_its_own_width():
    """On a low rib the patch is a band, whose stress needs smaller elements than a whole one's."""

    def solid(x, y, z):
        return (z < 12) | (abs(x - 20) < 4)

    rib, corner = grids.bricks([0, 16, 24, 40], [0, 24], [0, 12, 17], 8, solid), [24, 24, 17]
    load = {"radius": 8, "direction": "any", "where": {"sphere": {"center": corner, "radius": 9}}}
    tables = {"support": FLOOR, "load": load, "stress": {"corner_radius": 2}}

    result = studies.run(rib, mesh={"refine": True}, **tables)

    peak = result.checks["peak"]
    # Elements of 1.8, 0.9 and 0.5 mm give 12.5, 13.9 and 14.6 MPa, which tend to 15.3.
    assert peak.converged and peak.stress_mpa * (1 + peak.error) >= 15
