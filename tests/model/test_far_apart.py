"""The best points that are far apart, against a plain double loop."""

import numpy as np
import pytest

from lightweight._common.arrays import far_apart
from tests.screening.fakes import grid


@pytest.mark.parametrize("seed", range(20))
def test_the_picks_are_those_of_a_double_loop(seed):
    rng = np.random.default_rng(seed)
    points = rng.integers(0, 5, (60, 3)).astype(float)  # Many gaps equal the reach exactly.
    order, reach = rng.permutation(60)[:50], seed % 3
    expected = []
    for i in order:
        near = any(((points[i] - points[j]) ** 2).sum() <= reach**2 for j in expected)
        if not near:
            expected.append(i)

    assert list(far_apart(points, order, reach)) == expected


def test_distinct_positions_skip_nan_and_allow_the_exact_gap():
    values = np.array([5, 5, 4, 1, np.nan, 0, -1])
    assert grid(1, 7).distinct(values, 2, 9).tolist() == [0, 2, 5]
    assert grid(1, 7).distinct(values, 2, 2).tolist() == [0, 2]
    assert grid(1, 7).distinct(values * np.nan, 2, 2).tolist() == []
