"""On a protrusion the patch narrows within a short way, so the worst place need be no vertex."""

from dataclasses import replace

import numpy as np
import pytest

from lightweight._common.progress import Stages
from lightweight.proof.sweep import sweep
from lightweight.samples import grids
from lightweight.workflow.analysis import analyse
from lightweight.workflow.answer import judge_places, proven_answer
from lightweight.workflow.starting_mesh import starting_mesh
from tests import studies

RADIUS = HEIGHT = 6


def post(length, width, slope):
    """A post on a slab, as tall as the patch's radius at one end. Its top falls by `slope`."""
    xs, ys = [0, 12 - length / 2, 12 + length / 2, 24], [0, 8 - width / 2, 8 + width / 2, 16]

    def solid(x, y, z):
        return (z < 6) | ((abs(x - 12) < length / 2) & (abs(y - 8) < width / 2))

    part = grids.bricks(xs, ys, [0, 6, 6 + HEIGHT], 12, solid)
    nodes = part.nodes.copy()
    nodes[:, 2] -= slope * (nodes[:, 2] - 6).clip(0) * (nodes[:, 0] - xs[1]) / length
    return replace(part, nodes=nodes)


@pytest.mark.parametrize("shape", [(2, 4, 0), (2, 1, 0.5), (8, 2, 0.9)])
def test_the_answer_is_that_of_a_fine_grid_over_the_whole_post(shape):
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
    assert worst_of(analysis.linear.positions) < 0.9 * brute
    assert answer.judged.governing(answer.findings) > 0.995 * brute
