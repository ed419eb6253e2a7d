"""Positions in a load region, and the patch of surface that carries the force at each."""

from collections.abc import Callable
from copy import copy
from functools import reduce

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from lightweight._common.arrays import Floats, Indices, Mask, unit
from lightweight._common.machine import require_memory
from lightweight.errors import TooLargeError
from lightweight.geometry.measures import dot, norm
from lightweight.geometry.topology import components
from lightweight.model import Load
from lightweight.model.positions import Positions
from lightweight.part import CREASE, SIDES
from lightweight.surface.nearest import nearest_on_triangles
from lightweight.surface.pad import Rule, spread
from lightweight.surface.tiles import Tiles

DEFAULT_RADIUS = 0.03  # of the bounding box's diagonal
UNCUT = 0.9  # A patch counts as whole if a border or a support leaves this share of it.
MAX_POSITIONS = 500_000
_BYTES_PER_COUNT = 100_000  # the peak while the quadrature is made, for each estimated position
# How steeply the pressure rises from the rim, and the size in radii of the tiles that resolve that.
_PADS = {"parabolic": (1.0, 0.75), "flat": (4.0, 0.375)}
_NEAREST_TILES = 24
# In a triangle with sides up to so many radii, no point is further than the radius from a corner.
_COARSE = np.sqrt(3)
_SAME = 1e-7  # of the diagonal: points so near to each other are one
# In radii: the reach and the gap of each grid on which the narrowest patch is sought.
_CLOSING_IN = {1.0: 1 / 4, 1 / 3: 1 / 12, 1 / 12: 1 / 48}
_NARROWING = 0.85  # of a whole patch's area: a patch with less has begun to narrow


class LoadRegion:
    """Where one load may act."""

    def __init__(
        self, load: Load, number: int, radius: float, tiles: Tiles, tried: Callable[[Floats], Mask]
    ) -> None:
        """`tried` says which points need a position: all, or those of one mirror image."""
        self.load, self.number, self.radius, self.tiles = load, number, radius, tiles
        if (count := (tiles.lengths.max(axis=1) ** 2).sum() / (9 * radius**2)) > MAX_POSITIONS:
            raise TooLargeError(
                f"A radius of {radius:.3g} would need about {count:.0e} positions, and the limit "
                f"is {MAX_POSITIONS:,}. Give a larger radius, or a smaller load region."
            )
        if count > len(tiles.faces):  # then the radius decides the cost, and not the mesh
            fix = "Give a larger radius, or a smaller load region."
            require_memory(
                _BYTES_PER_COUNT * count * _PADS[load.pad][0], f"A radius of {radius:.3g}", fix
            )
        self._coarse, self._tried = tiles.split(_COARSE * radius), tried
        self._steepness, size = _PADS[load.pad]
        fine = tiles.split(size * radius)
        self._rule, self._border = _rule(fine), _border_faces(tiles)
        # A patch that touches the border reaches up to two radii from it.
        self._surroundings = _rule(
            _around(fine[self._border[fine.faces]], 2 * radius, size * radius)
        )
        self._neighbours = tiles.boundary.twins // 3

    def under(self, load: Load, number: int) -> "LoadRegion":
        """The same region for a load that differs only in its name and size."""
        region = copy(self)
        region.load, region.number = load, number
        return region

    def positions(self) -> Positions:
        return self._corners(self._coarse, lambda points: np.ones(len(points), bool))

    def between(
        self, leaders: Floats, known: Floats, gap: float = 0.5, reach: float = 1
    ) -> Positions:
        """New positions within `reach` of the leaders, at most `gap` apart. Both are in radii."""
        tree, reach = KDTree(leaders), reach * self.radius * (1 + 1e-6)
        tiles, size = self._coarse, _COARSE
        while True:
            # A curved face may bulge from its flat tiles by more than the reach.
            centres = tiles.boundary.at(tiles.faces, tiles.weights.mean(axis=1))[0]
            tiles = tiles[tree.query(centres)[0] < reach + tiles.lengths.max(axis=1)]
            if size <= gap:
                break
            size = max(size / 2, gap)
            tiles = tiles.split(size * self.radius)
        return self._corners(
            tiles, lambda points: (tree.query(points)[0] <= reach) & self._is_new(points, known)
        )

    def narrow_between(self, leaders: Floats, known: Floats, reach: float) -> Positions:
        """Those of a far closer grid whose patches narrow, since their stress changes fast."""
        probes = self.between(leaders, known, reach / 4, reach)
        return probes.subset(np.flatnonzero(self.narrows(probes, np.arange(len(probes)))))

    def narrows(self, positions: Positions, chosen: Indices) -> Mask:
        """(chosen,): whether each patch is well under a whole one, even if nothing cut it."""
        return self.areas(positions, chosen)[1] < _NARROWING

    def narrowest(self, leaders: Floats, known: Floats) -> Positions:
        """The position near each leader whose patch has the least area, if it is a narrow one.

        On a protrusion the area can halve within a tenth of the radius, so a mesh need have no
        vertex there. An area takes no solve, so this closes in on the least, on ever finer grids.
        """
        found = []
        for reach, gap in _CLOSING_IN.items():
            probes = self.between(leaders, known[:0], gap, reach)
            areas = self.areas(probes, np.arange(len(probes)))[1]
            around = KDTree(probes.points).query_ball_point(leaders, reach * self.radius)
            least = np.unique([own[areas[own].argmin()] for own in around if own]).astype(int)
            found.append(probes.subset(least[areas[least] < _NARROWING]))
            if not len(leaders := found[-1].points):
                break
        every = reduce(Positions.joined, found)
        return every.subset(np.flatnonzero(self._is_new(every.points, known)))

    def _is_new(self, points: Floats, known: Floats) -> Mask:
        return KDTree(known).query(points)[0] > _SAME * self.tiles.boundary.part.diagonal

    def settled(self, targets: Floats, normals: Floats) -> tuple[Positions, Indices]:
        """Positions at the region's nearest points to some targets, and which targets have one.

        A target may lie above or below the region along its normal, but not beyond its border.
        """
        tiles, corners = self._coarse, self._coarse.corners
        count = min(_NEAREST_TILES, len(corners))
        near = KDTree(corners.mean(axis=1)).query(targets, range(1, count + 1))[1]
        feet = np.stack([nearest_on_triangles(targets, corners[own]) for own in near.T], axis=1)
        nearest = np.arange(len(targets)), norm(feet - targets[:, None]).argmin(axis=1)
        tiles, feet = tiles[near[nearest]], feet[nearest]
        heights, sideways = dot(feet - targets, normals), norm(np.cross(feet - targets, normals))
        on = np.flatnonzero(sideways <= np.abs(heights) + 1e-6 * self.radius)
        tiles, arms = tiles[on], tiles[on].corners - feet[on, None]
        areas = norm(np.cross(arms[:, [1, 2, 0]], arms[:, [2, 0, 1]]))
        weights = np.einsum("tc,tcw->tw", areas / areas.sum(axis=1, keepdims=True), tiles.weights)
        points, outward, _ = tiles.boundary.at(tiles.faces, weights)
        pressing = -unit(outward), np.ones(len(on), int)
        return self._at(points, tiles.faces, unit(outward), pressing, np.zeros((0, 2), int)), on

    def _corners(self, tiles: Tiles, wanted: Callable[[Floats], Mask]) -> Positions:
        boundary, faces = tiles.boundary, np.repeat(tiles.faces, 3)
        points, normals, _ = boundary.at(faces, tiles.weights.reshape(-1, 3))
        pairs = KDTree(points).query_pairs(_SAME * boundary.part.diagonal, output_type="ndarray")
        # Faces that share no node only touch, as two bodies or a crack's sides do.
        one, other = (boundary.faces[faces[column], :3] for column in pairs.T)
        pairs = pairs[(one[:, :, None] == other[:, None]).any(axis=(1, 2))]
        # A curved face's own normal is unreliable at a corner if the face is badly shaped.
        normals = unit(normals)
        astray = (normals * boundary.normals[faces]).sum(axis=1) < np.cos(CREASE)
        normals[astray] = boundary.normals[faces[astray]]
        smooth = (normals[pairs[:, 0]] * normals[pairs[:, 1]]).sum(axis=1) > np.cos(CREASE)
        position, first = _groups(pairs, len(points))
        sector, sector_first = _groups(pairs[smooth], len(points))

        corners = tiles.corners
        rays = unit(corners[:, [[1, 2], [2, 0], [0, 1]]] - corners[:, :, None])
        angles = np.arccos(np.clip(rays.prod(axis=2).sum(axis=-1), -1, 1)).reshape(-1, 1)
        outward, mean = np.zeros((len(sector_first), 3)), np.zeros((len(first), 3))
        np.add.at(outward, sector, normals * (angles + 1e-9))
        np.add.at(mean, position[sector_first], unit(outward))

        kept = self._tried(points[first]) & wanted(points[first])
        # At a crack's tip the normals are opposite, and every direction lies between them.
        sided, count = kept & (np.linalg.norm(mean, axis=1) > 1e-6), int(kept.sum())
        order = np.argsort(position[sector_first], kind="stable")
        axes = -unit(outward[order[sided[position[sector_first[order]]]]])
        counts = (np.bincount(position[sector_first], minlength=len(first)) * sided)[kept]
        edges = np.sort(position.reshape(-1, 3)[:, SIDES].reshape(-1, 2), axis=1).astype(np.int64)
        edges = (np.cumsum(kept) - 1)[edges[kept[edges].all(axis=1) & (edges[:, 0] < edges[:, 1])]]
        edges = np.column_stack(np.divmod(np.unique(edges @ [count, 1]), max(count, 1)))
        # A patch spreads from its position's face, and cannot leave one that looks the other way.
        facing = np.lexsort((-dot(normals, mean[position]).round(3), position))
        own = faces[facing[np.searchsorted(position[facing], np.flatnonzero(kept))]]
        return self._at(points[first[kept]], own, unit(mean[kept]), (axes, counts), edges)

    def _at(
        self,
        points: Floats,
        faces: Indices,
        normals: Floats,
        pressing: tuple[Floats, Indices],
        edges: Indices,
    ) -> Positions:
        """`pressing` is the inward normals of the faces at each point, and their count."""
        (axes, counts), count, direction = pressing, len(points), self.load.direction
        if direction != "normal":
            counts = np.full(count, int(direction != "any"))
            axes = np.empty((0, 3)) if direction == "any" else np.tile(direction, (count, 1))
        return Positions(
            points=points,
            faces=faces,
            normals=normals,
            load=np.full(count, self.number),
            force=np.full(count, float(self.load.force)),
            friction=np.full(count, float(self.load.friction)),
            axes=axes.astype(float),
            starts=np.concatenate([[0], np.cumsum(counts)]),
            edges=edges,
        )

    def patches(self, positions: Positions, chosen: Indices) -> csr_array:
        """(chosen, nodes): each node's share of the force. Every row sums to 1."""
        nodes, shares, starts, *_ = self._spread(positions, chosen)
        shape = len(chosen), len(self.tiles.boundary.part.nodes)
        return csr_array((shares, nodes, starts), shape=shape)

    def kept(self, positions: Positions, chosen: Indices) -> Floats:
        """(chosen,): how much of each patch is left by the region's border and the supports."""
        return self._spread(positions, chosen)[4]

    def banded(self, positions: Positions, chosen: Indices) -> Floats:
        """(chosen,): the share of each force that a protrusion takes on a narrow band."""
        return self._spread(positions, chosen)[3]

    def areas(self, positions: Positions, chosen: Indices) -> tuple[Floats, Floats]:
        """Each patch's force over its peak pressure, as a share of `whole_area`.

        The second array is the same if neither the region's border nor a support cut the patch.
        """
        *_, kept, pressures = self._spread(positions, chosen)
        areas = 1 / pressures / self.whole_area
        return areas, areas / kept

    @property
    def whole_area(self) -> float:
        """The force over the peak pressure of a patch on an open plane."""
        return np.pi * self.radius**2 * (1 if self.load.pad == "flat" else 0.5)

    def _spread(
        self, positions: Positions, chosen: Indices
    ) -> tuple[Indices, Floats, Indices, Floats, Floats, Floats]:
        boundary = self.tiles.boundary
        return spread(
            (positions.points[chosen], positions.normals[chosen], positions.faces[chosen]),
            # A flat pad's rim falls to half of its pressure at the radius.
            float(self.radius) / np.sqrt(1 - 0.5 / self._steepness * (self.load.pad == "flat")),
            self._steepness,
            self._rule,
            self._surroundings,
            boundary.faces,
            self._neighbours,
            self._border,
            len(boundary.part.nodes),
        )


def _rule(tiles: Tiles) -> Rule:
    rule = tiles.quadrature()
    starts = np.searchsorted(rule.faces, np.arange(len(tiles.boundary.faces) + 1))
    values = np.ascontiguousarray(rule.values)
    return rule.points, rule.normals, rule.areas, values, rule.faces, starts


def _border_faces(tiles: Tiles) -> Mask:
    """(f,): the faces that an area covers in part, or that lie beside such a one or a bare one."""
    unfilled = tiles.coverage < 0.999
    return unfilled | unfilled[tiles.boundary.twins // 3].reshape(-1, 3).any(axis=1)


def _around(tiles: Tiles, reach: float, size: float) -> Tiles:
    """The whole surface within `reach` of these tiles, as tiles of this size."""
    tree = KDTree(tiles.corners.mean(axis=1))

    def beyond(points: Floats) -> Floats:
        return np.maximum(tree.query(points)[0] - reach - size, 0)

    boundary = tiles.boundary
    whole = Tiles.of(boundary, np.arange(len(boundary.faces))).split(size, beyond)
    return whole[beyond(whole.corners.mean(axis=1)) < size]


def _groups(pairs: Indices, count: int) -> tuple[Indices, Indices]:
    """Each item's group, and each group's first item."""
    labels = components(pairs[:, 0], pairs[:, 1], count)
    return labels, np.unique(labels, return_index=True)[1]
