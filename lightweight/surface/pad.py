"""The kernel that spreads a moving force over its patch, as a stiff pad would press it.

A patch has the profile 1 - r²/radius², over the surface that can be reached from its position.
A flat pad's is a multiple of that, cut off at 1.
On a protrusion the pad does not reach the base, so there the patch narrows to a band at the
position's own height. Each test for a protrusion is a ramp, so that the patch changes gradually
with the position and with the mesh.
"""

import numpy as np

from lightweight._common.arrays import Floats, Indices, Mask
from lightweight._common.lanes import inlined, kernel, variable
from lightweight.geometry.vectors import Vector, cross, dot, normalised, step, vector

STANDS_OUT = 0.2  # of the radius: a protrusion as tall as this takes the whole force
LETTERING = 0.1  # of the radius: relief as low as this changes nothing
_BASE = 0.04  # of the patch: this much of it on a base is enough to count in full
_TOP = 0.002  # of the radius squared: the same for the area of a protrusion's top
_CLEAR = 0.8  # of the way to the base or the top: a band that reaches so far keeps its lever

SHALLOW = 0.45, 0.6  # of the radius: between these heights a step or an engraving stops being small
REACH = 2.0  # of the radius: a pad cannot drop into a recess whose sides are all this near
_ENOUGH = 0.01  # of the radius squared: so much surface on a side counts in full

# Quadrature points, their normals, areas, shape functions and faces, and each face's first point.
Rule = tuple[Floats, Floats, Floats, Floats, Indices, Indices]
# The numbers of the points in a patch, and their weights.
Patch = tuple[Indices, Floats]
# The position, its normal, its face, the radius, and how steeply the profile rises from the rim.
Pad = tuple[Vector, Vector, int, float, float]
# The faces beside each face, the faces at which the rule ends, and room for a queue and its marks.
Walk = tuple[Indices, Mask, Indices, Mask]


@inlined
def _ramp(value: float, start: float, end: float) -> float:
    return min(max((value - start) / (end - start), 0.0), 1.0)


@inlined
def _tall(height: float, radius: float) -> float:
    return _ramp(height, LETTERING * radius, STANDS_OUT * radius)


@inlined
def _facing(cosine: float) -> float:
    """1 where a normal is within about 35° of a direction, and 0 beyond 60°."""
    return _ramp(cosine, 0.5, 0.8)


@inlined
def _squarely(cosine: float) -> float:
    """The same for about 20° and 30°."""
    return _ramp(cosine, 0.85, 0.95)


@inlined
def _flush(pad: Pad, offset: Vector, normal: Vector) -> float:
    """1 for a point in the plane of the position's own face."""
    return _facing(dot(normal, pad[1])) * (1 - _tall(abs(dot(offset, pad[1])), pad[3]))


@kernel
def _gather(
    pad: Pad, rule: Rule, walk: Walk, fades: int, bands: Floats, patch: Patch
) -> tuple[int, float, bool, bool]:
    """Fill `patch`, walking from face to face out from the position.

    If it `fades`, the profile dies out as the surface turns from 90° to 120° away from the
    position's normal, which stops the walk before it reaches the far side of a wall. Each row of
    `bands` is a direction, how strongly the profile narrows along it, and to what half-width.

    Returns the number of points, their total weight, whether the position stands well above the
    tangent plane of any of them, and whether they reach the end of the rule.
    """
    centre, facing, seed, radius, steepness = pad
    points, normals, areas, _, _, starts = rule
    neighbours, last, queue, seen = walk
    numbers, weights = patch
    queue[0] = seed
    seen[seed] = True
    head, tail, count = 0, 1, 0
    total = height = 0.0
    at_border = False
    while head < tail:
        face = queue[head]
        head += 1
        before = count
        for q in range(starts[face], starts[face + 1]):
            offset = step(vector(points, q), -1.0, centre)
            profile = min(1.0, steepness * (1 - dot(offset, offset) / radius**2))
            if profile <= 0:
                continue
            if fades:
                fade = min(1.0, 1 + 2 * dot(vector(normals, q), facing))
                profile *= max(fade, 1e-3 if head == 1 else 0.0)  # Its own face always has some.
            for k in range(len(bands)):
                away = _ramp(abs(dot(offset, vector(bands, k))), 0.0, bands[k, 4])
                profile *= max(1 - bands[k, 3] * away, 1e-6 if head == 1 else 0.0)
            if profile > 0:
                numbers[count] = q
                weights[count] = areas[q] * profile
                total += weights[count]
                height = max(height, -dot(offset, vector(normals, q)))
                count += 1
        if count > before:
            at_border |= last[face]
            for side in range(3):
                beside = neighbours[3 * face + side]
                if not seen[beside]:
                    seen[beside] = True
                    queue[tail] = beside
                    tail += 1
    for k in range(tail):
        seen[queue[k]] = False
    return count, total, height > LETTERING * radius, at_border


@kernel
def _compass(up: Vector) -> Floats:
    """(12, 3): directions all round `up`."""
    across = normalised(cross(up, (1.0, 0.0, 0.0) if abs(up[0]) < 0.7 else (0.0, 1.0, 0.0)))
    directions = np.empty((12, 3))
    for k in range(len(directions)):
        angle = 2 * np.pi * k / len(directions)
        turned = step(
            step((0.0, 0.0, 0.0), np.cos(angle), across), np.sin(angle), cross(up, across)
        )
        directions[k, 0], directions[k, 1], directions[k, 2] = turned
    return directions


@kernel
def _slender(pad: Pad, rule: Rule, patch: Patch, count: int, up: Vector, drop: float) -> float:
    """1 if the position has flanks on opposite sides, as on a pin or a rib but not on a step.

    The base lies `drop` below the position.
    """
    numbers, weights = patch
    directions = _compass(up)
    sides = np.zeros(len(directions))
    for k in range(count):
        normal = vector(rule[1], numbers[k])
        offset = step(vector(rule[0], numbers[k]), -1.0, pad[0])
        flank = (1 - _squarely(abs(dot(normal, up)))) * (1 - _tall(-dot(offset, normal), pad[3]))
        flank *= _ramp(dot(offset, up), -drop, -drop / 2)
        for side in range(len(sides) if flank > 0 else 0):
            leaning = dot(normal, vector(directions, side))
            sides[side] += weights[k] * flank * _ramp(leaning, -0.4, -0.1)
    return _ramp(sides.min(), 0.0, _ENOUGH * pad[3] ** 2)


@kernel
def _surrounded(pad: Pad, rule: Rule, walk: Walk, up: Vector, drop: float) -> float:
    """1 if surfaces as high as the position, which face `up`, lie on every side of it.

    Then the pad rests on them wherever it is put, as it does round the island of an engraved "A".
    """
    centre, radius = pad[0], pad[3]
    numbers, weights = np.empty(len(rule[2]), np.int64), np.empty(len(rule[2]))
    wider = centre, pad[1], pad[2], REACH * radius, pad[4]
    count = _gather(wider, rule, walk, variable(0), np.zeros((0, 5)), (numbers, weights))[0]
    directions = _compass(up)
    sides = np.zeros(len(directions))
    for k in range(count):
        offset = step(vector(rule[0], numbers[k]), -1.0, centre)
        level = _squarely(dot(vector(rule[1], numbers[k]), up))
        level *= _ramp(dot(offset, up), -drop / 2, -drop / 4)
        for side in range(len(sides) if level > 0 else 0):
            out = dot(offset, vector(directions, side)) / radius
            sides[side] += weights[k] * level * _ramp(out, 0.8, 1.0)
    return _ramp(sides.min(), 0.0, _ENOUGH * radius**2)


@kernel
def _protrusion(
    pad: Pad, rule: Rule, walk: Walk, patch: Patch, count: int, up: Vector
) -> tuple[Vector, float, float, float]:
    """The normal of a base that faces roughly `up`, and how surely the position protrudes from it.

    That takes a base below the position, with nothing overhanging it, and a top that faces the
    same way as the base and stands above it. A curve, an edge or an inner corner has no such pair.
    The last two values are how slender the protrusion is, and the room on it above and below.
    """
    centre, facing, _, radius, _ = pad
    points, normals = rule[0], rule[1]
    numbers, weights = patch
    mean = (0.0, 0.0, 0.0)
    total = 0.0
    for k in range(count):  # A rough surface's normals add up to that of its mean plane.
        normal = vector(normals, numbers[k])
        mean = step(mean, weights[k] * _facing(dot(normal, up)), normal)
        total += weights[k]
    up = normalised(mean)

    base = 0.0
    middle = (0.0, 0.0, 0.0)  # of the base, from the position
    for k in range(count):
        normal = vector(normals, numbers[k])
        offset = step(vector(points, numbers[k]), -1.0, centre)
        below = _tall(min(-dot(offset, up), -dot(offset, normal)), radius)
        weight = weights[k] * below * _facing(dot(normal, up))
        base += weight
        middle = step(middle, weight, offset)
    if base == 0:
        return up, 0.0, 0.0, 0.0
    middle = step((0.0, 0.0, 0.0), 1 / base, middle)

    # A pointed tip has no top, but the position on it faces straight up.
    tip = _squarely(dot(facing, up)) * _tall(-dot(middle, facing), radius)
    top = _TOP * radius**2 * tip
    summit = (0.0, 0.0, 0.0)  # the top's centre, from the position
    slope = step(summit, top, facing)
    ahead = 0.0  # A top in front of the position's own face belongs to something else.
    for k in range(count):
        normal = vector(normals, numbers[k])
        offset = step(vector(points, numbers[k]), -1.0, centre)
        above_base = step(offset, -1.0, middle)
        level = (1 - _tall(-dot(offset, up), radius)) * _squarely(dot(normal, up))
        weight = weights[k] * level * _tall(dot(above_base, normal), radius)
        top += weight
        ahead += weight * _ramp(dot(offset, facing), 0.0, LETTERING * radius / 2)
        summit = step(summit, weight, offset)
        slope = step(slope, weight, normal)
        # The far side of a hole looks like a base, but its near side overhangs it.
        height = dot(above_base, up) / (LETTERING * radius)
        base -= weights[k] * _facing(-dot(normal, up)) * _ramp(height, 0.0, 1.0)
        # So does the side of a boss, but the position's own face runs on past it.
        base -= 2 * weights[k] * _flush(pad, offset, normal) * _ramp(-height, 0.0, 1.0)
    if top == 0:
        return up, 0.0, 0.0, 0.0

    # The wall of a hole in a floor looks like a top, but the floor runs on past it.
    summit = step((0.0, 0.0, 0.0), 1 / top, summit)
    slope = normalised(slope)
    beyond = 0.0
    for k in range(count):
        offset = step(vector(points, numbers[k]), -1.0, centre)
        higher = _tall(dot(step(offset, -1.0, summit), slope), radius)
        beyond += weights[k] * higher * _flush(pad, offset, vector(normals, numbers[k]))
    sure = _ramp(base, 0.0, _BASE * total) * _ramp(top, 0.0, _TOP * radius**2)
    sure *= (1 - _ramp(beyond, 0.0, _BASE * total)) * (1 - _ramp(ahead / top, 0.6, 0.85))
    sure *= 1 - _facing(-dot(facing, up))  # A face that looks at the base is across a gap from it.
    drop = -dot(middle, up)
    slender = _slender(pad, rule, patch, count, up, drop)
    # Low relief matters only where it is slender and stands free.
    height = drop + dot(summit, up)
    shallow = 1 - _ramp(height / radius, *SHALLOW)
    sure *= 1 - shallow * (1 - slender)
    if sure > 0 and shallow > 0:
        on_top = step(centre, 1.0, summit), facing, pad[2], radius, pad[4]
        sure *= 1 - shallow * _surrounded(on_top, rule, walk, up, height)
    return up, sure, slender, min(drop, dot(summit, up))


@kernel
def _find_bands(pad: Pad, rule: Rule, walk: Walk, patch: Patch, bands: Floats) -> float:
    """How surely the position is on a protrusion, from 0 to 1. This fills the (2, 5) `bands`.

    The normals of the surface below the position give two directions to try, since a pin may
    stand on a floor beside a wall.
    """
    centre, _, _, radius, _ = pad
    points, normals = rule[0], rule[1]
    numbers, weights = patch
    count = _gather(pad, rule, walk, variable(0), bands[:0], patch)[0]
    moments = np.zeros((3, 3))
    mean = (0.0, 0.0, 0.0)
    for k in range(count):
        normal = vector(normals, numbers[k])
        offset = step(vector(points, numbers[k]), -1.0, centre)
        weight = weights[k] * _tall(-dot(offset, normal), radius)
        if weight > 0:
            mean = step(mean, weight, normal)
            for i in range(3):
                for j in range(3):
                    moments[i, j] += weight * normal[i] * normal[j]
    if dot(mean, mean) == 0:
        return 0.0
    sizes, axes = np.linalg.eigh(moments)
    slender = np.zeros(2)
    for k in range(2):
        up = (axes[0, 2 - k], axes[1, 2 - k], axes[2, 2 - k])
        up = step((0.0, 0.0, 0.0), 1.0 if dot(up, mean) > 0 else -1.0, up)
        sure = room = 0.0
        if sizes[2 - k] > 1e-3 * sizes[2]:
            up, sure, slender[k], room = _protrusion(pad, rule, walk, patch, count, up)
        bands[k, 0], bands[k, 1], bands[k, 2] = up
        bands[k, 3], bands[k, 4] = sure, max(STANDS_OUT * radius, _CLEAR * room)
    sure = max(bands[0, 3], bands[1, 3])
    if sure == 0:
        return 0.0
    for k in range(2):  # Assigning to a slice would take Numba two seconds more to compile.
        bands[k, 3] /= sure
    # Two bands leave a speck, which is right only for a slender thing on two distinct bases.
    weaker = 0 if bands[0, 3] * (1 + slender[0]) < bands[1, 3] * (1 + slender[1]) else 1
    alike = _ramp(abs(dot(vector(bands, 0), vector(bands, 1))), 0.2, 0.5)
    bands[weaker, 3] *= slender[weaker] * (1 - alike)
    return sure


@kernel
def spread(
    positions: tuple[Floats, Floats, Indices],
    radius: float,
    steepness: float,
    rule: Rule,
    surroundings: Rule,
    faces: Indices,
    neighbours: Indices,
    border: Mask,
    node_count: int,
) -> tuple[Indices, Floats, Indices, Floats, Floats, Floats]:
    """Each position's nodal shares as sparse rows, the share of its force that a band takes, how
    much of its patch lies in the region, and its peak pressure under a unit force.

    `rule` covers the load's region, and ends on the `border` faces. `surroundings` covers the
    whole surface near those, where a protrusion may have its base.
    """
    centres, facing, seeds = positions
    values, owners = rule[3], rule[4]
    walk = neighbours, border, np.zeros(len(faces), np.int64), np.zeros(len(faces), np.bool_)
    room = max(len(rule[2]), len(surroundings[2]))
    patch = numbers, weights = np.empty(room, np.int64), np.empty(room)
    scratch = np.empty(room, np.int64), np.empty(room)
    bands, sums, kept = np.zeros((2, 5)), np.zeros(6), np.ones(len(centres))
    banded, pressures = np.zeros(len(centres)), np.zeros(len(centres))
    slot = np.zeros(node_count, np.int64)  # 1 + where in `nodes` it was last put
    nodes, shares, ends = [0 for _ in range(0)], [0.0 for _ in range(0)], [0]
    fades = variable(1)
    for i in range(len(centres)):
        pad = vector(centres, i), vector(facing, i), int(seeds[i]), radius, steepness
        count, total, raised, at_border = _gather(pad, rule, walk, fades, bands[:0], patch)
        whole = total
        if at_border:
            _, whole, raised, _ = _gather(pad, surroundings, walk, fades, bands[:0], scratch)
        seen = surroundings if at_border else rule
        sure = _find_bands(pad, seen, walk, scratch, bands) if raised else 0.0
        banded[i], kept[i] = sure, 0.0
        for narrowed in range(2 if sure > 0 else 1):
            share = sure if narrowed else 1 - sure
            if narrowed:
                count, total, _, _ = _gather(pad, rule, walk, fades, bands[:2], patch)
                whole = total
                if at_border:
                    whole = _gather(pad, surroundings, walk, fades, bands[:2], scratch)[1]
            kept[i] += share * total / max(whole, total)
            pressures[i] += share / total
            k = 0
            while k < count and share > 0:  # The points of one face follow each other.
                face = owners[numbers[k]]
                sums[:] = 0.0
                while k < count and owners[numbers[k]] == face:
                    for j in range(6):
                        sums[j] += weights[k] * values[numbers[k], j]
                    k += 1
                for j in range(6):
                    node = faces[face, j]
                    if slot[node] <= ends[-1]:
                        nodes.append(node)
                        shares.append(0.0)
                        slot[node] = len(nodes)
                    shares[slot[node] - 1] += sums[j] * share / total
        ends.append(len(nodes))
    return np.array(nodes), np.array(shares), np.array(ends), banded, kept, pressures
