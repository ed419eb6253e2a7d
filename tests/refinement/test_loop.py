import gc
import weakref
from unittest.mock import Mock

import numpy as np
import pytest

import lightweight
from lightweight.errors import TooLargeError
from lightweight.part import solid
from lightweight.refinement import loop
from lightweight.samples import grids
from lightweight.workflow import analysis
from tests import studies

TIP = {"where": {"plane": "xmax"}, "direction": [0, 0, -1]}
PULL = {"force": "1 kN", "direction": [1, 0, 0], "where": {"plane": "xmax"}}
STRICT = {"accuracy": 0.005}


def run(part=None, mesh=None, **changes):
    return studies.run(part, mesh={"refine": True, **(mesh or {})}, **changes)


def straight(part):
    """With flat faces, as four-node elements would have."""
    return solid(part.nodes, part.elements[:, :4])


def test_a_mesh_that_is_already_right_is_kept():
    """With no contraction, a pulled bar has uniform stress, up to its clamp."""
    result = run(material={"poisson": 0}, load=None, force=PULL)

    assert result.converged and len(result.convergence) == 1
    assert result.worst_clear.stress_mpa == pytest.approx(10)


def test_a_clamp_is_singular_and_its_safety_factor_settles():
    result = run(load=TIP)
    finer = run(grids.block(60, 10, 10, 2.5), {"accuracy": 0.005}, load=TIP)

    assert result.proven and result.converged and result.singular and result.verdict == "pass"
    assert result.safety_factor == pytest.approx(finer.safety_factor, rel=0.02)
    last = finer.convergence[-1]
    assert (last.unknowns, last.worst_mpa) == (finer.unknowns, finer.worst.stress_mpa)


def test_the_stress_at_the_border_of_a_clearance_is_found():
    """The nearest nodes beyond it lie where the stress is 10% less."""
    result = run(grids.block(60, 6, 6, 10), load=None, force=PULL | TIP, stress={"clearance": 20.5})

    assert result.worst.stress_mpa == pytest.approx(1000 * (60 - 20.5) / 36, rel=0.02)


def curved_bar(shape=lambda part: part):
    """A quarter ring of radii 8 and 20, and its exact stress under end shear."""
    box = grids.bricks([8, 14, 20], np.linspace(0, np.pi / 2, 6), [0, 2], 100)
    part = shape(grids.warped(box, lambda r, t, z: (r * np.cos(t), r * np.sin(t), z)))
    a, b, shear = 8, 20, 100 / 2
    exact = 2 * shear * (b**2 - a**2) / a / (a**2 - b**2 + (a**2 + b**2) * np.log(b / a))
    tables = {
        "material": {"poisson": 0},
        "support": [
            {"where": {"plane": "xmin"}, "kind": "roller"},
            {"where": {"edge": [[0, 20, 0], [0, 20, 2]]}, "fix": "yz"},
            {"where": {"edge": [[0, 14, 0], [0, 20, 0]]}, "fix": "z"},
        ],
        "load": None,
        "force": {"force": "100 N", "direction": [1, 0, 0], "where": {"plane": "ymin"}},
    }
    return part, tables, exact


@pytest.mark.parametrize("shape", [lambda part: part, straight], ids=["curved", "faceted"])
def test_a_curved_bar_reaches_its_exact_stress(shape):
    """Left as they are, the facets' creases of 18° would add 7% at each halving."""
    part, tables, exact = curved_bar(shape)

    result = run(part, {"accuracy": 0.01}, **tables)

    assert result.converged and not result.singular
    assert result.checks["peak"].stress_mpa == pytest.approx(exact, rel=0.03)


def test_a_support_through_the_hot_spot_does_not_hide_it():
    """A line through the hot spot is held across the plane, in which nothing moves anyway."""
    part, tables, exact = curved_bar()
    tables["support"].append({"where": {"edge": [[0, 8, 0], [0, 8, 2]]}, "fix": "z"})

    result = run(part, **tables)

    # The section stress stands for it. Extrapolated along so tight a curve, that errs high.
    assert result.converged and 0.98 * exact < 235 / result.safety_factor < 1.15 * exact


def test_a_shallow_inner_corner_is_judged_as_a_fillet(monkeypatch):
    monkeypatch.setattr(analysis, "Solver", solver := Mock(wraps=analysis.Solver))
    box = grids.bricks([0, 30, 60], [0, 2], [0, 6], 3)
    slope = np.tan(np.radians(25))
    part = grids.warped(box, lambda x, y, z: (x, y, z * (1 + slope * (30 - x).clip(0) / 6)))

    result = run(straight(part), load=None, force=PULL | TIP | {"force": "10 N"})

    peak = result.checks["peak"]
    assert result.converged and peak.at_corner and peak.stress_mpa > 1.2 * 10 * 30 / 12
    assert peak.case.hot_spot[::2] == pytest.approx((30, 6), abs=0.1)
    assert solver.call_count == len(result.convergence)


def test_a_sheared_patch_that_stops_abruptly_is_singular():
    half = {"box": [[20, -1, 9.9], [40, 11, 11]]}
    drag = {"force": "1 kN", "direction": [1, 0, 0], "where": half}
    base = {"where": {"plane": "zmin"}, "kind": "elastic", "stiffness": "1000 kN/mm"}

    tables = {"load": None, "force": drag, "support": base, "stress": {"singular_distance": 5}}

    result = run(**tables, mesh={"accuracy": 0.01})

    assert result.verdict == "open" and not result.converged and result.stopped == "load_edge"
    assert min(abs(result.worst.hot_spot[0] - edge) for edge in (20, 40)) < 0.5


def test_a_patch_far_smaller_than_the_elements_is_felt():
    """The starting mesh shows only the pull, which is half the stress under the patch."""
    spot = {"sphere": {"center": [32, 4, 10], "radius": 0.5}}
    load = {"force": "10 N", "radius": 0.25, "where": spot}
    tables = {"material": {"poisson": 0}, "force": PULL | {"force": "4 kN"}, "load": load}

    result = run(**tables, mesh={"accuracy": 0.1})

    pressure = 2 * 10 / (np.pi * 0.25**2)
    assert result.convergence[0].worst_mpa < 0.5 * pressure < result.worst.stress_mpa / 1.5
    assert result.worst.under_patch


def test_a_probe_is_refined_though_it_is_cool():
    """At the neutral axis there is only shear: 1.5 times its mean."""
    probe = {"at": [30, 1, 5]}
    tables = {"material": {"poisson": 0}, "load": None, "force": PULL | TIP, "probe": probe}

    coarse, fine = (r(grids.block(60, 2, 10, 5), **tables).probes[0] for r in (studies.run, run))

    assert abs(coarse.tensor_mpa["zx"] / -75 - 1) > 0.1
    assert fine.tensor_mpa["zx"] == pytest.approx(-75, rel=0.02)


def test_half_of_a_part_converges_to_the_answer_of_the_whole():
    supports = [{"where": {"plane": "xmin"}}, {"where": {"plane": "ymin"}, "kind": "symmetry"}]
    study = studies.study(grids.block(60, 5, 10, 5), mesh={"refine": True})

    half = lightweight.run(lightweight.Study.of(study.part, **study.tables | {"support": supports}))

    assert half.converged
    assert half.safety_factor == pytest.approx(run().safety_factor, rel=0.02)


def test_a_mesh_on_which_refinement_stops_is_still_proven_over_every_position(monkeypatch):
    """A mesh that the leading positions show to be too coarse is not swept in full at first."""
    monkeypatch.setattr(loop, "ROUNDS", 1)
    looks = []

    def recording(method):
        def look(self, *measures, **known):
            looks.append((method.__name__, len(self.linear.positions)))
            return method(self, *measures, **known)

        return look

    for method in (analysis.Analysis.prove, analysis.Analysis.survey):
        monkeypatch.setattr(analysis.Analysis, method.__name__, recording(method))

    result = run(mesh={"accuracy": 0.001})

    (_, starting), (second, leading), *_, (last, proven) = looks
    assert (second, last) == ("survey", "prove") and result.proven
    assert leading < starting / 2 and result.positions >= proven > leading
    assert result.stopped == "rounds" and len(result.convergence) == 2


def test_the_loop_runs_on_a_fake():
    def answer(error):
        return Mock(estimate=Mock(accuracy=0.02, overall=error, sheared=False))

    halved = loop.converge(answer(0.1), lambda last: answer(last.estimate.overall / 2))
    stuck = loop.converge(answer(0.1), lambda last: last)

    assert (halved.answer.estimate.overall, halved.stopped) == (0.0125, None)
    assert stuck.stopped == "rounds"


def test_a_limited_deflection_converges_on_a_wall_that_locks():
    """A clamped square plate under pressure sags by 0.00126 p a⁴ / D (Timoshenko)."""
    rim = {"where": [{"plane": side} for side in ("xmin", "xmax", "ymin", "ymax")]}
    pressed = {"pressure": "0.01 MPa", "where": {"plane": "zmax"}}
    tables = {"support": rim, "load": None, "pressure": pressed, "limits": {"deflection": 1}}
    plate, exact = grids.block(40, 40, 1, 10), 0.00126 * 0.01 * 40**4 * 12 * 0.91 / 210_000

    coarse, fine = studies.run(plate, **tables), run(plate, {"accuracy": 0.1}, **tables)

    check = fine.checks["deflection"]
    assert coarse.deflection.value < 0.85 * exact
    assert check.converged and abs(exact / check.deflection - 1) <= check.error <= 0.1


def test_a_post_that_is_strong_enough_fails_by_buckling():
    crushed = PULL | {"force": "5 kN", "direction": [-1, 0, 0]}

    result = run(grids.block(600, 10, 10, 20), load=None, force=crushed)

    euler = np.pi**2 * 210_000 * 10**4 / 12 / (2 * 600) ** 2
    assert (result.verdict, next(iter(result.checks))) == ("fail", "buckling")
    assert result.checks["buckling"].eigenvalue == pytest.approx(euler / 5000, rel=0.02)
    assert result.checks["peak"].factor > 3
    assert result.fields.buckling_mode.shape == result.fields.displacement.shape


def test_quick_does_not_refine():
    result = lightweight.run(studies.study(mesh={"refine": True}), quick=True)

    assert not result.converged and not result.convergence and result.discretisation_error is None


def assert_stopped(result, cause, why):
    start = studies.run()
    assert (
        result.proven and not result.converged and result.discretisation_error > STRICT["accuracy"]
    )
    assert (result.unknowns, result.worst) == (start.unknowns, start.worst)
    assert result.stopped == cause and result.verdict == "open"
    assert why in result.checks["peak"].reason


def test_the_last_answer_stands_at_max_unknowns():
    assert_stopped(run(mesh=STRICT | {"max_unknowns": 1500}), "max_unknowns", "`max_unknowns`")


def test_a_mesh_at_max_unknowns_is_factorised_once(monkeypatch):
    solver = Mock(wraps=analysis.Solver)
    monkeypatch.setattr(analysis, "Solver", solver)

    result = run(mesh=STRICT | {"max_unknowns": 6000})

    assert result.proven and result.stopped == "max_unknowns"
    assert solver.call_count == len(result.convergence) > 1


def test_the_last_answer_stands_at_the_last_round(monkeypatch):
    monkeypatch.setattr(loop, "ROUNDS", 0)
    assert_stopped(run(mesh=STRICT), "rounds", "after 0 rounds")


@pytest.mark.parametrize("error", [TooLargeError, MemoryError])
def test_the_last_answer_stands_when_memory_runs_out(monkeypatch, error):
    def fail(*_):
        raise error

    monkeypatch.setattr("lightweight.workflow.run.refine_and_prove", fail)
    assert_stopped(run(mesh=STRICT), "memory", "for lack of memory")


def test_one_factorisation_is_alive_at_a_time(monkeypatch):
    made = []

    class Watched(analysis.Solver):
        def __init__(self, *arguments):
            assert not any(solver() for solver in made)
            made.append(weakref.ref(self))
            super().__init__(*arguments)

    monkeypatch.setattr(analysis, "Solver", Watched)
    gc.disable()
    try:
        run(mesh=STRICT)
    finally:
        gc.enable()
    assert len(made) > 1


def large_deflection(result):
    texts = [*result.notes, result.checks["peak"].reason or ""]
    return any("linear theory" in text for text in texts)


def test_a_large_deflection_is_noted():
    assert not large_deflection(studies.run())
    assert large_deflection(studies.run(load={"force": "20 kN"}))


def test_so_is_that_of_a_thin_fin_on_a_bulky_part():
    def keep(x, y, z):
        return (x < 60) | (z < 0.5)

    part = grids.bricks([0, 60, 65, 70], [0, 5, 60], [0, 0.5, 60], 30, keep)
    result = studies.run(part, load=None, force=PULL | TIP | {"force": "800 N"})

    assert result.deflection.value < 3
    assert large_deflection(result)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_elements_that_a_support_holds_whole_have_no_error():
    """Such elements have no stress at all, so their error cannot be a share of it."""
    bar = grids.block(30, 10, 10, 5)
    end = next(face[:3] for face in bar.faces if not bar.nodes[face, 0].any())
    tip = bar.nodes[end].mean(axis=0) - [3, 0, 0]
    part = solid([*bar.nodes, tip], [*bar.elements[:, :4], [*end, len(bar.nodes)]])
    held = {"where": {"plane": "xmin", "depth": 8}}

    result = studies.run(part, support=held, mesh={"refine": True, "accuracy": 0.2})

    assert (result.fields.envelope == 0).any()
    assert result.converged and 0 < result.checks["peak"].error < 1


def test_a_sheet_of_nothing_but_slivers_is_judged():
    result = studies.run(grids.block(200, 200, 1, 100), load={"radius": 50})
    assert result.checks["peak"].stress_mpa > 0


def test_the_jumps_under_a_harmless_patch_draw_no_refinement():
    """Beside the clamp, a patch's pressure is a sixth of the stress from a push at the tip."""
    result = run(grids.block(80, 10, 10, 5), load={"radius": 2.4})

    assert result.converged and len(result.convergence) <= 3
    assert result.checks["section"].stress_mpa == pytest.approx(100 * 80 * 2**0.5 * 6e-3, rel=0.06)
