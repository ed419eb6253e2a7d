"""The sweep's kernel, which reduces a block of displacements to maxima without storing stress."""

import numpy as np

from lightweight._common.arrays import Floats, Indices, Mask
from lightweight._common.lanes import (
    VECTOR_BYTES,
    Number,
    Span,
    exceeds,
    inlined,
    kernel,
    larger,
    load,
    root,
    smaller,
    store,
    top,
    zeros,
)
from lightweight.fem.stress_map import Rows, stress_at
from lightweight.model.criteria import (
    Rule,
    Tensor,
    equivalent,
    gain,
    inner,
    is_norm,
    is_quadratic,
    plus,
    row,
)

# How many cases each position has; the (points, 3, positions) combinations of them that outline
# its directions; and whether those are all directions.
Outline = tuple[int, Floats, bool]

_FEW_POINTS = 10  # Trying this many directions costs no more than bounding them.


@kernel
def reduce_block(
    span: Span,
    field: tuple[Rows, Rule, Floats, Mask],
    u: Floats,
    outline: Outline,
    positions: Indices,
    out: tuple[Floats, Floats, Indices],
) -> None:
    """Find the maxima of the measures that share one map and one rule.

    `field` is the map, the rule, the (rows, 6) stress under any constant loads, and the
    (rows, measures) counted rows. `out` is the (measures, positions) peak over the rows, then the
    running (rows,) peak over the positions and the position that gave it. With one case for each
    position these are its values, and with more they are upper bounds over its directions.
    """
    rows, rule, constant, counted = field
    peak, envelope, owner = out
    cases, width, steady = outline[0], len(positions), len(constant) > 0
    tight = bool(counted.any())
    lanes = len(span) * VECTOR_BYTES // u.itemsize
    buffer, zero = np.empty(lanes, u.dtype), zeros(span, u)
    none = (zero, zero, zero, zero, zero, zero)
    for r in range(len(envelope)):
        base = plus(none, zero + 1.0, row(constant, r)) if steady else none
        for column in range(0, width, lanes):
            a = stress_at(span, rows, u, r, column)
            if cases == 1:
                value = equivalent(rule, plus(base, 1.0, a))
            else:
                b = stress_at(span, rows, u, r, column + width)
                c = stress_at(span, rows, u, r, column + 2 * width) if cases == 3 else none
                floor = zero + envelope[r]
                for m in range(len(peak)):
                    if counted[r, m]:
                        floor = smaller(floor, load(span, peak, m * width + column))
                value = _bound(span, rule, base, steady, (a, b, c), outline, column, floor, tight)
            for m in range(len(peak)):
                if counted[r, m]:
                    at = m * width + column
                    store(peak, at, _raised(load(span, peak, at), value))
            if exceeds(value, envelope[r]):
                envelope[r], lane = top(value), 0
                store(buffer, 0, value)
                while buffer[lane] != envelope[r]:
                    lane += 1
                owner[r] = positions[column + lane]


@inlined
def _raised(peak: Number, value: Number) -> Number:
    """The larger of the two. A NaN or an infinity makes it NaN for good, and so gets noticed."""
    return larger(value, peak) + 0.0 * value


@inlined
def _bound(
    span: Span,
    rule: Rule,
    base: Tensor,
    steady: bool,
    cases: tuple[Tensor, Tensor, Tensor],
    outline: Outline,
    column: int,
    floor: Number,
    tight: bool,
) -> Number:
    """An upper bound over an outline. It may be loose where it is below `floor`, or not `tight`."""
    (a, b, c), (freedom, points, every_way) = cases, outline
    count = len(points)
    if freedom == 2 and is_norm(rule):
        return _norm_on_arc(span, rule, base, steady, (a, b), points, column)
    value = equivalent(rule, base) if steady else base[0]
    ceiling = value + np.inf
    if count > _FEW_POINTS:
        ceiling = value + root(inner(rule, a, a) + inner(rule, b, b) + inner(rule, c, c))
        if not exceeds(ceiling, floor):  # Most points are dismissed by this cheapest bound.
            return ceiling
        ceiling = value + gain(rule, a, b, c)
        exact = every_way and not steady and is_quadratic(rule)
        if exact or not tight or not exceeds(ceiling, floor):
            return ceiling
    for k in range(count):
        x, y, z = _point(span, points, k, column)
        value = larger(value, equivalent(rule, plus(plus(plus(base, x, a), y, b), z, c)))
    return smaller(value, ceiling)


@inlined
def _norm_on_arc(
    span: Span,
    rule: Rule,
    base: Tensor,
    steady: bool,
    cases: tuple[Tensor, Tensor],
    points: Floats,
    column: int,
) -> Number:
    """The same for a norm and two cases. Its square is a quadratic in their shares x and y."""
    a, b = cases
    xx, xy, yy = inner(rule, a, a), 2.0 * inner(rule, a, b), inner(rule, b, b)
    most = alone = x1 = y1 = zeros(span, points)
    if steady:
        alone = inner(rule, base, base)
        x1, y1 = 2.0 * inner(rule, base, a), 2.0 * inner(rule, base, b)
    for k in range(len(points)):
        x, y, _ = _point(span, points, k, column)
        most = larger(x * (x * xx + y * xy + x1) + y * (y * yy + y1), most)
    return root(alone + most + 0.0 * (xx + yy))  # The last term lets no NaN or infinity pass.


@inlined
def _point(span: Span, points: Floats, k: int, column: int) -> tuple[Number, Number, Number]:
    width = points.shape[2]
    at = 3 * k * width + column
    return (
        load(span, points, at),
        load(span, points, at + width),
        load(span, points, at + 2 * width),
    )
