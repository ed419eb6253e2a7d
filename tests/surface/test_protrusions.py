"""The patch on a protrusion, against statics, and everywhere else against the plain profile."""

import numpy as np
import pytest
from scipy.spatial import Delaunay

from lightweight.part import solid
from lightweight.samples import grids
from lightweight.surface import prepare
from tests import studies
from tests.surface.test_set_up import welded

RADIUS = 10
FLOOR = {"where": {"plane": "zmin"}}
BASE = {"where": {"face": "base"}}


def relief(*boxes, size=2.5):
    """A slab whose top is z = 0, with boxes (x0, x1, y0, y1, height) standing on it."""
    x = sorted({-15, 15, *(v for box in boxes for v in box[:2])})
    y = sorted({-15, 15, *(v for box in boxes for v in box[2:4])})
    z = sorted({-2.5, 0, *(box[4] for box in boxes)})

    def solid(x, y, z):
        inside = [(a < x) & (x < b) & (c < y) & (y < d) & (z < h) for a, b, c, d, h in boxes]
        return np.any([z < 0, *inside], axis=0)

    return grids.bricks(x, y, z, size, solid)


def moving_loads(part, **load):
    model = studies.study(part, support=FLOOR, load={"radius": RADIUS} | load).model
    setup = prepare(model, part)
    return setup.loads(setup.positions())


def nearest(loads, point):
    gaps = np.linalg.norm(loads.positions.points - point, axis=1)
    assert gaps.min() < 1e-9
    return int(gaps.argmin())


def shares(part, point, **load):
    loads = moving_loads(part, **load)
    return loads.patches(np.array([nearest(loads, point)])).toarray()[0]


def plain_centroid(loads, position):
    """That of the profile 1 - r²/radius², which fades as the surface turns away."""
    rule = loads.regions[0].tiles.split(0.75 * RADIUS).quadrature()
    squares = ((rule.points - loads.positions.points[position]) ** 2).sum(axis=1)
    fade = (1 + 2 * rule.normals @ loads.positions.normals[position]).clip(0, 1)
    weights = rule.areas * (1 - squares / RADIUS**2).clip(0) * fade
    return weights @ rule.points / weights.sum()


@pytest.mark.parametrize("height", [2.1, 5, 8])
@pytest.mark.parametrize("length", [2.5, 15], ids=["pin", "rib"])
def test_a_protrusion_takes_the_whole_force_at_its_tip(height, length):
    part = relief((0, 2.5, -length, length, height))
    on_nodes = shares(part, [2.5, 0, height])

    x, y, z = part.nodes.T
    beside = (z <= 0) & ((x < 0) | (x > 2.5) | (abs(y) > length))
    assert on_nodes.sum() == pytest.approx(1) and not on_nodes[beside].any()
    assert on_nodes @ z == pytest.approx(height, abs=0.05 * RADIUS)


@pytest.mark.parametrize("where", [None, {"box": [[-1, -3, 0.01], [3, 3, 9]]}])
def test_a_push_on_the_side_of_a_pin_acts_at_its_own_height(where):
    part = relief((0, 2.5, -2.5, 2.5, 7.5))
    lever = shares(part, [2.5, 0, 5], where=where) @ part.nodes[:, 2]
    assert lever == pytest.approx(5, abs=0.1)


def test_the_band_on_a_tall_rib_is_wider_and_keeps_its_lever():
    part = relief((0, 2.5, -15, 15, 10))
    on_nodes, z = shares(part, [0, 0, 5]), part.nodes[:, 2]

    assert on_nodes @ z == pytest.approx(5) and not on_nodes[part.nodes[:, 0] < 0].any()
    # A band that fades to nothing within w of its middle has a variance of at most w² / 6.
    assert on_nodes @ (z - 5) ** 2 > 2 * (0.2 * RADIUS) ** 2 / 6


def test_a_pin_shares_the_force_with_neither_its_neighbour_nor_a_wall():
    part = relief((0, 2.5, 0, 2.5, 5), (0, 2.5, 5, 7.5, 5), (-15, -2.5, -15, 15, 15))
    x, y, _ = part.nodes[shares(part, [0, 2.5, 5]) != 0].T
    assert x.min() == 0 and y.max() == 2.5


def test_the_lever_grows_gradually_with_the_height():
    heights = np.linspace(0.9, 2.1, 7)
    parts = [relief((0, 2.5, -2.5, 2.5, height), size=5) for height in heights]
    on_top = [
        shares(part, [2.5, 2.5, h])[part.nodes[:, 2] > 0].sum()
        for part, h in zip(parts, heights, strict=True)
    ]
    assert on_top[0] < 0.3 < 0.8 < on_top[-1]
    assert np.diff(on_top).min() >= 0 and np.diff(on_top).max() < 0.4


def test_an_island_in_an_engraving_shares_the_force_with_the_face_round_it():
    face = [(-15, -2.5, -15, 15), (5, 15, -15, 15), (-2.5, 5, -15, -2.5), (-2.5, 5, 5, 15)]
    part = relief(*((*box, 3) for box in [(0, 2.5, 0, 2.5), *face]))
    on_nodes = shares(part, [2.5, 2.5, 3])

    on_island = (abs(part.nodes[:, :2] - 1.25) <= 1.25).all(axis=1)
    assert on_nodes[on_island].sum() < 0.3


def test_a_floor_between_a_wall_and_a_hole_is_no_protrusion():
    def solid(x, y, z):
        return (x < -5) | ((z < 0) & ((abs(x - 7.5) > 7.5) | (abs(y) > 2.5)))

    part = grids.bricks([-15, -5, 0, 15, 20], [-15, -2.5, 2.5, 15], [-15, 0, 15], 2.5, solid)
    loads = moving_loads(part)
    position = nearest(loads, [-2.5, 0, 0])
    centroid = loads.patches(np.array([position])) @ part.nodes
    np.testing.assert_allclose(centroid[0], plain_centroid(loads, position), atol=0.02 * RADIUS)


def rough(x, y, z):
    return x, y, z + (z + 2.5) / 2.5 * 0.4 * np.sin(1.3 * x) * np.sin(1.1 * y + 1)


UNCHANGED = {
    "lettering": lambda: relief((0, 2.5, -5, 5, 0.9)),
    "inner corner": lambda: relief((-15, 0, -15, 15, 25), size=5),
    "outer edges": lambda: grids.block(30, 20, 15, 5),
    "curves": lambda: welded(grids.hook(8, 12, 15, 360, 4)),
    "rough scan": lambda: grids.warped(relief(size=1.5), rough),
}


@pytest.mark.parametrize("name", UNCHANGED)
def test_other_patches_keep_the_plain_profile(name):
    part = UNCHANGED[name]()
    loads = moving_loads(part)
    chosen = np.random.default_rng(0).choice(len(loads.positions), 40)
    expected = [plain_centroid(loads, position) for position in chosen]
    np.testing.assert_allclose(loads.patches(chosen) @ part.nodes, expected, atol=0.02 * RADIUS)


def test_the_far_side_of_a_hole_is_no_base():
    part = grids.bricks(
        [0, 2.5, 7.5, 20],
        [0, 10, 15, 25],
        [0, 15],
        2.5,
        lambda x, y, z: (abs(x - 5) > 2.5) | (abs(y - 12.5) > 2.5),
    )
    loads = moving_loads(part)
    position = nearest(loads, [2.5, 12.5, 15])
    centroid = loads.patches(np.array([position])) @ part.nodes
    np.testing.assert_allclose(centroid[0], plain_centroid(loads, position), atol=0.02 * RADIUS)


def test_a_patch_is_cut_by_its_region_and_by_a_support():
    part = grids.block(60, 30, 20, 5)
    boxed = moving_loads(part, where={"box": [[15, 0, 20], [45, 30, 20]]})
    cut = [boxed.is_cut(nearest(boxed, [x, 15, 20])) for x in (15, 20, 25, 30)]
    assert cut == [True, True, False, False]  # The chord at half a radius takes off 12.7%.

    free = moving_loads(part)
    assert free.is_cut(nearest(free, [30, 0, 0]))
    assert not free.is_cut(nearest(free, [30, 0, 20]))


def test_the_result_says_that_the_worst_patch_was_cut():
    tip = {"direction": [0, 0, -1], "radius": 5}
    assert not studies.run(load=tip).worst.patch_cut
    assert studies.run(load=tip | {"where": {"box": [[0, 0, 10], [40, 10, 10]]}}).worst.patch_cut


def test_no_patch_starts_on_a_face_that_looks_away_from_its_position():
    """It would shrink to a speck. A flat crystal's corners have faces above and beneath them."""
    for seed in range(10):
        corners = np.random.default_rng(seed).normal(size=(20, 3)) * [20, 20, 6]
        part = solid(corners, Delaunay(corners).simplices)
        setup = prepare(studies.study(part, support=BASE, load={"radius": 4}).model, part)
        positions = setup.positions()
        assert (setup.boundary.normals[positions.faces] * positions.normals).sum(axis=1).min() > 0
