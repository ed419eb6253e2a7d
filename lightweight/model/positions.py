"""The places where the moving force is tried, and the directions that it may take at each."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from lightweight._common.arrays import Floats, Indices, ReadOnlyArrays, far_apart
from lightweight.model.directions import steepest


@dataclass(frozen=True, eq=False)
class Positions(ReadOnlyArrays):
    """The points at which the moving force is tried, and the directions that each allows."""

    points: Floats  # (n, 3)
    faces: Indices  # (n,) a boundary face that each lies on
    normals: Floats  # (n, 3) the mean outward normal
    load: Indices  # (n,) which of the model's loads acts there
    force: Floats  # (n,) N
    friction: Floats  # (n,)
    axes: Floats  # position i may be pushed between axes[starts[i]:starts[i + 1]];
    starts: Indices  # (n + 1,) where that range is empty, in any direction
    edges: Indices  # (e, 2) neighbours on the surface

    def __len__(self) -> int:
        return len(self.points)

    @property
    def freedom(self) -> Indices:
        """(n,): the dimension that each position's directions span, which is 1, 2 or 3."""
        count = np.diff(self.starts)
        return np.where((count == 0) | (self.friction > 0), 3, np.minimum(count, 3))

    def axes_of(self, position: int) -> Floats:
        """(a, 3): a copy of the axes between which one position may be pushed."""
        return np.array(self.axes[self.starts[position] : self.starts[position + 1]])

    def best_directions(self, slopes: Floats) -> Floats:
        """(n, 3): at each position, the allowed direction d with the largest d·slope."""
        best = np.empty((len(self), 3))
        steepest(self.axes, self.starts, self.friction, np.array(slopes, float, order="C"), best)
        return best

    def places(self, reach: float) -> Floats:
        """(n, 7): coordinates in which positions within `reach` of each other are alike.

        They then have the same load, points that near, and normals within about 45°.
        """
        return np.column_stack([self.points, 1.3 * reach * self.normals, 2 * reach * self.load])

    def unlike(self, known: "Positions", reach: float) -> Indices:
        """In rising order, those positions that are unlike all of the known ones."""
        return np.flatnonzero(KDTree(known.places(reach)).query(self.places(reach))[0] > reach)

    def spaced(self, order: Indices, reach: float) -> Indices:
        """In rising order, those in `order` that are unlike all that were taken before them."""
        return np.sort(np.fromiter(far_apart(self.places(reach), order, reach), int))

    def filled(self, others: "Positions", reach: float) -> "Positions":
        """These positions, then those of the others that are unlike them and each other."""
        return self.joined(others.subset(others.spaced(others.unlike(self, reach), reach)))

    def nearest_to(self, others: "Positions", reach: float) -> Indices:
        """In rising order, the positions that stand for those of another mesh."""
        return np.unique(KDTree(self.places(reach)).query(others.places(reach))[1])

    def subset(self, chosen: Indices) -> "Positions":
        """These positions alone, which must be in rising order, with the edges between them."""
        kept, counts = np.isin(np.arange(len(self)), chosen), np.diff(self.starts)
        arrays: dict[str, Any] = {
            "axes": self.axes[kept.repeat(counts)],
            "starts": np.append(0, counts[chosen].cumsum()),
            "edges": np.searchsorted(chosen, self.edges[kept[self.edges].all(axis=1)]),
        }
        return Positions(
            **{k: v[chosen] for k, v in vars(self).items() if k not in arrays} | arrays
        )

    def joined(self, other: "Positions") -> "Positions":
        """These positions, then the other's."""
        arrays: dict[str, Any] = vars(other) | {
            "starts": other.starts[1:] + self.starts[-1],
            "edges": other.edges + len(self),
        }
        return Positions(**{k: np.concatenate([v, arrays[k]]) for k, v in vars(self).items()})

    def distinct(self, values: Floats, apart: float, count: int) -> Indices:
        """Up to `count` positions by falling value, at least `apart` from each other.

        Positions whose value is NaN are passed over.
        """
        order = np.argsort(-values, kind="stable")[: np.count_nonzero(~np.isnan(values))]
        reach = np.nextafter(apart, 0)  # A gap of exactly `apart` is wide enough.
        return np.fromiter(islice(far_apart(self.points, order, reach), count), int)
