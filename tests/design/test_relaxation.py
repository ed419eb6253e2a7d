import numpy as np
import pytest
from scipy.optimize import brentq

from lightweight.design import SOLVERS, newton, relax
from lightweight.design.mirror import mirror_descent, project
from lightweight.errors import TooLargeError

# From cvxpy's own atoms: tr_inv, log_det, lambda_min and matrix_frac.
SMALL = {"A": 0.453558, "D": 0.216254, "T": 0.109787, "E": 1.051931, "V": 0.330781, "G": 0.891691}
BIG = {"A": 1.825744e-3, "D": 9.693472e-4}


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("criterion", SMALL)
def test_each_solver_brackets_the_known_optimum(small, textbook, criterion, solver):
    relaxed = relax(small, 5, criterion, solver=solver)

    # A first-order method is slow on the kinks of G.
    tolerance = 1e-3 if (solver, criterion) == ("mirror", "G") else 1e-4
    assert [relaxed.bound, relaxed.value] == pytest.approx([SMALL[criterion]] * 2, rel=tolerance)
    assert relaxed.bound <= SMALL[criterion] + 5e-7  # the table's last digit
    assert relaxed.value == pytest.approx(textbook(small, relaxed.weights, criterion))
    assert relaxed.weights.sum() == pytest.approx(5)
    assert relaxed.weights.min() >= 0 and relaxed.weights.max() <= 1


@pytest.mark.parametrize("criterion", BIG)
def test_newton_and_500_mirror_steps_reach_the_big_bounds(big, criterion):
    relaxed = relax(big, 50, criterion)
    weights, bound = mirror_descent(relaxed._problem, 1e-4, iterations=500)

    found = [relaxed.value, relaxed.bound, relaxed._problem.value(weights), bound]
    assert found == pytest.approx([BIG[criterion]] * 4, rel=1e-4)
    assert np.count_nonzero(relaxed.weights) <= 50 + 15 * 16 / 2


@pytest.mark.parametrize("criterion", "ADEVG")
@pytest.mark.parametrize("options", [{}, {"replace": True}, {"include": [0, 5], "ridge": 0.5}])
def test_the_working_set_agrees_with_the_sdp_on_the_whole_pool(criterion, options):
    X = np.random.default_rng(3).standard_t(4, (300, 4))

    ours, theirs = (relax(X, 9, criterion, solver=s, **options) for s in ("newton", "sdp"))

    assert max(ours.bound, theirs.bound) <= min(ours.value, theirs.value) * (1 + 1e-13)  # round-off
    assert ours.bound == pytest.approx(theirs.value, rel=2e-5)


@pytest.mark.parametrize(
    ("criterion", "middle"), [("D", 1 / 3), ("G", 1 / 3), ("A", 1 / 2), ("E", 3 / 5)]
)
def test_classical_designs_for_a_parabola(criterion, middle):
    relaxed = relax(np.vander(np.linspace(-1, 1, 21), 3), 100, criterion, replace=True)

    expected = np.array([1 - middle, 2 * middle, 1 - middle]) * 50
    np.testing.assert_allclose(relaxed.weights[[0, 10, 20]], expected, atol=0.1)


def test_kiefer_wolfowitz_equivalence(big):
    assert relax(big[:500, :6], 30, "G", replace=True).value == pytest.approx(6 / 30, rel=1e-5)


def test_a_singular_optimum_is_approached():
    parabola = np.vander(np.linspace(-1, 1, 201), 3)

    slope = relax(parabola, 10, replace=True, targets=[[0, 1, 0]])

    assert slope.bound <= 1 / 10 <= slope.value <= slope.bound * (1 + 1e-5)


@pytest.mark.parametrize("k", [1500, 4990])
def test_large_k_converges(big, k):
    relaxed = relax(big, k)

    assert relaxed.value <= relaxed.bound * (1 + 1e-5)
    assert relaxed.weights.sum() == pytest.approx(k)


@pytest.mark.parametrize("steps", [1, 500], ids=["newton goes on", "mirror descent converges"])
def test_a_crowded_working_set_is_offered_to_mirror_descent(steps, monkeypatch):
    X, allowed = np.random.default_rng(3).normal(size=(600, 40)), []
    expected = relax(X, 50, "D").value

    def limited(problem, tolerance, iterations):
        allowed.append(iterations)
        return mirror_descent(problem, tolerance, min(iterations, steps))

    monkeypatch.setattr(newton, "CROWD", 0)
    monkeypatch.setattr(newton, "mirror_descent", limited)
    relaxed = relax(X, 50, "D", tolerance=1e-3)

    assert len(allowed) == 2  # the opening steps, and one offer
    assert relaxed.bound <= expected <= relaxed.bound * 1.001
    assert relaxed.value <= relaxed.bound * 1.001 and relaxed.weights.sum() == pytest.approx(50)


def test_projection_of_a_worked_example():
    projected = project(np.array([0.5, 0.3, 0.1, 0.06, 0.04]), 0.3)

    np.testing.assert_allclose(projected, [0.3, 0.3, 0.2, 0.12, 0.08])


def test_projection_is_the_capped_multiple_that_sums_to_one():
    for w in np.random.default_rng(0).dirichlet(np.ones(20), 500):
        factor = brentq(lambda c, w=w: np.minimum(0.1, c * w).sum() - 1, 0.5, 1e6, xtol=1e-13)

        np.testing.assert_allclose(project(w, 0.1), np.minimum(0.1, factor * w), atol=1e-9)


def test_the_sdp_refuses_what_would_take_hours():
    with pytest.raises(TooLargeError, match="newton"):
        relax(np.random.default_rng(0).standard_normal((100, 41)), 50, solver="sdp")
