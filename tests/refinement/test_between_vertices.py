"""On a protrusion the patch narrows within a short way, so the worst place need be no vertex."""

from dataclasses import replace

import numpy as np
import pytest

from lightweight._common.progress import Stages
from lightweight.proof.sweep import sweep
from lightweight.samples import grids
from lightweight.surface import prepare
from lightweight.workflow.analysis import analyse
from lightweight.workflow.answer import judge_places, proven_answer
from lightweight.workflow.starting_mesh import starting_mesh
from tests import studies

RADIUS = HEIGHT = 6


def post(length, width, slope, wing):
    """A post on a slab, as tall as the patch's radius at one end. Its top falls by `slope`.

    A long wing, of a given thickness, overhangs the slab.
    """
    xs = [0, 12 - length / 2, 12 + length / 2, 24, 120]
    ys = [-30, 0, 8 - width / 2, 8 + width / 2, 16]

    def solid(x, y, z):
        on_post = (abs(x - 12) < length / 2) & (abs(y - 8) < width / 2)
        return on_post | ((z < 6) & ((y > 0) | (z > 6 - wing)))

    part = grids.bricks(xs, ys, [0, 6 - wing, 6, 6 + HEIGHT], 12, solid)
    nodes = part.nodes.copy()
    nodes[:, 2] -= slope * (nodes[:, 2] - 6).clip(0) * (nodes[:, 0] - xs[1]) / length
    return replace(part, nodes=nodes)


def shares_of_a_fine_grid(shape):
    """The governing stress of the vertices and of the answer, over that of a grid on the post."""
    load = {"radius": RADIUS, "direction": "any"}
    study = studies.study(post(*shape), support={"where": {"plane": "zmin"}}, load=load)
    analysis = analyse(study.model, starting_mesh(study, Stages()), Stages())
    decisive = [measure for measure in judge_places(analysis)[1] if measure.decisive]

    def worst_of(positions):
        linear = analysis.with_positions(positions).linear
        found = sweep(linear, decisive, np.arange(len(positions)), float)
        return max(values.max() for values in found.peaks.values())

    answer = proven_answer(analysis, None)

    middle, nothing = np.array([[12, 8, 6 + HEIGHT / 2]]), np.zeros((0, 3))
    brute = worst_of(analysis.setup.regions[0].between(middle, nothing, gap=1 / 24))
    found = answer.judged.governing(answer.findings)
    return worst_of(analysis.linear.positions) / brute, found / brute


@pytest.mark.parametrize("shape", [(2, 4, 0, 5), (2, 1, 0.5, 5), (8, 2, 0.9, 5)])
def test_the_answer_is_that_of_a_fine_grid_over_the_whole_post(shape):
    at_vertices, found = shares_of_a_fine_grid(shape)
    assert at_vertices < 0.9 and found > 0.995


@pytest.mark.parametrize("shape", [(2, 4, 0, 2.2), (2, 1, 0.5, 0.55), (2, 2, 0, 1.3)])
def test_a_wing_that_is_worse_than_any_vertex_of_the_post_does_not_hide_it(shape):
    at_vertices, found = shares_of_a_fine_grid(shape)
    assert at_vertices < 0.95 and found > 0.975


def test_only_a_force_on_a_protrusion_states_the_shortfall_of_that_search(monkeypatch):
    monkeypatch.setattr("lightweight.workflow.checks.BETWEEN", 1.0)  # above a coarse mesh's error

    def error_within(radius, centre):
        where = {"sphere": {"center": centre, "radius": radius}}
        tables = {"support": {"where": {"plane": "zmin"}}, "stress": {"corner_radius": 1}}
        load = {"radius": RADIUS, "direction": "any", "where": where}
        result = studies.run(
            post(8, 6, 0, 5), load=load, mesh={"refine": True, "accuracy": 0.3}, **tables
        )
        assert result.converged
        return result.checks["peak"].error

    assert error_within(4, [16, 11, 11]) > 1 > error_within(9, [60, -10, 6])


def test_a_close_grid_is_laid_on_a_curved_face_that_bulges_by_more_than_its_reach():
    block = grids.block(24, 12, 12, 12)
    nodes = block.nodes.copy()
    nodes[:, 2] *= 1 - (nodes[:, 0] - 12) ** 2 / 400
    study = studies.study(replace(block, nodes=nodes), load={"radius": 1})
    region = prepare(study.model, replace(block, nodes=nodes)).regions[0]
    on_top = np.array([[6, 5, 12 * (1 - 36 / 400)]])

    points = region.between(on_top, np.zeros((0, 3)), gap=1 / 48, reach=1 / 12).points

    assert len(points) > 40 and np.linalg.norm(points - on_top, axis=1).min() < 1 / 48
