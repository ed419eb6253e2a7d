"""What a mesh needs under the loads themselves."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from lightweight._common.arrays import Floats, Indices, unit
from lightweight.geometry.measures import norm
from lightweight.model.findings import NO_POSITION, NOTCH, STRESS, Findings, Peak
from lightweight.model.positions import Positions
from lightweight.part import CREASE
from lightweight.refinement.errors import LocalErrors
from lightweight.surface import Setup
from lightweight.surface.patches import UNCUT, LoadRegion
from lightweight.surface.tiles import Tiles

COARSE = 1.25  # in a patch's widths: an element this large does not feel it
FINE = 0.7  # and one this small does
AT_EDGE = 0.08  # the error where the traction jumps, on elements as large as the patch's width
REACH = 2  # elements: `jumps_at_nodes` carries a jump so far
IN_PATCH = 0.03  # the error of contact stress alone, on such elements
CONTACT = 2.2  # times a whole patch's peak pressure: the most stress that contact alone explains
EXPLAINED = 0.25  # of the stress: the most estimated error that contact alone explains
SHEARED = 0.5  # of a traction: the least that must run along the surface
SHEAR = 3**0.5  # the von Mises stress of a unit traction along the surface
ON_BAND = 0.15  # Converged meshes of one tooth were seen to differ by 10%.
ON_CUT = 0.35  # Under a cut patch, converged meshes differed by up to 31% of its contact stress.
KNIFE = np.radians(30)  # A sharper wedge explains no more than this one does.
AROUND = 12  # So many of the nearest nodes on acute edges are looked at.
HARDEST = 10  # times a whole patch's pressure: a mesh that shows so much has felt any patch
SHARPEST = 4  # how many of the smallest patches are looked at


class _Pressed(NamedTuple):
    """Those of a measure's points that are worst under a patch which lies on them."""

    points: Indices
    areas: Floats  # of each one's patch, as `LoadRegion.areas` gives them
    uncut: Floats
    cut_error: Floats  # MPa. Where a border cuts the patch, no mesh settles its contact stress.


def unfelt_pressures(setup: Setup, findings: Findings, floor: float) -> LocalErrors:
    """The contact stress's excess over `floor`, where the mesh is too coarse to show it.

    A large element smears the patch and shows no hot spot. The patches with the least area press
    hardest, and their areas are known on any mesh. One that drags causes more stress than one
    that presses, and one that a border cuts needs smaller elements than a whole one.
    """
    part, positions = setup.structure.part, findings.positions
    sizes = part.spacing
    pressures, owners = np.zeros(len(part.nodes)), np.full(len(part.nodes), NO_POSITION)
    for region in setup.regions:
        assert positions is not None
        if not len(own := np.flatnonzero(positions.load == region.number)):
            continue
        pressed = part.material_of[part.face_elements[positions.faces[own]]]
        whole = _pressure(setup, region) / setup.structure.strength_ratios[pressed].min()
        if HARDEST * whole < floor:
            continue
        areas, uncut = region.areas(positions, own)
        under_each = sizes[part.faces[positions.faces[own]]].mean(axis=1)
        coarse = under_each > COARSE * region.radius * (areas / uncut) / _narrowness(uncut)
        peak = np.full(len(positions), np.nan)
        peak[own] = whole / areas * _dragging(positions)[own]
        peak[own[~coarse]] *= 1.2  # If the mesh resolves one such patch, take all as resolved.
        chosen = positions.distinct(peak, region.radius, SHARPEST)
        chosen = chosen[(peak[chosen] > floor) & np.isin(chosen, own[coarse])]
        for position in chosen:
            gaps = np.linalg.norm(part.nodes - positions.points[position], axis=1)
            under = gaps <= gaps.min() + region.radius / 2
            under &= peak[position] > pressures
            pressures[under], owners[under] = peak[position], position
    under = pressures > 0
    values = np.full(under.sum(), floor)
    excess = pressures[under] - floor
    return LocalErrors(part.nodes[under], sizes[under], values, excess, owners[under], order=1)


def _dragging(positions: Positions) -> Floats:
    """(positions,): the contact stress over the traction, if the force drags as much as it may."""
    normals = positions.normals
    sideways = np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)])
    return (SHEAR * norm(np.cross(positions.best_directions(sideways), normals))).clip(1)


def _pressure(setup: Setup, region: LoadRegion) -> float:
    """MPa: the peak pressure of a whole patch."""
    return most_force(setup, region) / (region.whole_area * setup.model.units_mm**2)


def most_force(setup: Setup, region: LoadRegion) -> float:
    """N: the most that any case may put on one patch of a region."""
    scales = (sum(x.scale for x in case.moving if x.load == region.number) for case in setup.cases)
    return region.load.force * max(scales, default=1.0)


def under_loads(
    setup: Setup, findings: Findings, stress: Floats, jump: Floats, raw: Floats
) -> tuple[Floats, Floats]:
    """(nodes,) MPa: the `raw` errors, lowered where the loads explain the jumps, and what is left.

    The traction jumps where a load's area ends, or a patch wraps round a sharp edge. The exact
    stress jumps there too, so the jumps between elements never shrink, and do not show the error.

    A stocky part also has the stress of the patch's own pressure all over, and the jumps would ask
    for a fine mesh all over. But the highest of so many equal peaks is right long before each is.

    The band on a rib has a sixth of a patch's area, and nine times its error. That falls so slowly
    that only a third of it is refined away. The rest is left, and stated. An acute edge is
    treated alike, since its stress rises as steeply towards the edge.
    """
    boundary, part = setup.boundary, setup.structure.part
    points, sizes, errors = part.nodes, part.spacing, np.array(raw)
    narrowness, on_cuts = np.ones(len(points)), np.zeros(len(points))

    def at_edges(nodes: Indices, edges: Indices, widths: Floats | float) -> None:
        coarseness = sizes[nodes] / widths
        gaps = KDTree(points[edges]).query(points[nodes])[0]
        near = (coarseness < COARSE) & (gaps < REACH * sizes[nodes])
        shares = AT_EDGE * coarseness * (coarseness / FINE).clip(1) ** 3
        np.minimum.at(errors, nodes[near], (shares * stress[nodes])[near])

    for tiles in setup.constant_areas.values():
        width = setup.singular_distance
        at_edges(np.flatnonzero(sizes < FINE * width), _border(tiles), width)
    sharp = boundary.side_nodes[boundary.bends > CREASE].ravel()
    for region in setup.regions:
        nodes, areas, uncut, cut_error = _under_own_patch(setup, findings, STRESS, points, region)
        on_cuts[nodes] = cut_error
        # A larger jump than the traction's own belongs to the part, as at a thin lip.
        wedging = _wedging(setup, nodes)
        explained = jump[nodes] < SHEAR * wedging * _pressure(setup, region) / areas
        nodes = nodes[explained]
        narrowness[nodes] = (wedging * _narrowness(uncut))[explained]
        widths = region.radius / narrowness[nodes]
        at_edges(nodes, np.union1d(_border(region.tiles), sharp), widths)
        plain = (errors < EXPLAINED * stress) & (boundary.turns < 0.5)
        plain = (plain & (stress < CONTACT * _pressure(setup, region)))[nodes]
        capped = IN_PATCH * (sizes[nodes] / widths) ** 2 * stress[nodes]
        np.minimum.at(errors, nodes[plain], capped[plain])
    return errors, np.minimum(raw, narrowness * errors) - errors + on_cuts


def lasting_errors(setup: Setup, findings: Findings, measure: str, points: Floats) -> Floats:
    """(p,) MPa: more error for a measure's readings, where a cut patch or a band lies on them.

    At the foot of a small tooth, the notch stress depends on where the band sits on it. Each mesh
    has other positions there, so this error is stated, but draws no refinement.
    """
    errors, stress = np.zeros(len(points)), findings.envelopes[measure].values
    for region in setup.regions:
        under = _under_own_patch(setup, findings, measure, points, region)
        on_band = ON_BAND * (_narrowness(under.uncut) - 1).clip(max=1) * (measure == NOTCH)
        errors[under.points] = under.cut_error + on_band * stress[under.points]
    return errors


def _wedging(setup: Setup, nodes: Indices) -> Floats:
    """The stress at these nodes over the pressure that causes it, where an acute edge lies near.

    A wedge of angle a with a pressure on one face has 1 / (1 - a / tan a) times that stress on the
    other, right up to its edge (Lévy 1898). So its jumps are large too, and never shrink.
    """
    boundary, part = setup.boundary, setup.structure.part
    acute = np.flatnonzero(boundary.bends > np.pi / 2)
    angles = (np.pi - boundary.bends[acute]).clip(KNIFE).repeat(3)
    edges = KDTree(part.nodes[boundary.side_nodes[acute].ravel()])
    gaps, near = edges.query(part.nodes[nodes], k=AROUND)
    gains = np.append(1 / (1 - angles / np.tan(angles)), 1)[near]
    return np.where(gaps < REACH * part.spacing[nodes, None], gains, 1).max(axis=1)


def _narrowness(areas: Floats) -> Floats:
    """How many times narrower than their radius patches are, given their shares of a whole area."""
    return (0.5 / areas).clip(1)


def _under_own_patch(
    setup: Setup, findings: Findings, measure: str, points: Floats, region: LoadRegion
) -> _Pressed:
    assert findings.positions is not None
    positions, owner = findings.positions, findings.envelopes[measure].owner
    under = norm(points - positions.points[owner]) < region.radius
    own = np.flatnonzero(under & (owner != NO_POSITION) & (positions.load[owner] == region.number))
    owners, of_point = np.unique(owner[own], return_inverse=True)
    areas, uncut = region.areas(positions, owners)
    contact = _pressure(setup, region) / areas * _dragging(positions)[owners]
    cut_error = ON_CUT * contact * (areas < UNCUT * uncut)
    return _Pressed(own, areas[of_point], uncut[of_point], cut_error[of_point])


def at_sheared_border(setup: Setup, peak: Peak) -> bool:
    """Whether a peak at a node lies where a fixed force along a smooth surface stops abruptly.

    The stress there grows with the logarithm of the distance, so no mesh settles it.
    """
    boundary, part, node = setup.boundary, setup.structure.part, peak.point
    near = norm(part.nodes - part.nodes[node]) < 1.5 * part.spacing[node]
    near[boundary.side_nodes[abs(setup.singular.bends) > CREASE]] = False
    borders = [_border(tiles) for tiles in setup.constant_areas.values()]
    faces = np.isin(boundary.faces, np.concatenate([np.arange(0), *borders])) & near[boundary.faces]
    if not faces.any():
        return False
    faces = faces.any(axis=1)
    constant = (setup.structure if peak.case is None else setup.cases[peak.case]).constant
    force = unit(constant[boundary.faces[faces]].sum(axis=(0, 1)))
    return bool(norm(np.cross(force, unit(boundary.normals[faces].sum(axis=0)))) > SHEARED)


def _border(tiles: Tiles) -> Indices:
    faces = tiles.boundary.faces
    covered = np.bincount(tiles.faces, np.linalg.det(tiles.weights), len(faces))
    return np.intersect1d(faces[covered > 0], faces[covered < 0.999])
