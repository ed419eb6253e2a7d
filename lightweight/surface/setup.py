"""Lay a model on a mesh: supports, constant loads and load regions, checked but not solved."""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy.spatial import KDTree

from lightweight._common.arrays import Floats, Indices, Mask
from lightweight.errors import StudyError, TooLargeError
from lightweight.model import Load, Model, Structure
from lightweight.model.cases import CaseLoads
from lightweight.model.positions import Positions
from lightweight.model.problem import EVERYWHERE
from lightweight.part import CREASE, EDGES, Part, Shell, place
from lightweight.shapes import mapping
from lightweight.surface.boundary import Boundary
from lightweight.surface.constant_loads import constant_forces
from lightweight.surface.mirror import Mirrors
from lightweight.surface.moving_loads import MovingLoads, case_loads, first_alike
from lightweight.surface.outline import Outline, surface_of
from lightweight.surface.patches import DEFAULT_RADIUS, LoadRegion
from lightweight.surface.selection import Selector
from lightweight.surface.singular import SHARP, Singular, default_distance, singular_places
from lightweight.surface.supports import Hold, check_held, hold, restraints
from lightweight.surface.tiles import Tiles

MAX_UNKNOWNS = 5_000_000


@dataclass(frozen=True, eq=False)
class Setup:
    """A model laid on a mesh: its supports, loads and singular places, before any solving."""

    model: Model
    structure: Structure  # of the whole part: element e is an image of the given part's e % m
    boundary: Boundary
    mirrors: Mirrors
    selector: Selector
    holds: dict[str, Hold]  # by the label that messages use
    constant_areas: dict[str, Tiles]  # of pressures, fixed forces and moments, likewise
    constant_loads: Floats  # (k, n, 3) N: each of `model.constant_names` by itself
    regions: tuple[LoadRegion, ...]  # one for each of the model's loads
    given_nodes: Indices  # (n,) the node of the given part that each is an image of
    singular: Singular
    singular_distance: float
    volume: float
    mapping: tuple[Floats, Floats]  # see shapes.mapping

    @property
    def separation(self) -> float:
        """How far apart two positions must be to count as different places."""
        return max([0.05 * self.structure.part.diagonal] + [2 * r.radius for r in self.regions])

    def is_singular(self, node: int) -> bool:
        """Whether a node is at a singular place, or shares an element with one that counts.

        Stress is linear along an element's edge, so a mid-side node is as singular as its ends.
        """
        structure, elements = self.structure, self.structure.part.elements
        beside = np.intersect1d(elements[(elements == node).any(axis=1)], self.singular.nodes)
        rows, edges = np.nonzero(elements[:, 4:] == node)
        ends = elements[rows[:, None], EDGES[edges]]
        at_place = np.isin(beside, [node, *ends.ravel()])
        return bool((structure.counted[beside] & (at_place | ~structure.clear[node])).any())

    def beyond_clearance(self, points: Floats) -> Floats:
        """(q,): how far each point is outside the user's clearance; negative within it."""
        supported = self.structure.part.nodes[_bearing(self.holds)]
        return KDTree(supported).query(points)[0] - self.model.clearance

    def positions(self) -> Positions:
        return self._positions

    @cached_property
    def _positions(self) -> Positions:
        own = (self.regions[k].positions() for k in sorted(set(first_alike(self.model))))
        return reduce(Positions.joined, own)

    @cached_property
    def cases(self) -> tuple[CaseLoads, ...]:
        return case_loads(self.model, self.constant_loads)

    def loads(self, positions: Positions) -> MovingLoads:
        return MovingLoads(self.regions, positions, self.separation)


def outline_of(model: Model, part: Part, drawn: Shell) -> Outline:
    """The outline of a mesh that stands for the surface `drawn`."""
    return Outline(drawn, _planes_of_symmetry(model, part)[0])


def _planes_of_symmetry(model: Model, part: Part) -> tuple[Mirrors, list[Indices]]:
    """The planes that a model's supports name, and the nodes in each."""
    mirrors, cuts = Mirrors(), []
    for i, support in enumerate(model.supports, 1):
        if support.kind == "symmetry":
            half = Selector(Boundary(part), part.bounds)
            cuts.append(half.nodes(support.where, f"Support {i}")[0])
            mirrors = mirrors.with_plane(part, cuts[-1], half.tolerance, f"Support {i}")
    return mirrors, cuts


def prepare(
    model: Model, part: Part, bends: Floats | None = None, outline: Outline | None = None
) -> Setup:
    """`bends` are the true surface's, as `meshing.corner_angles` gives them.

    Without them, the mesh's own creases are taken for the part's sharp edges. Without an
    `outline`, the part's base, largest face and holes are found on the mesh too.
    """
    if not model.supports:
        raise StudyError('The study has no support. Add one, such as where = { plane = "xmin" }.')
    given, supports = part, {f"Support {i}": s for i, s in enumerate(model.supports, 1)}
    mirrors, cuts = _planes_of_symmetry(model, given)
    outline = outline or Outline(surface_of(given), mirrors)
    if model.gravity is not None and not mirrors.preserve(np.array(model.gravity)):
        raise StudyError("Gravity acts across a plane of symmetry. Model the whole part instead.")
    layers = [material.build_direction for material in model.materials]
    layers += [model.criterion.layer_normal] * (model.criterion.name == "layer_tension")
    for normal in filter(None, layers):
        if any(1e-3 < abs(plane @ normal) < 1 - 1e-6 for plane, _ in mirrors.planes):
            raise StudyError("The layers are oblique to a plane of symmetry. Model the whole part.")
    if model.loads and cuts:
        part = mirrors.unfold(given, cuts)
        supports = {label: s for label, s in supports.items() if s.kind != "symmetry"}
        if not supports:
            raise StudyError("A plane of symmetry does not hold the whole part. Add a support.")
    else:
        mirrors = Mirrors()  # all loads are symmetric, so a roller on the cut is exact
    if part.nodes.size > MAX_UNKNOWNS:
        raise TooLargeError(
            f"The mesh has {part.nodes.size:,} unknowns, and the limit is {MAX_UNKNOWNS:,}. "
            "Use a coarser mesh."
        )

    boundary = Boundary(part)
    selector = Selector(boundary, given.bounds, mirrors, outline)
    half = Selector(boundary, given.bounds)  # To this one, a plane of symmetry is a face.
    holds = {
        label: hold(support, half if support.kind == "symmetry" else selector, label)
        for label, support in supports.items()
    }
    check_held(part, list(holds.values()), mirrors.copies > 1)
    unsupported = ~np.any([h.faces for h in holds.values()], axis=0)
    volumes, inverses = mapping(part)
    held, free, springs = restraints(list(holds.values()), len(part.nodes))
    constant, areas = constant_forces(model, selector, list(holds.values()), held, free, volumes)

    counted = beyond(part, _bearing(holds), model.clearance)
    if not counted.any():
        raise StudyError(
            f"A clearance of {model.clearance:g} leaves out the whole part, which spans "
            f"{place(part.bounds[0])} to {place(part.bounds[1])}. Give a smaller one."
        )
    images = np.arange(len(part.nodes))
    if mirrors.planes:
        images = KDTree(given.nodes).query(mirrors.fold(part.nodes))[1]
    singular = singular_places(
        boundary, list(holds.values()), _true_bends(boundary, given, images, bends)
    )
    distance = model.singular_distance or default_distance(boundary, volumes.sum())
    clear = counted & beyond(part, singular.nodes, distance)
    body = part, model.material, model.units_mm, held, free, springs
    steady = np.zeros_like(part.nodes) if model.cases else constant.sum(axis=0)
    structure = Structure(
        *body,
        steady,
        model.criterion,
        counted,
        clear if clear.any() else counted,
        other_materials=model.other_materials,
    )
    regions: list[LoadRegion] = []
    for i, (load, k) in enumerate(zip(model.loads, first_alike(model), strict=True)):
        alike = regions[k].under(load, i) if k < i else None
        regions.append(alike or _region(load, i, selector, unsupported, bool(model.cases)))
    return Setup(
        model=model,
        structure=structure,
        boundary=boundary,
        mirrors=mirrors,
        selector=selector,
        holds=holds,
        constant_areas=areas,
        constant_loads=constant,
        regions=tuple(regions),
        given_nodes=images,
        singular=singular,
        singular_distance=float(distance),
        volume=float(volumes.sum()),
        mapping=(volumes, inverses),
    )


def _true_bends(boundary: Boundary, given: Part, images: Indices, bends: Floats | None) -> Floats:
    """The bends of the given part's sides, carried over to those of the whole."""
    if bends is None:
        return boundary.bends * (abs(boundary.bends) > CREASE)
    by_middle = np.zeros(len(given.nodes))
    by_middle[given.faces[:, 3:].ravel()] = bends
    sources = images[boundary.side_nodes[:, 2]]
    # Along a plane of symmetry a face meets its own image, at twice its lean from the square.
    faces = np.sort(images[boundary.faces], axis=1).repeat(3, axis=0)
    on_cut = (faces == faces[boundary.twins]).all(axis=1)
    folded = 2 * by_middle[sources] - np.pi
    return np.where(on_cut, folded * (abs(folded) > 2 * SHARP), by_middle[sources])


def _region(
    load: Load, number: int, selector: Selector, allowed: Mask, in_cases: bool
) -> LoadRegion:
    mirrors, size = selector.mirrors, selector.boundary.part.diagonal
    radius, label = load.radius or DEFAULT_RADIUS * size, f"The load {load.name!r}"
    if radius > size and load.where == EVERYWHERE:
        raise StudyError(
            f"{label} has a radius of {radius:.3g}, but the whole part is only {size:.3g} across. "
            'A bare length is in the study\'s `units`: give a smaller one, such as radius = "4 mm".'
        )
    tiles = selector.area(load.where, label, allowed, radius)
    symmetric = isinstance(load.direction, str) or mirrors.preserve(np.array(load.direction))
    if in_cases or not symmetric:
        mirrors = Mirrors()  # The images differ, or another force may stand in one of them.

    def tried(points: Floats) -> Mask:
        return np.linalg.norm(mirrors.fold(points) - points, axis=1) <= 1e-7 * size

    return LoadRegion(load, number, radius, tiles, tried)


def _bearing(holds: dict[str, Hold]) -> Indices:
    nodes = [h.nodes for h in holds.values() if h.support.kind != "symmetry"]
    return np.concatenate([np.arange(0), *nodes])


def beyond(part: Part, nodes: Indices, distance: float) -> Mask:
    """(n,): the nodes that are at least `distance` from all of `nodes`."""
    if len(nodes) == 0 or distance == 0:
        return np.ones(len(part.nodes), bool)
    tree = KDTree(part.nodes[np.unique(nodes)])
    return np.isinf(tree.query(part.nodes, distance_upper_bound=distance * (1 - 1e-6))[0])
