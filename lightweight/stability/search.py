"""The search for the position and direction of the moving force that buckle the part first.

For a fixed mode, μ = 1/λ is linear in the load, so one adjoint solve gives it at every position.
With a solve for each pair of a few modes, the Rayleigh-Ritz method estimates μ for any position
and direction, from below. The search solves the most promising case, adds its modes, and repeats.

It starts from the modes of the bound, which show what is slender and stressed by any position.
Then it takes the stress off the elements that those modes bend, and starts again on the rest. A
thin rib on a slender arm is bent with the arm, so last it looks among the bound's higher modes.

Forces that act together add up in μ, so for a fixed mode their worst arrangement is found exactly.
"""

from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from scipy.sparse import csr_array

from lightweight._common.arrays import Floats, Indices, Mask, far_apart
from lightweight.fem.linear import LinearModel
from lightweight.fem.solver import Solver
from lightweight.model.findings import Peak
from lightweight.proof.cases import Heaviest, heaviest_in
from lightweight.stability.eigen import WIDTH, Modes, Spectrum, as_block, as_rows, solve
from lightweight.stability.problem import Eigenproblem, stress_under

_STARTS = 12  # at most so many times, the search starts on elements that no mode has bent
_CASES = 12  # at most so many cases are solved from each
_MODES_KEPT = 3  # of each solved case
_GAIN = 1.002  # A case is solved if it promises so many times the largest μ so far.
_SPREAD, _NEAR_BEST = 120, 12  # positions that are estimated: far apart, and the best of each mode
_TURNS = 4  # Forces that act together, and their mode, are improved in turn at most so often.
_BLOCK = 24  # At least so many adjoint forces are solved together.
_UNLIKE = 0.5  # about 20° between two modes
_BENT = 0.95  # A mode bends the elements that hold this share of its strain energy.


@dataclass(frozen=True, eq=False)
class Case:
    """A solved load case."""

    load: Peak  # its position and direction
    spectrum: Spectrum


class Search:
    """One search, with the cases that it has solved so far."""

    def __init__(self, problem: Eigenproblem, linear: LinearModel, alone: Peak) -> None:
        """`alone` stands for the constant loads of the load case that is searched."""
        assert linear.loads is not None
        self._problem, self._linear = problem, linear
        self._solver = problem.symmetry.solver
        shares = linear.loads.patches(np.arange(len(linear.positions)))
        self._patches = csr_array(shares * linear.positions.force[:, None])
        self._constant = problem.softening(self._stress(linear.forces(alone)))
        self._mixed = problem.softening(self._stress(_mixed_load(linear, self._patches)))
        self._solved = Modes.none(linear.constant.size)
        self._cases: list[Case] = []
        self._together = None if alone.case is None else heaviest_in(linear, alone.case)

    def worst_case(self, compression: Floats, bound: Spectrum) -> Case:
        """The case with the largest μ found. `bound` is the spectrum under `compression`."""
        rest = compression
        for _ in range(_STARTS):
            self._climb(bound.modes)
            rest = np.where(_bent(self._problem, bound.modes)[:, None], 0, rest)
            bound = self._problem.under_hydrostatic(rest)
            if bound.largest <= self._largest:
                break
        higher = self._problem.under_hydrostatic(compression, self._largest).modes
        if len(higher) > WIDTH:
            alone = [self._alone(higher[k : k + WIDTH]) for k in range(WIDTH, len(higher), WIDTH)]
            self._climb(higher[WIDTH + np.argsort(-np.concatenate(alone))[:WIDTH]])
        return max(self._cases, key=lambda case: case.spectrum.largest)

    @property
    def _largest(self) -> float:
        return max([0.0, *(case.spectrum.largest for case in self._cases)])

    def _stress(self, forces: Floats) -> Floats:
        return stress_under(self._problem.points, self._solver, forces)

    def _climb(self, start: Modes) -> None:
        """Solve cases for as long as these modes, and those that the cases add, promise more."""
        reduced = ReducedModel(self._problem, self._linear, self._patches)
        reduced.extend(start, self._constant(as_block(start.shapes)))
        # A beam that tips over sideways also twists, and no mode of the bound need show that.
        fresh = start.beyond(as_rows(self._mixed(as_block(start.shapes))), self._solver)
        for _ in range(_CASES):
            if len(fresh):
                reduced.extend(fresh, self._constant(as_block(fresh.shapes)))
            load = reduced.most_promising(self._solved, self._together)
            if self._cases and load.value <= _GAIN * self._largest:
                return
            spectrum = self._problem.under(self._stress(self._linear.forces(load)))
            kept = spectrum.modes[np.arange(min(_MODES_KEPT, len(spectrum.modes)))]
            self._cases.append(Case(load, replace(spectrum, modes=kept)))
            self._solved += self._solved.beyond(kept.forces, self._solver)
            fresh = reduced.modes.beyond(kept.forces, self._solver)

    def _alone(self, modes: Modes) -> Floats:
        """(k,): the largest μ that any case gives each mode by itself."""
        block, points = as_block(modes.shapes), self._problem.points
        adjoint = [points.adjoint_forces(own[..., 0], own) for own in np.dsplit(block, len(modes))]
        slopes = _slopes(self._solver, self._patches, np.dstack(adjoint)).transpose(2, 0, 1)
        positions, together = self._linear.positions, self._together
        moving = [
            together(s).value if together else (positions.best_directions(s) * s).sum(axis=1).max()
            for s in slopes
        ]
        return np.einsum("nik,nik->k", block, self._constant(block)) + moving


def _slopes(solver: Solver, patches: csr_array, adjoint: Floats) -> Floats:
    """(positions, 3, k): entries of A under a push along each axis, from their adjoint forces."""
    responses = solve(solver, adjoint).reshape(len(adjoint), -1) / solver.body.units_mm**2
    return -(patches @ responses).reshape(-1, 3, adjoint.shape[2])


def _mixed_load(linear: LinearModel, patches: csr_array) -> Floats:
    """(n, 3) N: the force at all positions at once, each with a random sign and direction."""
    rng, count = np.random.default_rng(0), len(linear.positions)
    directions = linear.positions.best_directions(rng.normal(size=(count, 3)))
    return patches.T @ (directions * rng.normal(size=(count, 1)))


def _bent(problem: Eigenproblem, modes: Modes) -> Mask:
    """(m,): the elements that any of the modes bends, and their neighbours."""
    part = problem.symmetry.solver.body.part
    nodes = np.zeros(len(part.nodes), bool)
    for shape in modes.shapes:
        energies = problem.points.energies(shape.reshape(-1, 3))
        order = np.argsort(-energies / problem.points.volumes.sum(axis=1))
        count = np.searchsorted(np.cumsum(energies[order]), _BENT * energies.sum()) + 1
        nodes[part.elements[order[:count]]] = True
    return np.asarray(nodes[part.elements[:, 4:]].any(axis=1))


class ReducedModel:
    """The matrix A in the span of a few modes, for every position and direction of the force."""

    def __init__(self, problem: Eigenproblem, linear: LinearModel, patches: csr_array) -> None:
        assert linear.loads is not None
        self._problem, self._patches = problem, patches
        self._positions, self._apart = linear.positions, linear.loads.separation / 2
        self.modes = Modes.none(linear.constant.size)
        self._constant = np.zeros(0)  # (pairs,) the lower triangle of A, row by row
        self._moving = np.zeros((len(self._positions), 3, 0), np.float32)  # for a push on each axis

    def extend(self, fresh: Modes, softened: Floats) -> None:
        """Add modes, given the product of their block with A under the constant loads."""
        solver, known = self._problem.symmetry.solver, len(self.modes)
        self.modes += fresh
        block, moving = np.ascontiguousarray(as_block(self.modes.shapes)), [self._moving]
        adjoint: list[Floats] = []
        for k, forces in enumerate(as_rows(softened), known):
            adjoint.append(self._problem.points.adjoint_forces(block[..., k], block[..., : k + 1]))
            if sum(own.shape[2] for own in adjoint) >= _BLOCK or k == len(self.modes) - 1:
                moving.append(_slopes(solver, self._patches, np.dstack(adjoint)).astype(np.float32))
                adjoint = []
            self._constant = np.append(self._constant, self.modes.shapes[: k + 1] @ forces)
        self._moving = np.concatenate(moving, axis=2)

    def most_promising(self, solved: Modes, together: Heaviest | None) -> Peak:
        """The case that may have the largest μ, with that μ as its value.

        An estimate is low by as much as the span misses its true mode. So it is raised by the
        share of its mode that the `solved` modes do not hold, which at most doubles it.
        """
        overlap = solved.forces @ self.modes.shapes.T
        trials = [np.vstack([np.eye(len(self.modes)), overlap])]
        chosen, starts = self._shortlist(trials[0])
        rows, columns = np.tril_indices(len(self.modes))
        moving, slopes = self._moving[chosen], np.zeros((len(self._positions), 3))
        matrices, best = np.zeros((len(chosen), len(self.modes), len(self.modes))), []
        for slopes[chosen] in starts:
            for _ in range(3):  # the best direction for the mode, then the best mode for that
                directions = self._positions.best_directions(slopes)[chosen]
                matrices[:, rows, columns] = self._constant + (directions[:, None] @ moving)[:, 0]
                values, vectors = (result[..., -1] for result in np.linalg.eigh(matrices))
                slopes[chosen] = (moving @ _pairs(vectors)[..., None])[..., 0]
            promise = values * (2 - np.square(vectors @ overlap.T).sum(axis=1))
            k = promise.argmax()
            best.append(Peak(float(promise[k]), int(chosen[k]), 0, tuple(directions[k].tolist())))
            trials.append(_unlike(vectors, promise))
        if together:
            best = [self._arranged(mode, overlap, together) for mode in np.vstack(trials)]
        return max(best, key=lambda peak: peak.value)

    def _arranged(self, mode: Floats, overlap: Floats, together: Heaviest) -> Peak:
        """From a trial mode, in turn the worst forces for a mode and the worst mode for those."""
        matrix, value = np.zeros((len(mode), len(mode))), -np.inf
        for _ in range(_TURNS):
            load = together(self._moving @ _pairs(mode[None])[0].astype(np.float32))
            moving = (p.force.scale * (p.direction @ self._moving[p.position]) for p in load.pushes)
            matrix[np.tril_indices(len(mode))] = sum(moving, self._constant)
            last = value
            value, mode = (result[..., -1] for result in np.linalg.eigh(matrix))
            if value <= _GAIN * last:
                break
        return replace(load, value=float(value * (2 - np.square(overlap @ mode).sum())))

    def _shortlist(self, trials: Floats) -> tuple[Indices, list[Floats]]:
        """The positions worth an estimate, and three sets of directions to start them from.

        `trials` are modes, by their coefficients. Each names the positions that are worst for it.
        """
        positions, pairs = self._positions, _pairs(trials)
        slopes = (self._moving.reshape(-1, pairs.shape[1]) @ pairs.T.astype(np.float32)).T
        slopes = slopes.reshape(len(trials), -1, 3)
        values = np.array([(positions.best_directions(s) * s).sum(axis=1) for s in slopes])
        values += (pairs @ self._constant)[:, None]
        sizes, axes = np.linalg.eigh(self._moving @ self._moving.swapaxes(1, 2))
        strongest = axes[..., -1]
        reach = [positions.best_directions(sign * strongest) for sign in (1, -1)]
        size = np.max([(np.square(d[:, None] @ axes)[:, 0] * sizes).sum(axis=1) for d in reach], 0)
        spread = positions.distinct(size, self._apart, _SPREAD)
        chosen = np.union1d(spread, np.argsort(-values, axis=1)[:, :_NEAR_BEST])
        own = slopes[values[:, chosen].argmax(axis=0), chosen]
        return chosen, [own, strongest[chosen], -strongest[chosen]]


def _unlike(vectors: Floats, promise: Floats) -> Floats:
    """The most promising of some unit vectors that differ from each other, in either sign."""
    squares = (vectors[:, :, None] * vectors[:, None]).reshape(len(vectors), -1)
    return vectors[list(islice(far_apart(squares, np.argsort(-promise), _UNLIKE), WIDTH))]


def _pairs(vectors: Floats) -> Floats:
    """For each vector y, the weights that give y·A·y from the lower triangle of A."""
    rows, columns = np.tril_indices(vectors.shape[1])
    return vectors[:, rows] * vectors[:, columns] * np.where(rows == columns, 1, 2)
