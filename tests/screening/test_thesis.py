import numpy as np
import pytest

from lightweight import design, screening
from lightweight.screening.comparison import thesis_rows
from tests.screening.fakes import Lookup, bump, grid, screen

GRID = grid(20, 20)
BASIS = screening.eigenbasis(GRID, 15)[1]


def test_an_optimal_design_ranks_the_top_of_a_bump_in_its_first_ten():
    oracle = Lookup(bump(GRID))
    screened = screen(GRID, oracle, selector="greedy", p=15, k=25, m=10)
    assert screened.stresses.max() == 1
    assert oracle.calls == [25, 10]
    assert screened.proposers == ("greedy",) * 25 + ("ranking",) * 10


@pytest.mark.parametrize("selector", screening.SELECTORS)
def test_stress_in_the_span_of_the_basis_is_recovered_exactly(selector):
    peaks = 30 + BASIS @ np.random.default_rng(1).normal(size=15)
    screened = screen(GRID, Lookup(peaks), selector=selector, k=25, m=1)
    assert len(set(screened.positions)) == 26
    assert screened.stresses.max() == peaks.max()
    np.testing.assert_allclose(screened.estimate, peaks, rtol=1e-6)
    assert np.isnan(screened.predicted[:25]).all()
    assert screened.predicted[25] == pytest.approx(screened.stresses[25])


def test_the_greedy_design_is_the_most_precise():
    designs = {name: choose(BASIS, 25)(0) for name, choose in screening.SELECTORS.items()}
    assert min(designs, key=lambda name: design.evaluate(BASIS, designs[name], "A")) == "greedy"


def test_levscore_draws_in_proportion_to_leverage():
    basis = screening.eigenbasis(grid(1, 6), 2)[1]
    draw = screening.SELECTORS["levscore"](basis, 1)
    shares = np.bincount([draw(seed)[0] for seed in range(3000)]) / 3000
    np.testing.assert_allclose(shares, np.diag(basis @ np.linalg.pinv(basis)) / 2, atol=0.025)


def test_kmeans_takes_the_middle_of_each_cluster():
    rows = np.array([[0.0], [1], [2], [50], [51], [52], [90], [91], [92]])
    assert sorted(screening.SELECTORS["kmeans"](rows, 3)(0)) == [1, 4, 7]


@pytest.mark.parametrize("selector", ["uniform", "greedy"])
def test_the_table_gives_the_m_that_real_runs_need(selector, monkeypatch):
    monkeypatch.setattr("lightweight.screening.comparison.SIZES", (25,))
    peaks = bump(GRID) + 0.3 * np.random.default_rng(0).random(400)
    peaks[screening.SELECTORS["greedy"](BASIS, 25)(0)] *= 0.5  # so that its design lacks the worst
    (row,) = thesis_rows(GRID, peaks, peaks.max(), screening.Settings(), [selector])
    runs = [screen(GRID, Lookup(peaks), selector=selector, m=375, seed=i) for i in range(10)]
    assert row.m == np.median([max(run.solves_to_reach(peaks.max()) - 25, 0) for run in runs]) > 0
    assert row.solves_99 == np.median([run.solves_to_reach(0.99 * peaks.max()) for run in runs])
