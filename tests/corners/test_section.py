"""Section stress, against statics."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lightweight.fem.points import locate
from lightweight.samples import grids
from lightweight.shapes import shape_functions
from tests import studies

DOWN = {"force": "300 N", "direction": [0, 0, -1]}
TIP = DOWN | {"where": {"plane": "xmax"}}


@pytest.mark.parametrize("size", [10, 5, 2.5])
def test_a_clamp_has_the_stress_of_statics_on_any_mesh(size):
    result = studies.run(grids.block(100, 10, 10, size), load=None, force=TIP)

    assert result.checks["section"].stress_mpa == pytest.approx(180, rel=0.05)


@pytest.mark.parametrize("size", [4, 2])
def test_a_corner_beside_a_clamp_is_not_read_in_the_clamps_singular_field(size):
    """A strip is clamped on its underside, and widens within a thickness of that clamp.

    The rim's own lines pass near the corner, so they read above statics, but on the safe side.
    """
    planes = [0, 20, 23, 80], [0, 4, 12, 16], [0, 4]
    strip = grids.bricks(*planes, size, lambda x, y, z: (x > 23) | (abs(y - 8) < 4))
    clamp = {"where": {"box": [[0, 0, 0], [20, 16, 0]]}}
    tables = {"mesh": {"refine": True}, "stress": {"corners": "section"}}

    section = studies.run(strip, support=clamp, load=None, force=TIP, **tables).checks["section"]

    statics = 6 * 300 * 60 / (8 * 4**2)
    assert section.case.hot_spot[0] == pytest.approx(20)
    assert statics < section.stress_mpa < 1.5 * statics


def test_the_singular_peak_does_not_decide_the_safety_factor():
    result = studies.run(grids.block(100, 10, 10, 2), load=None, force=TIP)

    assert result.singular and result.worst.stress_mpa > 1.05 * 180
    assert result.safety_factor == pytest.approx(235 / 180, rel=0.04)


def test_the_section_is_proven_over_positions_and_directions():
    """The worst force acts at the tip along a diagonal, and bends the beam about both axes."""
    result = studies.run(grids.block(200, 10, 10, 5), load={"direction": "any"})

    section = result.checks["section"]
    assert section.basis == "proven" and section.case.position[0] > 195
    lever = 200 - 1  # The patch's centre is a little short of the tip.
    assert section.stress_mpa == pytest.approx(np.sqrt(2) * 100 * lever / (1000 / 6), rel=0.04)


def test_a_simply_supported_plate_is_governed_by_its_span():
    edges = [{"where": {"edge": [[x, 0, 0], [x, 20, 0]]}, "fix": "yz"} for x in (0, 100)]
    edges[0]["fix"] = "xyz"
    pressed = {"pressure": "0.1 MPa", "where": {"plane": "zmax"}}

    result = studies.run(grids.block(100, 20, 4, 4), support=edges, load=None, pressure=pressed)

    assert result.checks["peak"].stress_mpa == pytest.approx(0.75 * 0.1 * 25**2, rel=0.01)
    assert next(iter(result.checks)) == "peak" and "section" in result.checks


@settings(max_examples=8)
@given(st.floats(0.01, 100))
def test_every_factor_scales_with_the_load(scale):
    part = grids.angle(20, 30, 4, 4, 4)

    def factors(force):
        fixed = TIP | {"force": f"{force:.6e} N"}
        result = studies.run(part, support={"where": {"plane": "zmin"}}, load=None, force=fixed)
        return np.array([result.checks[name].factor for name in ("peak", "section")])

    np.testing.assert_allclose(factors(10 * scale) * scale, factors(10), rtol=1e-5)


@given(st.integers(0, 10**6))
def test_points_are_located_in_curved_elements(seed):
    part, rng = grids.hook(10, 4, 3, 300, 3), np.random.default_rng(seed)
    chosen, weights = rng.choice(len(part.elements), 50), rng.dirichlet(np.ones(4), 50)

    def at(elements, weights):
        nodes = part.nodes[part.elements[elements]]
        return np.einsum("qa,qai->qi", shape_functions(weights)[0], nodes)

    points = at(chosen, weights)

    # The walk takes the elements as straight, so a point may move by their sag, which is 0.3.
    np.testing.assert_allclose(at(*locate(part, points)), points, atol=0.3)
