"""The nearest point on a set of bowed edges."""

import numpy as np

from lightweight._common.arrays import Floats, Indices
from lightweight.geometry.measures import norm
from lightweight.meshing.nearest import Tree


class Arcs:
    """Parabolas between (e, 2, 3) ends, whose middles lie (e, 3) bulges from their chords'.

    A fine mesh has elements far smaller than a bulge, so the chords cannot guide the search. Each
    arc is cut into straight pieces that keep within `gap` of it.
    """

    def __init__(self, ends: Floats, bulges: Floats, gap: float, tags: Indices | None = None):
        self._ends, self._bulges = ends, bulges
        counts = np.ceil(np.sqrt(norm(bulges) / gap)).clip(1).astype(int)
        self._arc = np.arange(len(ends)).repeat(counts)
        step = np.arange(len(self._arc)) - (np.cumsum(counts) - counts)[self._arc]
        self._shares = (step[:, None] + [0, 1]) / counts[self._arc, None]
        pieces = np.stack([self._at(self._arc, shares) for shares in self._shares.T], axis=1)
        self._tree = Tree(pieces, None if tags is None else tags[self._arc])

    def nearest(
        self, points: Floats, reach: Floats, tags: Indices | None = None
    ) -> tuple[Floats, Indices]:
        """Each point's foot and its arc. With none in reach, they are the point itself and -1."""
        found = self._tree.nearest(points, tags, reach=reach)
        hit = found.item >= 0
        piece, feet, arcs = found.item[hit], found.point, np.full(len(points), -1)
        start, end = self._shares[piece].T
        arcs[hit] = self._arc[piece]
        feet[hit] = self._at(arcs[hit], end + found.weights[hit, 0] * (start - end))
        return feet, arcs

    def _at(self, arcs: Indices, shares: Floats) -> Floats:
        start, end = self._ends[arcs].swapaxes(0, 1)
        t = shares[:, None]
        return (1 - t) * start + t * end + 4 * t * (1 - t) * self._bulges[arcs]
