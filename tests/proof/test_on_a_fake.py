"""The proof sees only a linear model, so it runs on matrices that no mesh made."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from lightweight.errors import SolverError
from lightweight.fem.linear import LinearModel, Measure
from lightweight.fem.stress_map import StressMap
from lightweight.model import criteria
from lightweight.model.positions import Positions
from lightweight.proof import check_proof, prove, tightened
from lightweight.proof.sweep import worst_of_each
from tests import studies

NODES, POINTS, POSITIONS = 12, 30, 90


@dataclass
class DenseFlexibility:
    matrix: np.ndarray
    rank: np.ndarray

    def solve(self, forces, dtype=float):
        u = self.matrix @ forces.toarray().T
        return np.ascontiguousarray(np.pad(u, [(0, 0), (0, -u.shape[1] % 16)]), dtype)


@dataclass
class GivenPatches:
    positions: Positions
    shares: np.ndarray
    radius = separation = 0.1

    def patches(self, chosen):
        return csr_array(self.shares[chosen])

    def denser(self, around, zoom=1):
        return self


def anywhere(rng):
    return Positions(
        points=rng.random((POSITIONS, 3)),
        faces=np.zeros(POSITIONS, int),
        normals=np.zeros((POSITIONS, 3)),
        load=np.zeros(POSITIONS, int),
        force=rng.uniform(1, 2, POSITIONS),
        friction=np.zeros(POSITIONS),
        axes=np.zeros((0, 3)),
        starts=np.zeros(POSITIONS + 1, int),
        edges=np.zeros((0, 2), int),
    )


@given(st.integers(0, 10**6))
def test_the_worst_of_any_direction_is_the_largest_singular_value(seed):
    rng = np.random.default_rng(seed)
    flexibility = DenseFlexibility(rng.normal(size=(3 * NODES,) * 2), rng.permutation(NODES))
    loads = GivenPatches(anywhere(rng), rng.dirichlet(np.ones(NODES), POSITIONS))
    weights, laws = rng.normal(size=(POINTS, NODES, 3)), rng.normal(size=(POINTS, 6, 6))
    laws[:, 3:] = 0  # The rule LENGTH then takes the length of the first three components.
    nodes, each = np.tile(np.arange(NODES, dtype=np.int32), POINTS), np.arange(POINTS)
    starts, points = NODES * np.arange(POINTS + 1), rng.permutation(POINTS)
    field = StressMap(starts, nodes, weights.reshape(-1, 3), laws, each.astype(np.int32), points)
    counted = rng.random(POINTS) < 0.7
    model = LinearModel(flexibility, np.zeros((NODES, 3)), loads)

    worst = prove(model, [Measure("any", field, criteria.LENGTH, counted)]).worst("any")

    by_rank = flexibility.matrix.reshape(NODES, 3, NODES, 3)[:, :, flexibility.rank]
    u = np.einsum("aibd,pb,p->pdai", by_rank, loads.shares, loads.positions.force)
    g = np.einsum("pdai,raj->prdij", u, weights)
    i, j = [0, 1, 2, 0, 1, 2], [0, 1, 2, 1, 2, 0]
    strain = (g[..., i, j] + g[..., j, i]) * [0.5, 0.5, 0.5, 1, 1, 1]
    values = np.linalg.norm(np.einsum("rst,prdt->prsd", laws, strain), 2, axis=(2, 3))
    values[:, ~counted[points]] = 0
    position, row = np.unravel_index(values.argmax(), values.shape)
    assert (worst.position, worst.point) == (position, points[row])
    assert worst.value == pytest.approx(values.max(), rel=2e-6)


@given(st.integers(0, 10**6), st.sampled_from([1, 0.9]))
def test_tightened_bounds_are_exact_near_the_top_and_bounds_elsewhere(seed, share):
    rng = np.random.default_rng(seed)
    exact, loose = rng.random(200), rng.random(200) < 0.8
    bounds = exact * (1 + 0.05 * rng.random(200) * loose)

    found = tightened(bounds, loose, exact.__getitem__, share)

    leading = found >= share * exact.max()
    assert (found[leading] == exact[leading]).all() and (found >= exact).all()
    assert (found > exact).sum() > 100


@pytest.mark.parametrize("evidence", [{"field_peak": 96}, {"field_peak": 24}, {"screened": 48.1}])
def test_a_proof_that_disagrees_with_its_evidence_is_refused(evidence):
    with pytest.raises(SolverError, match="its own check"):
        check_proof(48, **evidence)


def test_a_run_notices_a_kernel_that_gives_half_the_stress(monkeypatch):
    def halved(*given):
        return {k: replace(p, value=p.value / 2) for k, p in worst_of_each(*given).items()}

    monkeypatch.setattr("lightweight.proof.proof.worst_of_each", halved)
    with pytest.raises(SolverError, match="its own check"):
        studies.run()
