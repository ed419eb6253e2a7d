"""What every policy promises."""

import json
from pathlib import Path

import numpy as np
import pytest

from lightweight import bandits
from lightweight.errors import InputError

REVENUES = np.arange(1, 9) / 8
NESTS = list("abababab")

pytestmark = pytest.mark.parametrize("name", bandits.POLICIES)


def problem(name, horizon=400, seed=0):
    if name == "mle-ucb":
        world = bandits.ContextualMarket(6, 3, capacity=2)
        facts = {"features": 3, "capacity": 2}
    elif issubclass(bandits.POLICIES[name], bandits.ArmPolicy):
        world = bandits.RewardArms(lambda x: [0.5 + 0.4 * x[0], 0.5 - 0.4 * x[0], 0.2], 2)
        facts = {"arms": 3, "features": 2}
    else:
        world = bandits.LogitMarket(REVENUES, np.ones(8))
        facts = {"revenues": REVENUES, "nests": NESTS}
    return bandits.create(name, horizon=horizon, seed=seed, **facts), world


def ask_many(policy, world, count, rng):
    """The arguments of `count` tells, none of them made yet."""
    answers = []
    for _ in range(count):
        context = world.context(rng)
        action = policy.ask(context)
        answers.append((action, world.play(action, context, rng)[0], context))
    return answers


def saved(policy, folder):
    policy.save(folder / "policy.json")
    return (folder / "policy.json").read_text()


def test_a_seed_fixes_the_run(name):
    first, second, other = (bandits.simulate(*problem(name, seed=s), 60) for s in (1, 1, 2))
    np.testing.assert_array_equal(first, second)
    if name in ("sern", "mnl-thompson", "lin-ucb"):
        assert not np.array_equal(first, other)


@pytest.mark.parametrize("rounds", [1, 75])
def test_a_restored_policy_continues_exactly_with_asks_outstanding(name, rounds, tmp_path):
    policy, world = problem(name)
    bandits.simulate(policy, world, rounds)
    outstanding = ask_many(policy, world, 3, np.random.default_rng(0))
    policy.save(tmp_path / "state.json")
    restored = bandits.Policy.load(tmp_path / "state.json")

    regrets = []
    for copy in (policy, restored):
        for answer in outstanding:
            copy.tell(*answer)
        regrets.append(bandits.simulate(copy, world, 60, seed=1))

    np.testing.assert_array_equal(*regrets)
    assert saved(restored, tmp_path) == saved(policy, tmp_path)


def test_a_policy_saved_by_release_0_1_0_carries_on_as_it_did_there(name, tmp_path):
    """The file was written after 40 rounds, with the regrets of the next 40. Never remake it."""
    stored = json.loads(Path(__file__).with_name("format_1.json").read_text())[name]
    (tmp_path / "old.json").write_text(json.dumps(stored["file"]))
    policy, (fresh, world) = bandits.Policy.load(tmp_path / "old.json"), problem(name)

    assert type(policy) is type(fresh) and policy.rounds == 40
    assert all(hasattr(policy, field) for field in vars(fresh))
    regrets = bandits.simulate(policy, world, 40, seed=1)
    np.testing.assert_allclose(regrets, stored["regrets"], atol=1e-6)  # stored to six decimals


def test_it_learns_from_shuffled_late_lost_and_failed_evaluations(name):
    horizon = 8000 if "trisection" in name else 800
    policy, world = problem(name, horizon)
    rng = np.random.default_rng(0)
    for _ in range(horizon // 8):
        answers = ask_many(policy, world, 8, rng)
        failed, *rest = (answers[i] for i in rng.permutation(8)[1:])  # one is lost
        policy.tell(failed[0], None, failed[2])
        for answer in rest:
            policy.tell(*answer)

    contexts = [world.context(rng) for _ in range(100)]
    regret = np.mean([world.play(policy.ask(c), c, rng)[1] for c in contexts])

    assert policy.failures == horizon // 8
    assert regret < 0.5 * blind_regret(name, world, contexts, rng)


def blind_regret(name, world, contexts, rng):
    """Of a random arm, a random pair of items, or every item."""

    def blind():
        if isinstance(world, bandits.RewardArms):
            return rng.integers(3)
        return rng.choice(6, 2, replace=False) if name == "mle-ucb" else np.arange(8)

    return np.mean([world.play(blind(), context, rng)[1] for context in contexts])


@pytest.mark.parametrize("failure", [None, float("nan"), np.float32("nan")])
def test_it_survives_nothing_but_failures(name, failure):
    policy, world = problem(name)
    rng = np.random.default_rng(0)
    for _ in range(10):
        [(action, _, context)] = ask_many(policy, world, 1, rng)
        policy.tell(action, failure, context)
    assert policy.failures == 10
    assert np.isfinite(bandits.simulate(policy, world, 10)).all()


def test_a_refused_tell_changes_nothing(name, tmp_path):
    policy, world = problem(name)
    [(action, outcome, context)] = ask_many(policy, world, 1, np.random.default_rng(0))
    before = saved(policy, tmp_path)
    bad = [(action, wrong, context) for wrong in (99, -2, "best", np.inf, [0, 1])]
    bad += [(wrong, outcome, context) for wrong in (99, -1, [99], [0, 0], [0.5], [[0], []], None)]
    if context is not None:
        bad += [(action, outcome, wrong) for wrong in (None, [0.0], [np.nan, 0], "thin")]

    for answer in bad:
        with pytest.raises(InputError):
            policy.tell(*answer)

    assert saved(policy, tmp_path) == before


def test_plain_lists_serve_as_actions_and_the_callers_arrays_are_not_shared(name):
    (policy, world), (twin, _) = problem(name), problem(name)
    rng = np.random.default_rng(0)
    for _ in range(30):
        [(action, outcome, context)] = ask_many(policy, world, 1, rng)
        np.testing.assert_array_equal(twin.ask(context), action)
        twin.tell(np.array(action).tolist(), outcome, context)
        policy.tell(action, outcome, context)
        for array in (action, context):
            if isinstance(array, np.ndarray):
                array[:] = 0


def test_it_runs_past_its_horizon(name):
    policy, world = problem(name, horizon=1)
    assert bandits.simulate(policy, world, 50, delay=2).min() >= -1e-12
    assert policy.rounds == 50
