import pickle
import subprocess
import sys
from itertools import combinations_with_replacement

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lightweight.design import CRITERIA, ROUNDINGS, delta_targets, evaluate, relax, select
from lightweight.errors import DesignError, InputError


@settings(max_examples=150)
@given(
    seed=st.integers(0, 10**6),
    p=st.integers(1, 3),
    spare=st.integers(0, 2),
    criterion=st.sampled_from(CRITERIA),
    rounding=st.sampled_from(list(ROUNDINGS)),
    replace=st.booleans(),
    ridge=st.sampled_from([0.0, 0.3]),
    include=st.sampled_from([[], [2]]),
    ties=st.booleans(),
)
def test_every_design_is_feasible_and_its_bound_is_true(
    textbook, seed, p, spare, criterion, rounding, replace, ridge, include, ties
):
    rng, k = np.random.default_rng(seed), p + spare + len(include)
    X = np.r_[rng.integers(-1, 2, (4, p)), np.eye(p)] if ties else rng.standard_normal((6, p))
    if len(X) < k and not replace:
        k = len(X)
    X.setflags(write=False)

    design = select(
        X, k, criterion, include=include, replace=replace, ridge=ridge, rounding=rounding
    )

    counts = np.bincount(design.indices, minlength=len(X))
    assert counts.sum() == k and (replace or counts.max() == 1)
    assert design.indices[: len(include)].tolist() == include
    assert design.value == pytest.approx(textbook(X, counts, criterion, ridge))
    best = min(
        textbook(X, np.bincount(runs, minlength=len(X)), criterion, ridge)
        for runs in combinations_with_replacement(range(len(X)), k)
        if (replace or len(set(runs)) == k) and set(include) <= set(runs) and X[list(runs)].any()
    )
    assert design.bound <= best * (1 + 1e-9)


def test_a_seed_repeats_its_design(big):
    first, again, other = (select(big, 20, rounding="sampling", seed=s).indices for s in (1, 1, 2))

    assert first.tolist() == again.tolist() != other.tolist()


@pytest.mark.parametrize("criterion", "DVG")
def test_units_do_not_matter_to_invariant_criteria(small, criterion):
    plain, scaled = select(small, 5, criterion), select(small * [1e-40, 1, 1e40], 5, criterion)

    assert scaled.indices.tolist() == plain.indices.tolist()
    assert scaled.value == pytest.approx(plain.value)


@pytest.mark.parametrize("criterion", "AE")
def test_a_tiny_column_dominates_criteria_that_have_units(small, criterion):
    design = select(small * [1e-12, 1, 1e12], 5, criterion)
    first_alone = select(small, 5, targets=[[1, 0, 0]])

    share = 1 / 3 if criterion == "A" else 1
    assert design.value == pytest.approx(first_alone.value * 1e24 * share)
    assert design.bound == pytest.approx(first_alone.bound * 1e24 * share, rel=1e-3)


def test_raw_powers_of_a_large_variable():
    x = np.linspace(0, 1000, 1001)

    chosen = x[select(np.vander(x, 4), 4, "D").indices]

    lobatto = 500 + 500 * np.array([-1, -(5**-0.5), 5**-0.5, 1])
    np.testing.assert_allclose(chosen, lobatto, atol=1)


@pytest.mark.parametrize("criterion", "VG")
def test_predictions_survive_a_redundant_column(small, criterion):
    design = select(np.c_[small, small[:, 0] - small[:, 1], np.zeros(12)], 3, criterion)

    assert design.value == pytest.approx(select(small, 3, criterion).value)


def test_a_rank_error_names_the_columns_and_survives_a_process_boundary(small):
    with pytest.raises(DesignError) as caught:
        select(np.c_[small, small[:, 0] - small[:, 2]], 6)

    assert "dependent: 0, 2, 3. Drop 1" in str(pickle.loads(pickle.dumps(caught.value)))


def test_a_ridge_allows_fewer_runs_than_coefficients(textbook):
    X = np.random.default_rng(0).standard_normal((9, 20))

    design = select(X, 2, "D", ridge=np.full(20, 0.1))

    pairs = (np.eye(9)[i] + np.eye(9)[j] for i in range(9) for j in range(i))
    assert design.value == pytest.approx(min(textbook(X, pair, "D", 0.1) for pair in pairs))


def test_an_extension_repairs_what_the_first_runs_missed():
    X = np.vander(np.linspace(-1, 1, 21), 3)

    design = select(X, 4, "D", include=[20, 20], replace=True)

    assert design.indices.tolist() == [20, 20, 0, 10]


def test_nothing_left_to_choose(small):
    assert select(small, 12).efficiency == 1
    assert select(small, 4, include=[7, 1, 2, 0]).indices.tolist() == [7, 1, 2, 0]


def test_t_warns_of_a_singular_design(small, caplog):
    design = select(small, 4, "t", replace=True)

    assert set(design.indices) == {np.linalg.norm(small, axis=1).argmax()}
    assert "singular" in caplog.text


@pytest.mark.parametrize("criterion", CRITERIA)
def test_evaluate_follows_the_definitions(small, textbook, criterion):
    runs = [0, 0, 3, 4, 9]

    expected = textbook(small, np.bincount(runs, minlength=12), criterion, 0.2)
    assert evaluate(small, runs, criterion, ridge=0.2) == pytest.approx(expected)


def test_a_singular_design_is_worth_nothing(small):
    assert evaluate(small, [0, 1, 1]) == evaluate(small, []) == np.inf


def test_targets_match_the_thesis_transform(small):
    P = np.random.default_rng(0).standard_normal((3, 3))
    transformed, everything = small @ np.linalg.inv(P).T, np.arange(12)

    direct = np.trace(P @ P.T @ np.linalg.inv(small.T @ small))

    assert 3 * evaluate(transformed, everything) == pytest.approx(direct, rel=1e-10)
    assert 3 * evaluate(small, everything, targets=P.T) == pytest.approx(direct, rel=1e-10)
    assert select(small, 5, targets=small).value == pytest.approx(select(small, 5, "V").value)


@pytest.mark.parametrize("criterion", "AEG")
def test_fewer_targets_than_coefficients(small, textbook, criterion):
    Z = np.array([[1, 2, 0], [0, 1, -1]])

    design = select(small, 5, criterion, targets=Z)

    counts = np.bincount(design.indices, minlength=12)
    assert design.value == pytest.approx(textbook(small, counts, criterion, targets=Z))
    checked = relax(small, 5, criterion, targets=Z, solver="sdp")
    assert design.bound == pytest.approx(checked.value, rel=1e-4)


def test_extrapolation_follows_hoel_and_levine():
    X = np.vander(np.linspace(-1, 1, 21), 3)

    design = select(X, 14, targets=np.vander([2], 3), replace=True)

    # In proportion to the Lagrange polynomials at 2: 1, 3 and 3.
    assert design.indices.tolist() == [0] * 2 + [10] * 6 + [20] * 6


@pytest.mark.parametrize("beta", [[1, 2, -4], [5, 1e-17, 3], [0, 2e-7, -3e-7], [1, 3e8, 2e8]])
def test_the_jacobian_of_a_parabolas_vertex(beta):
    a, b, c = beta

    J = delta_targets(lambda x: 1 + x[0] - x[1] / (2 * x[2]), [a, b, c])

    np.testing.assert_allclose(J, [[1, -1 / (2 * c), b / (2 * c**2)]], rtol=1e-5, atol=1e-15)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"k": 2}, "at least 3"),
        ({"k": 13}, "12 rows"),
        ({"k": 0}, "at least 1"),
        ({"k": 4.5}, "integer"),
        ({"k": 10**9, "replace": True}, "limit"),
        ({"k": 3, "include": [0, 0], "replace": True}, "at least 4"),
        ({"k": 3, "include": [0, 0, 1], "replace": True}, "cannot determine"),
        ({"include": [1, 1]}, "twice"),
        ({"include": [12]}, "0 to 11"),
        ({"include": [-1]}, "0 to 11"),
        ({"include": [True, False]}, "mask"),
        ({"include": range(6)}, "counts them too"),
        ({"X": [[1, 2], [3, np.nan]]}, r"X\[1, 1\] is nan"),
        ({"X": [1, 2, 3, 4, 5]}, "shape"),
        ({"X": np.empty((0, 2))}, "shape"),
        ({"X": [[1, 2], [3]]}, "real numbers"),
        ({"X": [["a"]]}, "real numbers"),
        ({"X": [[1j]]}, "real numbers"),
        ({"X": np.ma.masked_equal(np.eye(6), 0)}, "masked"),
        ({"X": np.zeros((6, 2)), "criterion": "V"}, "only 0"),
        ({"X": np.eye(6, 2) * 1e200}, "unit"),
        ({"X": np.ones((2, 2001))}, "Candidates go in rows"),
        ({"X": np.ones((6, 2)), "targets": [[1, 0]]}, "Target 0"),
        ({"targets": [[0, 0, 0]]}, "zero"),
        ({"targets": [[1, 0]]}, "shape"),
        ({"targets": [[1, 0, 0]], "criterion": "D"}, "no targets"),
        ({"ridge": -1}, "negative"),
        ({"seed": -1}, "seed is -1"),
        ({"k": 1, "ridge": 1e-20}, "larger ridge"),
        ({"criterion": "Q"}, "Choose from A, D"),
        ({"rounding": "best"}, "Choose from exchange"),
        ({"rounding": "swaps", "starts": 3}, "Only the exchange"),
        ({"solver": "fast"}, "Choose from newton"),
    ],
)
def test_bad_input_is_explained(small, change, message):
    with pytest.raises(InputError, match=message):
        select(**({"X": small, "k": 5} | change))


def test_a_design_needs_numpy_alone():
    code = (
        "import sys, lightweight.design as d; d.select([[1], [2], [3]], 2);"
        "print({'scipy', 'cvxpy'} & set(sys.modules))"
    )

    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
