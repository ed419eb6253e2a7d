"""What every optimiser promises."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest

from lightweight.errors import InputError, TooLargeError
from lightweight.zeroth_order import METHODS, Optimizer, create, minimize

BOUNDS = np.array([(1e-3, 5e-3), (-200.0, 900.0)])
every_method = pytest.mark.parametrize("method", [m for m in METHODS if m != "auto"])


def bowl(x):
    return float(np.sum(((x - BOUNDS[:, 0]) / np.ptp(BOUNDS, axis=1) - [0.75, 0.3]) ** 2))


def quick(method):
    return {"points": 25} if "elimination" in method else {}


def drive(optimizer, count, f=bowl):
    """Noise and failures depend on the evaluation's number alone, so that runs can be compared."""
    points = []
    for _ in range(count):
        points.append(optimizer.ask())
        rng = np.random.default_rng(optimizer.evaluations)
        failed = rng.random() < 0.1
        optimizer.tell(points[-1], None if failed else f(points[-1]) + 0.003 * rng.normal())
    return np.array(points)


@every_method
def test_it_improves_within_the_bounds_despite_noise_and_failures(method):
    optimizer = create(method, BOUNDS, 200, **quick(method))
    points = drive(optimizer, 200)
    assert np.all((BOUNDS[:, 0] <= points) & (points <= BOUNDS[:, 1]))
    assert optimizer.evaluations == 200 and 10 < optimizer.failures < 35
    assert bowl(optimizer.recommend()) < bowl(BOUNDS.mean(axis=1)) / 3


@every_method
def test_a_restored_copy_continues_exactly(method, tmp_path):
    original, copy = (create(method, BOUNDS, 30, seed=4, **quick(method)) for _ in range(2))
    expected, actual = drive(original, 30), []
    for turn in range(10):
        if turn % 2:
            copy.ask()
        copy.recommend()
        copy.save(tmp_path / "state.json")
        copy = Optimizer.load(tmp_path / "state.json")
        actual.extend(drive(copy, 3))
    np.testing.assert_array_equal(actual, expected)
    np.testing.assert_array_equal(copy.recommend(), original.recommend())
    assert not np.array_equal(drive(create(method, BOUNDS, 30, 5, **quick(method)), 8), actual[:8])


@every_method
def test_a_search_saved_by_release_0_1_0_carries_on(method, tmp_path):
    """The file was written after 25 evaluations of 200, with the next point. Never remake it."""
    stored = json.loads(Path(__file__).with_name("format_1_methods.json").read_text())[method]
    (tmp_path / "old.json").write_text(json.dumps(stored["file"]))
    optimizer = Optimizer.load(tmp_path / "old.json")

    assert all(hasattr(optimizer, field) for field in vars(create(method, BOUNDS)))
    np.testing.assert_allclose([optimizer.recommend(), optimizer.ask()], stored["points"])
    drive(optimizer, 175)
    assert bowl(optimizer.recommend()) < bowl(BOUNDS.mean(axis=1)) / 3


@every_method
def test_the_unit_and_zero_of_the_values_do_not_matter(method):
    def answer(scale, offset):
        found = minimize(lambda x: scale * bowl(x) + offset, BOUNDS, 24, 1, method, **quick(method))
        return bowl(found.x)

    assert answer(2.0**60, 2.0**63) == pytest.approx(answer(2.0**-60, 0), abs=1e-4)


@every_method
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "f",
    [lambda x: None, lambda x: 3, lambda x: sys.float_info.max if x[0] > 0.05 else x[0] ** 2],
    ids=["always fails", "constant", "huge penalty"],
)
@pytest.mark.parametrize("budget", [1, 14])
def test_hopeless_runs_end_quietly_and_can_be_extended(method, f, budget):
    optimizer = create(method, [(-1, 1)], budget, **quick(method))
    for _ in range(2):
        while optimizer.remaining:
            optimizer.tell(optimizer.ask(), f(optimizer.ask()))
        assert abs(optimizer.recommend()[0]) <= 1
        with pytest.raises(InputError, match="spent"):
            optimizer.ask()
        optimizer.extend(5)
    assert optimizer.evaluations == budget + 5


@every_method
def test_a_refused_tell_loses_nothing(method):
    optimizer = create(method, BOUNDS, 10)
    with pytest.raises(InputError, match="ask"):
        optimizer.tell([0, 0], 1)
    point = optimizer.ask()
    with pytest.raises(InputError, match="unchanged"):
        optimizer.tell(point + 1, 1)
    with pytest.raises(InputError, match="one number"):
        optimizer.tell(point, [1, 2])
    optimizer.tell(point.tolist(), np.inf)
    assert (optimizer.evaluations, optimizer.failures) == (1, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"bounds": [0, 1]}, "pair"),
        ({"bounds": [(0, 1), (2,)]}, "pair"),
        ({"bounds": [(0, 1), (3, 3)]}, r"bounds\[1\]"),
        ({"bounds": [(0, np.inf)]}, "finite"),
        ({"budget": 0}, "budget"),
        ({"budget": 2.5}, "budget"),
        ({"seed": -1}, "seed"),
        ({"method": "newton"}, "Choose from auto"),
        ({"start": [9, 9]}, "within the bounds"),
        ({"method": "GD", "steps": 1}, "It takes radius, delta, step"),
        ({"method": "lp_constrained", "p": 1}, "above 1 and at most 2"),
        ({"method": "elimination", "prescreen": 0.1}, "pair"),
        ({"method": "restarting-ellipsoidal", "period": 5, "variation": 0.1}, "Give one"),
        ({"f": lambda x: np.nan, "budget": 5}, "All 5 evaluations failed"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        minimize(**{"f": bowl, "bounds": BOUNDS} | arguments)


@pytest.mark.parametrize(("method", "d"), [("auto", 2001), ("surrogate", 51), ("elimination", 100)])
def test_size_limits(method, d):
    with pytest.raises(TooLargeError):
        create(method, [(0, 1)] * d)
