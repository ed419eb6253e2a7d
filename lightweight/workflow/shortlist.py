"""Which of a mesh's vertices are worth a load position.

A fine mesh has vertices far closer together than a patch can tell apart, and most positions never
come near the worst. Sweeping them all on every mesh would be most of the cost of a run. So
positions are spaced by the patch's radius, and lie close together only where that can matter.

A patch that narrows on a pin, a fin or a lip is the exception. Its stress can triple within a
tenth of the radius, so such vertices are spaced far more closely.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from lightweight._common.arrays import Floats, Indices, Mask
from lightweight.model.findings import Findings
from lightweight.model.positions import Positions
from lightweight.surface import Setup

# Gaps between positions are in radii of the smallest patch.
SAME, FOR_NARROW, CLOSE = 1e-6, 0.05, 0.25
NARROW = 0.45  # of a whole patch's area
# Where nothing contends, the gap is the least of these whose sweep is cheap, for a finer map.
STARTING = SAME, CLOSE  # Wider gaps leave a plateau of stress patchy, which costs more rounds.
KEPT = SAME, CLOSE, 0.5, 0.75  # on a mesh that is kept, and on one that bounds buckling
SPARSE = CLOSE, 0.5, 0.75, 1.0, 1.5  # on the last mesh
CHEAP = 3e10  # load cases times unknowns^1.5, which is two or three seconds on one core
# Of the governing stress: a position leads if it may truly cause the first, and contends if it may
# cause the second.
LEADING, CONTENDING = 0.6, 0.8
CLOSING = {0.75: 0.5, 0.95: CLOSE}  # on a kept mesh: the gaps round positions with such a stress
FALLEN = 0.9  # If the governing stress falls to this share, more leaders are surveyed.
NOTABLE = 4  # So many distinct worst positions of each measure lead, whatever their stress.


@dataclass(frozen=True, eq=False)
class Vertices:
    """All the positions that one mesh offers."""

    setup: Setup
    positions: Positions

    @property
    def radius(self) -> float:
        return self.setup.loads(self.positions).radius

    @cached_property
    def _areas(self) -> Floats:
        """(positions,): each patch's share of a whole one's area."""
        areas = np.ones(len(self.positions))
        for number in np.unique(self.positions.load):
            own = np.flatnonzero(self.positions.load == number)
            areas[own] = self.setup.regions[number].areas(self.positions, own)[0]
        return areas

    def starting(self, gaps: tuple[float, ...]) -> Positions:
        """Those to try where nothing is known yet: all, or the narrow ones and then a spread."""
        if self._is_cheap(self.positions):
            return self.positions
        narrow = self.added(self.positions.subset(np.arange(0)), FOR_NARROW, self.narrow)
        return self.all_over(narrow, gaps)

    @property
    def narrow(self) -> Mask:
        return self._areas < NARROW

    def near(self, points: Floats) -> Mask:
        """(positions,): those within a radius of any of the points."""
        return KDTree(points).query(self.positions.points)[0] <= self.radius

    def nearest_to(self, others: Positions) -> Positions:
        return self.positions.subset(self.positions.nearest_to(others, self.radius))

    def added(self, chosen: Positions, gap: float, among: Mask | None = None) -> Positions:
        """The chosen positions, then vertices in their gaps. The narrowest patches go first."""
        order: Indices = self.positions.unlike(chosen, gap * self.radius)
        order = order if among is None else order[among[order]]
        order = order[np.argsort(self._areas[order].round(1).clip(max=1), kind="stable")]
        return chosen.joined(self.positions.subset(self.positions.spaced(order, gap * self.radius)))

    def all_over(self, chosen: Positions, gaps: tuple[float, ...]) -> Positions:
        """The same with the least of the gaps that is cheap, or else with the widest."""
        found = self.added(chosen, gaps[-1])
        for gap in gaps[-2::-1]:
            if not self._is_cheap(found) or not self._is_cheap(closer := self.added(chosen, gap)):
                break
            found = closer
        return found

    def _is_cheap(self, chosen: Positions) -> bool:
        return bool(chosen.freedom.sum() * self.setup.structure.unknowns**1.5 <= CHEAP)


@dataclass(frozen=True, eq=False)
class Shortlist:
    """The positions of earlier meshes, and the most stress that each could truly cause."""

    positions: Positions
    potential: Floats  # (positions,) MPa, by the last mesh on which each was swept, or else 0
    notable: Mask  # (positions,) those that were among the worst for some measure
    radius: float  # of the smallest patch

    @classmethod
    def untried(cls, positions: Positions, radius: float) -> "Shortlist":
        return cls(positions, np.zeros(len(positions)), np.zeros(len(positions), bool), radius)

    def after(self, findings: Findings, potential: Floats) -> "Shortlist":
        """The positions of some findings, and those of these that none of them stands for."""
        positions, radius = findings.positions, self.radius
        assert positions is not None
        worst = [positions.distinct(x, 2 * radius, NOTABLE) for x in findings.danger.values()]
        notable = np.isin(np.arange(len(positions)), np.concatenate(worst))
        kept = self.positions.unlike(positions, CLOSE * radius)
        return Shortlist(
            self.positions.subset(kept).joined(positions),
            np.append(self.potential[kept], potential),
            np.append(self.notable[kept], notable),
            radius,
        )

    def leaders(self, vertices: Vertices, level: float, swept: Positions | None) -> Positions:
        """The swept positions, those that lead at a governing stress, and narrow ones nearby."""
        leading = self.potential >= LEADING * level
        chosen = vertices.nearest_to(self.positions.subset(np.flatnonzero(leading | self.notable)))
        chosen = chosen if swept is None else swept.filled(chosen, SAME * self.radius)
        near = vertices.near(self.positions.points[leading])
        return vertices.added(chosen, FOR_NARROW, near & vertices.narrow)

    def to_prove(
        self, vertices: Vertices, level: float, swept: Positions | None, gaps: tuple[float, ...]
    ) -> Positions:
        """The same, with close positions round the contenders and one of the `gaps` elsewhere."""
        near = vertices.near(self.positions.points[self.potential >= CONTENDING * level])
        chosen = vertices.added(self.leaders(vertices, level, swept), CLOSE, near)
        return vertices.all_over(chosen, gaps)

    def close(self, vertices: Positions, swept: Positions | None) -> Positions:
        """The swept positions, then those of every earlier mesh, then close ones in the gaps."""
        chosen = vertices.subset(vertices.nearest_to(self.positions, self.radius))
        chosen = chosen if swept is None else swept.filled(chosen, SAME * self.radius)
        return chosen.filled(vertices, CLOSE * self.radius)
