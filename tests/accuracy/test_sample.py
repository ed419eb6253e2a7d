"""A quick sample of the benchmark, and parts that are built to hide their peak."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import trimesh
from manifold3d import Manifold

import lightweight
from lightweight.samples import grids
from pipelines.accuracy import outcome, references, summary
from tests import studies

SAMPLE = [
    "hole-16.step",  # It is 0.2% of the diagonal.
    "fillet_by_clamp-06.stl",
    "plate-00.step",
    "clamped_plate-01.stl",  # Its elements show a stress across the surface beside the clamp.
]
PULL = {"force": "1 kN", "direction": [1, 0, 0], "where": {"plane": "xmax"}}


@pytest.mark.parametrize("name", SAMPLE)
def test_an_overloaded_part_does_not_pass(name):
    found = outcome.run(references.stored()[name])

    assert found.converged and found.verdict in ("fail", "open")
    assert -0.03 <= found.true_error <= 0.05
    assert not any(target.misses for target in summary.targets([found]) if target.required == 1)


def test_the_command_meets_its_targets_on_one_part():
    command = [sys.executable, "-m", "pipelines.accuracy", "clamped_bar-01.stl"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)

    assert done.returncode == 0 and "met    section stress within 5%: 1 of 1" in done.stdout


def test_a_constant_that_does_not_exist_is_refused():
    with pytest.raises(AttributeError):
        outcome.set_constants(["refinement.estimate.GIAN=1"])


def refined(part, **changes):
    return studies.run(part, mesh={"refine": True}, **changes)


def test_the_creases_of_a_coarse_hole_do_not_hide_it():
    """A round hole would have three times the nominal stress, and eight corners have more."""
    hole = Manifold.cylinder(3, 0.6, 0.6, 8).rotate((0, 0, 22.5)).translate((15, 6, -1))
    mesh = (Manifold.cube((30, 12, 1)) - hole).to_mesh()
    part = trimesh.Trimesh(mesh.vert_properties[:, :3], mesh.tri_verts)

    result = refined(part, load=None, force=PULL)

    assert result.checks["peak"].stress_mpa > 3 * 1000 / 12 and result.verdict == "fail"


def test_a_sharp_notch_that_reads_low_on_a_coarse_mesh_fails():
    """A short edge crack has K = 1.12 σ √(πa), and with a root radius ρ a peak of 2K/√(πρ)."""
    box = grids.bricks([0, 19.7, 20, 20.3, 40], [0, 1], [0, 10, 12], 5)

    def notched(x, y, z):
        depth = (1 - abs(x - 20) / 0.3).clip(0)
        return x, y, z * (1 - depth / 12)

    tables = {"load": None, "force": PULL, "material": {"poisson": 0}}
    result = refined(grids.warped(box, notched), stress={"corner_radius": 0.05}, **tables)

    crack = 2 * 1.18 * 1000 / 12 * np.sqrt(1 / 0.05)  # The strip's finite width makes that 1.18.
    assert result.verdict == "fail" and result.checks["peak"].at_corner
    assert 0.85 * crack < result.checks["peak"].stress_mpa < 1.2 * crack


def test_a_clamped_beam_has_one_safety_factor_from_step_and_from_stl(tmp_path):
    from netgen import occ

    occ.Box((0, 0, 0), (60, 10, 10)).WriteStep(str(tmp_path / "beam.step"))
    trimesh.creation.box(bounds=[(0, 0, 0), (60, 10, 10)]).export(tmp_path / "beam.stl")
    tip = PULL | {"force": "500 N", "direction": [0, 0, -1]}
    tables = studies.study(mesh={"refine": True, "size": 4}, load=None, force=tip).tables

    for name in ("beam.step", "beam.stl"):
        result = lightweight.run(lightweight.Study.of(tmp_path / name, **tables))
        assert result.verdict == "pass"
        assert result.safety_factor == pytest.approx(235 / 180, rel=0.02)
