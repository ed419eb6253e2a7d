"""The solver agrees with SciPy's SuperLU, also on the paths that only large models take."""

import os
import pickle
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from numba.core.codegen import get_host_cpu_features
from scipy import sparse
from scipy.sparse.linalg import splu

from lightweight._common.lanes import NARROW, VECTOR_BYTES, WIDE
from lightweight.cholesky import ordering, substitution
from lightweight.cholesky.factor import factorise
from lightweight.errors import SolverError
from lightweight.samples import grids

ELEMENTS = grids.block(5, 5, 5, 1).elements
COUNT = ELEMENTS.max() + 1
CASES = 64  # as many as the widest block has lanes
# The matrices are well conditioned, so the error is a modest multiple of the rounding unit.
TOLERANCE = {"f8": 1e-12, "f4": 1e-5}


def dissected():
    return ordering.dissect(ELEMENTS, COUNT)


def wide_fronts():
    """A small mesh, eliminated in a few groups that are as large as a large model's fronts."""
    sizes = [33, 531, COUNT - 564]
    group = np.random.default_rng(0).permutation(np.repeat([0, 1, 2], sizes))
    tree = ordering._tree(ELEMENTS, group, np.arange(COUNT))
    own, border = tree.sizes
    assert min(own[1], border[1]) > substitution._CHUNK and border[0] > 0
    return tree


def random_matrix(tree, rng):
    """A sum of random positive definite element matrices, with nodes numbered by rank."""
    unknowns = (3 * tree.rank[ELEMENTS][:, :, None] + np.arange(3)).reshape(-1, 30)
    roots = rng.normal(size=(len(ELEMENTS), 30, 40))
    rows, columns = np.repeat(unknowns, 30, axis=1), np.tile(unknowns, 30)
    values = (roots @ roots.mT).ravel()
    return sparse.coo_array((values, (rows.ravel(), columns.ravel()))).tobsr((3, 3))


def entries(matrix):
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data


@cache
def problem(make_tree):
    """The arguments of `substitute`, and SuperLU's solution in the directions that are free."""
    tree, rng = make_tree(), np.random.default_rng(1)
    matrix, springs = random_matrix(tree, rng), 50 * rng.random((COUNT, 3))
    held = rng.choice(COUNT, 90, replace=False)
    slot = np.full(COUNT, -1)
    slot[held] = np.arange(90)
    bases = [np.eye(3)] * COUNT
    for k, node in enumerate(held):  # It keeps none, one or two oblique directions.
        bases[node] = np.linalg.qr(rng.normal(size=(3, 3)))[0][:, : k % 3]
    projectors = np.array([bases[node] @ bases[node].T for node in held])
    factor = factorise(tree, entries(matrix), (slot, projectors, springs), lambda _: None)

    # The loads are few, so that some fronts of a deep tree have none. One acts on a support.
    free = sparse.csr_array(sparse.block_diag(bases))
    loads = np.zeros((free.shape[1], CASES))
    loads[rng.choice(len(loads), 6, replace=False)] = rng.normal(size=(6, CASES))
    reduced = free.T @ (matrix + sparse.diags_array(springs.ravel())) @ free
    expected = free @ splu(reduced.tocsc(), "MMD_AT_PLUS_A", 0).solve(loads)

    forces = (free @ loads).reshape(COUNT, 3, CASES)
    forces[held] += (
        (np.eye(3) - projectors) @ rng.normal(size=(3, CASES)) * (held == held[1])[:, None, None]
    )
    forces = sparse.csr_array(forces.reshape(-1, CASES).T)
    front_of = np.repeat(np.arange(len(tree.parent)), np.diff(tree.first))
    fronts = (tree.parent, tree.first, tree.starts, tree.borders, tree.offsets, front_of)
    rows = (forces.indptr.astype(np.int64), forces.indices.astype(np.int32), forces.data)
    return fronts, factor, rows, (slot, projectors), 3 * COUNT + tree.sizes[0].max(), expected


def arguments(make_tree, block_type):
    """The block starts as NaN, since `substitute` must not rely on what it holds."""
    *given, rows, _ = problem(make_tree)
    return *given, np.full((rows, CASES), np.nan, block_type)


def assert_solved(make_tree, block):
    expected = problem(make_tree)[-1]
    allowed = TOLERANCE[block.dtype.str[1:]] * np.abs(expected).max()
    np.testing.assert_allclose(block[: len(expected)], expected, rtol=0, atol=allowed)


@pytest.mark.parametrize("make_tree", [dissected, wide_fronts])
@pytest.mark.parametrize(("span", "precision"), [(NARROW, "f8"), (WIDE, "f8"), (WIDE, "f4")])
def test_solutions_agree(make_tree, span, precision):
    *given, block = arguments(make_tree, precision)
    substitution.substitute(span, *given, block)
    assert_solved(make_tree, block)


ON_NARROW_VECTORS = """
import pickle, sys
from lightweight._common.lanes import VECTOR_BYTES, WIDE
from lightweight.cholesky.substitution import substitute
assert VECTOR_BYTES == 32
jobs = pickle.load(sys.stdin.buffer)
for job in jobs:
    substitute(WIDE, *job)
pickle.dump([job[-1] for job in jobs], sys.stdout.buffer)
"""


@pytest.mark.skipif(VECTOR_BYTES == 32, reason="The other tests cover this machine's only width.")
def test_solutions_agree_without_avx512():
    features = get_host_cpu_features().replace("+avx512", "-avx512").replace("+avx10", "-avx10")
    jobs = [arguments(wide_fronts, block_type) for block_type in ("f8", "f4")]

    done = subprocess.run(
        [sys.executable, "-c", ON_NARROW_VECTORS],
        input=pickle.dumps(jobs),
        stdout=subprocess.PIPE,
        env=os.environ | {"NUMBA_CPU_FEATURES": features},
        check=True,
    )

    double, single = pickle.loads(done.stdout)
    assert_solved(wide_fronts, double)
    assert_solved(wide_fronts, single)


def test_a_matrix_that_is_not_positive_definite_is_refused():
    tree = dissected()
    matrix = random_matrix(tree, np.random.default_rng(2))
    springs = np.zeros((COUNT, 3))
    springs[COUNT // 2, 1] = -1e6
    supports = (np.full(COUNT, -1), np.zeros((0, 3, 3)), springs)
    with pytest.raises(SolverError, match="singular"):
        factorise(tree, entries(matrix), supports, lambda _: None)
