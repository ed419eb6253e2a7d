"""The moving loads of a study on one mesh: their positions, and their part in each case."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array, vstack
from scipy.spatial import KDTree

from lightweight._common.arrays import Floats, Indices
from lightweight.model import Model, Vector
from lightweight.model.cases import CaseLoads, MovingForce
from lightweight.model.positions import Positions
from lightweight.surface.patches import UNCUT, LoadRegion

# In radii: within each distance of a leading position, the least gap between those that are added.
GAPS = {0.25: 1 / 12, 0.5: 1 / 5, 1.0: 1 / 3}
ON_PROTRUSION, FINEST = 0.1, 0.01  # likewise: between narrow patches, and between the narrowest
RIVALS = 6  # Narrow patches are sought at so many places, and at as many on protrusions.


@dataclass(frozen=True, eq=False)
class MovingLoads:
    """Positions in the load regions, and their patches. It implements `fem.linear.LoadFamily`."""

    regions: tuple[LoadRegion, ...]
    positions: Positions
    separation: float

    @property
    def radius(self) -> float:
        return min(region.radius for region in self.regions)

    def patches(self, chosen: Indices) -> csr_array:
        positions = self.positions
        if len(self.regions) == 1:
            return self.regions[0].patches(positions, chosen)
        rows = [np.flatnonzero(positions.load[chosen] == region.number) for region in self.regions]
        blocks = [r.patches(positions, chosen[k]) for r, k in zip(self.regions, rows, strict=True)]
        return csr_array(vstack(blocks))[np.argsort(np.concatenate(rows))]

    def denser(self, around: Indices, zoom: float = 1) -> "MovingLoads":
        positions = self.positions
        for region, near, known in self._by_region(around):
            found = region.between(near, known)
            if zoom > 1:
                found = found.joined(region.narrow_between(near, known, 1 / zoom))
            away, radius = KDTree(near).query(found.points)[0], region.radius / zoom
            for within, gap in GAPS.items():
                ring = found.subset(np.flatnonzero(away <= within * radius * (1 + 1e-6)))
                positions = positions.filled(ring, gap * radius)
        return replace(self, positions=positions)

    def narrower(self, stress: Floats) -> "MovingLoads":
        """Those on protrusions are ranked apart too, since a plateau may crowd them out."""
        positions, protruding = self.positions, np.array(stress)
        for region in self.regions:
            own = np.flatnonzero(~np.isnan(stress) & (positions.load == region.number))
            protruding[own[~region.narrows(positions, own)]] = np.nan
        rivals = [positions.distinct(x, self.radius, RIVALS) for x in (stress, protruding)]
        for region, near, known in self._by_region(np.union1d(*rivals)):
            positions = positions.filled(region.narrowest(near, known), FINEST * region.radius)
        for region, near, known in self._by_region(rivals[1]):
            closer = region.narrow_between(near, known, 1 / 4)
            positions = positions.filled(closer, ON_PROTRUSION * region.radius)
        return replace(self, positions=positions)

    def _by_region(self, chosen: Indices) -> Iterator[tuple[LoadRegion, Floats, Floats]]:
        """Each region that has chosen positions, with their points and those of all that it has."""
        points, load = self.positions.points, self.positions.load
        for number in np.unique(load[chosen]):
            yield (
                self.regions[number],
                points[chosen[load[chosen] == number]],
                points[load == number],
            )

    def at(self, positions: Positions) -> "MovingLoads":
        return replace(self, positions=positions)

    def settled(self, load: int, targets: Floats, normals: Floats) -> tuple[Positions, Indices]:
        return self.regions[load].settled(targets, normals)

    def is_cut(self, position: int) -> bool:
        """Whether the load's region, or a support, takes more than a tenth off this patch."""
        region = self.regions[self.positions.load[position]]
        return bool(region.kept(self.positions, np.array([position]))[0] < UNCUT)

    def on_protrusion(self, position: int) -> bool:
        """Whether a protrusion takes more than a tenth of this force on a narrow band."""
        region = self.regions[self.positions.load[position]]
        return bool(region.banded(self.positions, np.array([position]))[0] > 0.1)

    def forces(self, position: int, direction: Vector) -> Floats:
        """(nodes, 3) N: the moving force at one position."""
        shares = self.patches(np.array([position])).toarray()[0]
        return np.outer(shares * self.positions.force[position], direction)


def first_alike(model: Model) -> list[int]:
    """For each moving load, the one whose positions it takes.

    In cases, loads that differ only in name and size, such as two feet, share their solves.
    """
    plain = [replace(load, name="", force=1) for load in model.loads]
    return [plain.index(load) if model.cases else k for k, load in enumerate(plain)]


def case_loads(model: Model, constant_loads: Floats) -> tuple[CaseLoads, ...]:
    """The model's cases, given the (k, n, 3) forces of its constant loads."""
    cases, alike = [], first_alike(model)
    for case in model.cases:
        moving = tuple(
            MovingForce(load.name, k, factor * load.force / model.loads[k].force)
            for load, k in zip(model.loads, alike, strict=True)
            if (factor := case.factors.get(load.name))
        )
        factors = np.array([case.factors.get(name, 0.0) for name in model.constant_names])
        offsets = np.array([case.pattern[x.name] for x in moving]) if case.pattern else None
        cases.append(CaseLoads(constant_loads, factors, moving, case.apart, offsets))
    return tuple(cases)
