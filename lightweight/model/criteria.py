"""Failure criteria, for floats and SIMD lanes alike.

A tensor is (xx, yy, zz, xy, yz, zx). Every criterion f is convex, never negative, and has
f(t·s) = t·f(s) for t ≥ 0. The proofs over load directions rest on exactly that. The length of
a displacement, padded with three zeros, is one more such function.
"""

import numpy as np

from lightweight._common.arrays import Floats
from lightweight._common.lanes import Number, inlined, kernel, larger, root, smaller
from lightweight.model.material import Criterion

Tensor = tuple[Number, Number, Number, Number, Number, Number]
Rule = tuple[int, float, float, float]  # a criterion as kernels take it: its kind and parameters

_VON_MISES, _MOHR_COULOMB, _LAYER, _LENGTH = range(4)
# Each of these is the larger of von Mises and a stress on the layers.
_LAYER_OR_MISES, _PRINTED, _PRINTED_ANY_WAY = range(4, 7)
LENGTH: Rule = (_LENGTH, 0.0, 0.0, 0.0)

# cos(acos(r) / 3) as a polynomial in t = √((1 + r) / 2), in which it is smooth. Error < 1e-12.
_TRISECT = tuple(
    np.polynomial.Chebyshev.interpolate(lambda t: np.cos(np.arccos(t) * 2 / 3), 13, domain=[0, 1])
    .convert(kind=np.polynomial.Polynomial)
    .coef[::-1]
)


def rule(criterion: Criterion) -> Rule:
    x, y, z = map(float, criterion.layer_normal)
    return {
        "von_mises": (_VON_MISES, 0.0, 0.0, 0.0),
        "max_principal": (_MOHR_COULOMB, 0.0, 0.0, 0.0),  # no limit in compression
        "mohr_coulomb": (_MOHR_COULOMB, float(criterion.strength_ratio), 0.0, 0.0),
        "layer_tension": (_LAYER, x, y, z),
        "layers": (_PRINTED, 0.0, 0.0, 0.0),
        "weakest_layers": (_PRINTED_ANY_WAY, float(criterion.strength_ratio) ** 2, 0.0, 0.0),
    }[criterion.name]


def verdict_rule(criterion: Criterion) -> Rule:
    """The rule that is held to the strength. One that sees only tension is joined by von Mises."""
    if criterion.name == "max_principal":
        return _PRINTED_ANY_WAY, 0.0, 0.0, 0.0  # layers that face any way, and never fail in shear
    kind, x, y, z = rule(criterion)
    return _LAYER_OR_MISES if kind == _LAYER else kind, x, y, z


def size_of_error(criterion: Criterion) -> Rule:
    """A norm of an error in the stress that bounds what it adds to the criterion, in any sign."""
    norms = {"von_mises": rule(criterion), "mohr_coulomb": LENGTH}
    return norms.get(criterion.name, (_LENGTH, 0.5**0.5, 0.0, 0.0))


@inlined
def is_norm(rule: Rule) -> bool:
    """Whether f(s)² is exactly inner(s, s)."""
    return rule[0] == _VON_MISES or rule[0] == _LENGTH


@inlined
def is_quadratic(rule: Rule) -> bool:
    """Whether `gain` is the exact maximum over all directions, and no mere bound."""
    return rule[0] != _MOHR_COULOMB and rule[0] < _LAYER_OR_MISES


def equivalent_stress(criterion: Criterion, tensors: Floats) -> Floats:
    """(..., 6) tensors -> (...) values of the criterion."""
    return evaluate(rule(criterion), tensors)


def evaluate(rule: Rule, tensors: Floats) -> Floats:
    rows = np.array(tensors, dtype=float, order="C").reshape(-1, 6)
    values = np.empty(len(rows))
    _evaluate(rule, rows, values)
    return values.reshape(tensors.shape[:-1])


@kernel
def _evaluate(rule: Rule, rows: Floats, values: Floats) -> None:
    for i in range(len(rows)):
        values[i] = equivalent(rule, row(rows, i))


@inlined
def row(rows: Floats, i: int) -> Tensor:
    return rows[i, 0], rows[i, 1], rows[i, 2], rows[i, 3], rows[i, 4], rows[i, 5]


@inlined
def plus(a: Tensor, t: Number, b: Tensor) -> Tensor:
    """a + t·b"""
    xx, yy, zz = a[0] + t * b[0], a[1] + t * b[1], a[2] + t * b[2]
    return xx, yy, zz, a[3] + t * b[3], a[4] + t * b[4], a[5] + t * b[5]


@inlined
def equivalent(rule: Rule, s: Tensor) -> Number:
    if is_norm(rule):
        return root(inner(rule, s, s))
    if rule[0] == _LAYER or rule[0] == _LAYER_OR_MISES:
        value = larger(_across_layers(rule, s), 0.0)
    elif rule[0] == _PRINTED:  # `Criterion.weighting` has put the tension in the trace.
        tension = larger(s[0] + s[1] + s[2], 0.0)
        value = root(0.5 * tension * tension + 3.0 * (s[4] * s[4] + s[5] * s[5]))
    else:
        high, low = _extremes(s)
        if rule[0] == _MOHR_COULOMB:
            return larger(high, 0.0) - rule[1] * smaller(low, 0.0)
        value = _on_worst_plane(rule[1], 0.5 * (high + low), 0.5 * (high - low))
    return value if rule[0] == _LAYER else larger(value, root(_mises(s, s)))


@inlined
def _on_worst_plane(weight: float, centre: Number, radius: Number) -> Number:
    """The largest √(tension² + weight·shear²) on Mohr's circle."""
    offset = smaller(radius, larger(centre, 0.0) * (1 / max(weight - 1.0, 1e-9)))
    tension = larger(centre + offset, 0.0)
    shear = larger(radius * radius - offset * offset, 0.0)
    return larger(root(tension * tension + weight * shear), centre + radius)


@inlined
def gain(rule: Rule, a: Tensor, b: Tensor, c: Tensor) -> Number:
    """An upper bound on f(x·a + y·b + z·c) over all unit vectors (x, y, z)."""
    aa, bb, cc = inner(rule, a, a), inner(rule, b, b), inner(rule, c, c)
    trace = aa + bb + cc
    per = 1.0 / larger(trace, 1e-30)  # unscaled, the squares of these squares would underflow
    ab, bc, ca = inner(rule, a, b) * per, inner(rule, b, c) * per, inner(rule, c, a) * per
    return root(trace * _extremes((aa * per, bb * per, cc * per, ab, bc, ca))[0])


@inlined
def inner(rule: Rule, a: Tensor, b: Tensor) -> Number:
    """An inner product with f(s)² ≤ inner(s, s)."""
    if rule[0] == _VON_MISES:
        return _mises(a, b)
    if rule[0] == _LAYER:
        return _across_layers(rule, a) * _across_layers(rule, b)
    scale = 1.0 + rule[1] * rule[1] if rule[0] < _LAYER_OR_MISES else 1.5
    shear = a[3] * b[3] + a[4] * b[4] + a[5] * b[5]
    return scale * (a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + 2.0 * shear)


@inlined
def _mises(a: Tensor, b: Tensor) -> Number:
    """The inner product whose norm is the von Mises stress."""
    shear = a[3] * b[3] + a[4] * b[4] + a[5] * b[5]
    xy, yz = (a[0] - a[1]) * (b[0] - b[1]), (a[1] - a[2]) * (b[1] - b[2])
    return 0.5 * (xy + yz + (a[2] - a[0]) * (b[2] - b[0])) + 3.0 * shear


@inlined
def _across_layers(rule: Rule, s: Tensor) -> Number:
    _, x, y, z = rule
    shear = x * y * s[3] + y * z * s[4] + z * x * s[5]
    return x * x * s[0] + y * y * s[1] + z * z * s[2] + 2.0 * shear


@inlined
def _extremes(s: Tensor) -> tuple[Number, Number]:
    """The largest and smallest eigenvalue, by the trigonometric solution of the cubic."""
    mean = (s[0] + s[1] + s[2]) * (1 / 3)
    x, y, z = s[0] - mean, s[1] - mean, s[2] - mean
    size = root((x * x + y * y + z * z + 2.0 * (s[3] * s[3] + s[4] * s[4] + s[5] * s[5])) * (1 / 6))
    per = 1.0 / larger(size, 1e-30)
    x, y, z, xy, yz, zx = x * per, y * per, z * per, s[3] * per, s[4] * per, s[5] * per
    quarter = 0.25 * (x * (y * z - yz * yz) + xy * (2.0 * yz * zx - z * xy) - y * zx * zx)
    quarter = larger(smaller(quarter, 0.5), -0.5)  # rounding may leave its range
    up, down = root(0.5 + quarter), root(0.5 - quarter)
    high, low = up * _TRISECT[0], down * _TRISECT[0]
    for i in range(1, len(_TRISECT) - 1):
        high, low = (high + _TRISECT[i]) * up, (low + _TRISECT[i]) * down
    return mean + 2.0 * size * (high + _TRISECT[-1]), mean - 2.0 * size * (low + _TRISECT[-1])
