"""How each place of a mesh is judged: by the stress at its nodes, or by notch or section stress."""

from dataclasses import dataclass, replace
from functools import reduce
from operator import add

import numpy as np
from scipy.spatial import KDTree

from lightweight._common.arrays import Floats, Indices, Mask
from lightweight.corners import fillet, section, sharp
from lightweight.corners.curves import in_curves, stress_in_curves
from lightweight.corners.joints import joint_readings, joint_zones
from lightweight.corners.notch import notch_readings
from lightweight.corners.readings import Readings
from lightweight.corners.walls import Walls, stations
from lightweight.corners.zones import within_zones
from lightweight.fem.linear import Measure
from lightweight.model.criteria import verdict_rule
from lightweight.model.findings import CURVE, JOINT, NOTCH, SECTION, SMOOTH, Findings
from lightweight.model.structure import Sides
from lightweight.surface import Setup


@dataclass(frozen=True, eq=False)
class Judged:
    """The places of one mesh, by how they are judged."""

    smooth: Mask  # (n,) nodes whose own stress counts
    curves: Indices  # the structure's sides at those of them that lie in a hole, fillet or joint
    sides: Sides
    readings: dict[str, Readings]  # by the measure's name, if there is any such place
    walls: Walls
    filleted: bool = True  # Otherwise the notch stress is only shown, and the section decides.

    def measures(self, setup: Setup, nodal: Measure, rank: Indices) -> list[Measure]:
        """The measures that judge these places, given that of the stress at every node."""
        fields = {name: readings.field for name, readings in self.readings.items()}
        if len(self.curves):
            fields[CURVE] = stress_in_curves(setup, self.curves, rank)
        plain = np.array(self.smooth)
        plain[self.sides.node[self.curves]] = False
        rule = verdict_rule(setup.structure.criterion)
        own = [Measure(SMOOTH, nodal.field, rule, plain if plain.any() else self.smooth)]
        own += [Measure(name, x, rule, np.ones(len(x), bool)) for name, x in fields.items()]
        return [replace(measure, decisive=measure.name in self.decisive) for measure in own]

    @property
    def at_nodes(self) -> list[str]:
        """The names of the measures that are taken at the smooth nodes."""
        return [SMOOTH, CURVE] if len(self.curves) else [SMOOTH]

    @property
    def decisive(self) -> list[str]:
        """The names of the measures that are held to the strength."""
        return [*self.at_nodes, *(name for name in self.readings if self.filleted or name != NOTCH)]

    def points(self, name: str, nodes: Floats) -> Floats:
        """(p, 3): where a measure is taken, given the coordinates of all the nodes."""
        if name in self.readings:
            return self.readings[name].at
        return nodes[self.sides.node[self.curves]] if name == CURVE else nodes

    def materials(self, name: str) -> Indices:
        """(p,): the material at each of those points."""
        if name in self.readings:
            return self.readings[name].material
        return self.sides.material[self.curves] if name == CURVE else self.sides.material

    def governing(self, findings: Findings) -> float:
        """MPa: the largest stress that is held to the strength."""
        return max(findings.worst(name).value for name in self.decisive)


def judged_places(setup: Setup, rank: Indices) -> Judged:
    """`rank` is the solver's numbering of the nodes."""
    counted, walls = setup.structure.counted, Walls(setup.boundary, setup.singular)
    if not counted[setup.singular.nodes].any():
        return Judged(counted, in_curves(setup, counted), setup.structure.sides, {}, walls)
    readings = {}
    lines, zones = _at_supports(setup, walls)
    corners, zones = _sharp_corners(setup, walls, zones)
    if corners is not None:
        readings[NOTCH] = notch_readings(setup, walls, corners, rank)
        lines.append(section.at_corners(walls, corners))
    if lines:
        readings[SECTION] = section.section_readings(setup, reduce(add, lines), rank)
    zones = np.nan_to_num(zones, posinf=0)
    if at_joints := joint_readings(setup, zones, rank):
        readings[JOINT] = at_joints
    smooth = counted & ~within_zones(setup, zones) & ~within_zones(setup, joint_zones(setup))
    smooth = smooth if smooth.any() else counted
    return Judged(
        smooth,
        in_curves(setup, smooth),
        setup.structure.sides,
        readings,
        walls,
        setup.model.corners == "fillet",
    )


def _at_supports(setup: Setup, walls: Walls) -> tuple[list[section.Lines], Floats]:
    """The section lines at rims and held points, and each node's zone, which is else infinite."""
    boundary, singular, counted = setup.boundary, setup.singular, setup.structure.counted
    nodes, corners = boundary.side_nodes, boundary.faces[:, :3]
    lines, zones = [], np.full(len(counted), np.inf)
    if len(sides := np.flatnonzero(singular.rims & counted[nodes[:, 2]])):
        side, shares = stations(boundary, sides, singular.smooth_faces[sides // 3])
        found, zone = section.at_rims(walls, sides[side], shares)
        lines.append(found)
        np.minimum.at(zones, nodes[sides], zone[: len(sides), None])
    held = np.isin(corners, singular.points) & counted[corners] & ~singular.supported[:, None]
    if held.any():
        found, zone = section.at_held_nodes(walls, *np.nonzero(held))
        lines.append(found)
        np.minimum.at(zones, corners[held], zone)
    return lines, zones


def _sharp_corners(
    setup: Setup, walls: Walls, zones: Floats
) -> tuple[sharp.SharpCorners | None, Floats]:
    """The corners that need a reading, and the supports' zones with those of all corners added."""
    boundary, held = setup.boundary, setup.singular.held
    once = np.arange(len(boundary.twins)) < boundary.twins
    counted = setup.structure.counted[boundary.side_nodes[:, 2]]
    if not len(sides := np.flatnonzero(setup.singular.corners & once & counted)):
        return None, zones
    every, nodes = sharp.measured(setup, walls, sides), boundary.side_nodes[sides]
    zone = fillet.RATIOS[0] * fillet.tangent_length(every.turn, every.radius)
    zone = np.maximum(np.minimum(zone, every.sector), every.radius)
    if setup.model.corners == "section":
        zone = section.ZONE * every.wall
    least = sharp.least_radius(boundary.part)
    lettering = 2 * every.height.clip(least, sharp.LETTERING * least)

    # Where a corner runs into a rim, the rim's zone and its section stress stand for both.
    gaps, nearest = KDTree(boundary.part.nodes[held]).query(boundary.part.nodes[nodes[:, 2]])
    rim_zone = np.append(zones[held], 0)[nearest]
    ends_on_rim = np.isin(every.edge, every.edge[np.isin(nodes, held).any(axis=1)])
    at_rim = ends_on_rim & (gaps < np.nan_to_num(rim_zone, posinf=0))

    zone = np.where(every.negligible, lettering, np.where(at_rim, rim_zone, zone))
    own = np.full(len(zones), np.inf)
    np.minimum.at(own, nodes, zone[:, None])
    real = every[~every.negligible & ~at_rim]
    return real if len(real.sides) else None, np.where(np.isfinite(zones), zones, own)
