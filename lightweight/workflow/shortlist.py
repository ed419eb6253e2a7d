"""Which of a mesh's vertices are worth a load position.

A fine mesh has vertices far closer together than a patch can tell apart, and most positions never
come near the worst. Sweeping them all on every mesh would be most of the cost of a run. So
positions are spaced by the patch's radius, and lie close together only where that can matter.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from lightweight._common.arrays import Floats, Mask
from lightweight.model.findings import Findings
from lightweight.model.positions import Positions

# All gaps are in radii of the smallest patch, and all stresses are shares of the governing one.
CLOSE, SAME = 0.25, 1e-6
# Where a position may truly cause such a stress, the positions round it have such gaps.
LEADING = {0.9: 0.5, 0.6: 1.0}  # in a survey
CONTENDING = {0.95: CLOSE, 0.8: 0.5}  # in a proof, out to twice the gap
# Elsewhere the gap is the least of these whose sweep is cheap, since that draws a finer map.
STARTING = SAME, CLOSE, 0.5, 0.75  # on the starting mesh, and wherever buckling is bounded
SPARSE = CLOSE, 0.5, 0.75, 1.0, 1.5
CHEAP = 3e7  # load cases times unknowns
FALLEN = 0.9  # If the governing stress falls to this share, more leaders are surveyed.
NOTABLE = 4  # So many distinct worst positions of each measure lead, whatever their stress.


def starting_positions(
    vertices: Positions, radius: float, unknowns: int, concentration: Callable[[], Floats]
) -> Positions:
    """All the vertices if that is cheap, or else some, with pins, fins and lips taken first."""
    if vertices.freedom.sum() * unknowns <= CHEAP:
        return vertices
    order = np.argsort(-concentration(), kind="stable")
    return _cheap(lambda gap: vertices.subset(vertices.spaced(order, gap * radius)), unknowns)


def _cheap(
    with_gap: Callable[[float], Positions], unknowns: int, gaps: tuple[float, ...] = STARTING
) -> Positions:
    """The positions with the least of the gaps that is cheap, or else with the widest."""
    chosen = with_gap(gaps[-1])
    for gap in gaps[-2::-1]:
        if (closer := with_gap(gap)).freedom.sum() * unknowns > CHEAP:
            break
        chosen = closer
    return chosen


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

    def leaders(self, vertices: Positions, level: float, swept: Positions | None) -> Positions:
        """The positions that are swept already, and then those that lead at a governing stress."""
        leading, order = np.flatnonzero(self.notable), np.argsort(-self.potential, kind="stable")
        for share, gap in LEADING.items():
            own = order[self.potential[order] >= share * level]
            leading = np.union1d(leading, self.positions.spaced(own, gap * self.radius))
        more = vertices.subset(vertices.nearest_to(self.positions.subset(leading), self.radius))
        return more if swept is None else swept.filled(more, SAME * self.radius)

    def to_prove(
        self,
        vertices: Positions,
        level: float,
        swept: Positions | None,
        unknowns: int,
        gaps: tuple[float, ...],
    ) -> Positions:
        """The same, with close positions round the contenders and one of the `gaps` elsewhere."""
        chosen = self.leaders(vertices, level, swept)
        for share, gap in CONTENDING.items():
            away = KDTree(self.positions.points[self.potential >= share * level])
            near = away.query(vertices.points)[0] <= 2 * gap * self.radius
            chosen = chosen.filled(vertices.subset(np.flatnonzero(near)), gap * self.radius)
        return _cheap(lambda gap: chosen.filled(vertices, gap * self.radius), unknowns, gaps)

    def all_over(self, vertices: Positions, swept: Positions | None) -> Positions:
        """The swept positions, then those of every earlier mesh, then close ones in the gaps."""
        chosen = vertices.subset(vertices.nearest_to(self.positions, self.radius))
        chosen = chosen if swept is None else swept.filled(chosen, SAME * self.radius)
        return chosen.filled(vertices, CLOSE * self.radius)
