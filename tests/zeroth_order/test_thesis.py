"""The thesis's methods on problems with known answers.

Options measure length in half-widths of the box, so on a box of half-width R a length is
divided by R, a step size by R², and a Lasso penalty is multiplied by R.
"""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lightweight.zeroth_order import create, minimize
from lightweight.zeroth_order.elimination import local_fits, monomials
from lightweight.zeroth_order.ellipsoidal import follow_leader, restart_period
from lightweight.zeroth_order.gradients import (
    debiased_gradient,
    generalized_gaussian,
    lp_sphere,
    rademacher,
    twice_debiased_gradient,
)
from lightweight.zeroth_order.mirror import mirror_step


def run(optimizer, f, noise):
    rng = np.random.default_rng(100)
    while optimizer.remaining:
        x = optimizer.ask()
        optimizer.tell(x, f(x) + noise * rng.standard_normal())
    return f(optimizer.recommend())


def parabola(x):
    return (x[0] - 0.3) ** 2


def sparse_quadratic(x):
    return x[:5] @ x[:5] + x[:5].sum() + 1.25


def cone(x):
    return np.sqrt(1 + (x[0] - 0.5) ** 2 + (x[1] - 0.5) ** 2 + x[2:] @ x[2:]) - 1


@pytest.mark.parametrize("prescreen", [None, (0.2, 0.1)])
def test_elimination_keeps_the_minimiser_and_drops_most_points(prescreen):
    optimizer = create(
        "elimination", [(0, 1)], 10_000, smoothness=2 / 4, noise=0.1, prescreen=prescreen
    )
    assert run(optimizer, parabola, 0.1) < 0.005
    assert optimizer.survivors[60] and optimizer.survivors.mean() < 0.45
    truth = ((optimizer.grid[:, 0] + 1) / 2 - 0.3) ** 2
    assert np.all((optimizer.lower <= truth) & (truth <= optimizer.upper))


def test_prescreening_drops_what_the_intervals_cannot():
    optimizer = create("elimination", [(0, 1)], 300, smoothness=1e6, prescreen=(0.2, 0.1), noise=9)
    run(optimizer, parabola, 0.01)
    assert optimizer.survivors[40:80].all() and not optimizer.survivors[150:].any()


def test_adaptive_elimination_needs_no_smoothness():
    assert run(create("adaptive-elimination", [(0, 1)], 10_000, points=101), parabola, 0.1) < 0.005


def test_distinct_monomials_fit_a_quadratic_in_two_dimensions():
    offsets = np.random.default_rng(0).uniform(-1, 1, (60, 2))
    assert np.linalg.matrix_rank(monomials(offsets, 2)) == monomials(offsets, 2).shape[1] == 6
    values = 7 + offsets[:, 0] * offsets[:, 1] - offsets[:, 1]
    value, deviation, _ = local_fits(offsets, np.ones(60), values, order=3)
    assert np.isfinite(deviation[0]) and np.isinf(deviation[-1])
    np.testing.assert_allclose(value[np.isfinite(deviation)], 7, rtol=1e-7)


@pytest.mark.parametrize(
    "region",
    [
        {"l1_radius": 0.8},
        {"limit": 0.3},
        {"lp_radius": 0.5, "limit": 0.3},
        {"l1_radius": 0.8, "limit": 0.3},
    ],
)
@pytest.mark.parametrize("p", [1.25, 2])
@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")  # short of 1e-11, not of 1e-5
def test_the_mirror_step_matches_cvxpy(p, region):
    import cvxpy as cp

    rng = np.random.default_rng(0)
    x, move, z = rng.uniform(-0.1, 0.1, 6), 3 * rng.standard_normal(6), cp.Variable(6)
    slope = np.linalg.norm(x, p) ** (2 - p) * np.sign(x) * np.abs(x) ** (p - 1) / (p - 1)
    norms = {"l1_radius": 1, "lp_radius": p, "limit": "inf"}
    cp.Problem(
        cp.Minimize((move - slope) @ z + cp.pnorm(z, p) ** 2 / (2 * (p - 1))),
        [cp.norm(z, norms[name]) <= size for name, size in region.items()],
    ).solve(cp.CLARABEL, tol_gap_abs=1e-11, tol_gap_rel=1e-11)
    np.testing.assert_allclose(mirror_step(x, move, p, **region), z.value, atol=1e-5)


def test_mirror_descent_in_200_dimensions():
    penalty = np.sqrt(np.log(200) / 200)
    options = {"radius": 1, "batch": 200, "delta": 1 / 5, "step": 2 / 25, "penalty": 5 * penalty}
    optimizer = create("mirror-descent", [(-5, 5)] * 200, 20_000, **options)
    assert run(optimizer, sparse_quadratic, 1) < 0.03


def test_debiasing_twice_costs_17_times_the_variance():
    rng, penalty, once, twice = np.random.default_rng(0), np.sqrt(np.log(100) / 200), [], []
    for _ in range(300):
        z = rademacher(rng, 400, 100)
        values = np.tile([0.5, 0.25], 200) * z[:, :3].sum(axis=1) + rng.standard_normal(400)
        once.append(debiased_gradient(z[::2], values[::2], 0.5, penalty))
        twice.append(twice_debiased_gradient(z, values, 0.5, penalty))
    assert np.var(twice, axis=0).mean() / np.var(once, axis=0).mean() == pytest.approx(17, abs=2)


def test_debiasing_twice_halves_the_bias_and_flips_its_sign():
    z = rademacher(np.random.default_rng(0), 400, 100)
    values = (np.tile([0.5, 0.25], 200) * z[:, 0]) ** 3
    assert debiased_gradient(z[::2], values[::2], 0.5, None)[0] == pytest.approx(0.25, abs=0.01)
    assert twice_debiased_gradient(z, values, 0.5, None)[0] == pytest.approx(-0.125, abs=0.01)


def test_the_gd_baseline():
    optimizer = create("gd", [(-4, 4)] * 200, 20_000, radius=2 / 4, delta=1 / 4, step=1e-4 / 16)
    assert run(optimizer, sparse_quadratic, 1) < 0.4


def test_the_lasso_gd_baseline_finds_the_support():
    penalty = np.sqrt(2 * np.log(200) / 1000)
    options = {"radius": 2 / 4, "delta": 1 / 4, "step": 1e-3 / 16, "penalty": 4 * penalty}
    optimizer = create("lasso-gd", [(-4, 4)] * 200, 20_000, probes=1000, **options)
    assert run(optimizer, sparse_quadratic, 1) < 0.01
    assert optimizer.support.tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("sampler", [generalized_gaussian, lp_sphere])
def test_lp_gradients_are_unbiased(sampler):
    probes, weights = sampler(np.random.default_rng(0), (10**6, 3), 1.5)
    np.testing.assert_allclose(probes @ [1, 2, 3] @ weights / 10**6, [1, 2, 3], atol=0.02)


def test_unconstrained_lp_descent():
    assert run(create("lp-unconstrained", [(-1, 1)] * 10, 20_000, confine=False), cone, 0.1) < 0.02


def test_unconstrained_lp_descent_may_leave_the_bounds():
    found = minimize(
        lambda x: (x[0] - 3) ** 2, [(0, 2)], 600, method="lp-unconstrained", confine=False, radius=3
    )
    assert found.x[0] == pytest.approx(3, abs=0.1)


def test_constrained_lp_descent_ignores_an_offset():
    optimizer = create("lp-constrained", [(-2, 2)] * 10, 10_000, radius=1 / 2, delta=0.5 / 2)
    assert run(optimizer, lambda x: cone(x) + 5, 0.1) - 5 < 0.02


@pytest.mark.parametrize(("period", "low", "high"), [(2500, 0, 0.04), (10_000, 0.2, 1)])
def test_restarting_follows_a_jump(period, low, high):
    options = {"period": period, "convexity": 2, "bound": 4.5, "noise": 0.1}
    optimizer = create("restarting-ellipsoidal", [(-1, 1)] * 2, 10_000, **options)
    regrets = []

    def f(x):
        centre = np.array([0.5, -0.3]) * (1 if optimizer.evaluations < 5000 else -1)
        regrets.append(np.sum((x - centre) ** 2))
        return regrets[-1]

    run(optimizer, f, 0.1)
    assert low < np.mean(regrets) < high


@pytest.mark.parametrize("d", [8, 40])
def test_restarting_with_its_defaults_ends_well_below_its_start(d):
    centre = np.linspace(-0.5, 0.5, d)
    optimizer = create("restarting-ellipsoidal", [(-1, 1)] * d, 1200)

    def f(x):
        return np.sum((x - centre) ** 2)

    run(optimizer, f, 0.1)
    assert f(optimizer.recommend()) < f(np.zeros(d)) / 3


def test_the_restart_period():
    assert restart_period(1e-4, 1, 2, 10**6) == 100
    assert restart_period(1e-3, np.inf, 2, 10**6) == 100
    assert (restart_period(1e-9, 2, 2, 500), restart_period(50, 2, 2, 500)) == (500, 1)


@given(st.floats(-0.999, 0.999), st.floats(-1e4, 1e4), st.floats(0, 1e3))
def test_the_leader_is_the_root_that_bisection_finds(start, linear, quadratic):
    from scipy.optimize import brentq

    root = brentq(lambda z: linear + quadratic * z + 2 * z / (1 - z * z), -1 + 1e-9, 1 - 1e-9)
    found = follow_leader(np.array([start]), np.array([linear]), quadratic)
    assert found[0] == pytest.approx(root, abs=1e-7)
