"""Everything that version 0.2.0 stored opens whole, and its work continues."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest

import lightweight
from lightweight import bandits, results, zeroth_order
from lightweight._common.state import Stateful
from lightweight.cli import main
from lightweight.tuning.history import History
from tests.bandits.test_contract import problem
from tests.solvers.test_exchange import play
from tests.tuning.test_released import MADE
from tests.zeroth_order.test_contract import drive


def read(path):
    return json.loads(Path(path).read_bytes())


def holds(now, then):
    """Whether every stored value is still there, at any depth."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    return now == then


def opened_whole(folder):
    """A stored result, which must save every value again."""
    result = lightweight.load(folder)
    results.save(result, "again")

    assert read(f"{folder}/result.json").items() <= read("again/result.json").items()
    with np.load(f"{folder}/result.npz") as then, np.load("again/result.npz") as now:
        for name in then:
            if then[name].dtype.kind == "U" and then[name].ndim == 0:  # JSON, which may gain keys
                assert holds(json.loads(now[name].item()), json.loads(then[name].item()))
            else:
                np.testing.assert_array_equal(now[name], then[name], strict=True)
    return result


def test_a_result_opens_whole(released):
    released("result")
    result = opened_whole("out")

    structure, model = result.fields.structure, lightweight.read_study("study.toml").model
    assert (structure.material, structure.criterion) == (model.material, model.criterion)
    assert structure.units_mm == 10 and structure.springs.any() and structure.constant.any()
    lightweight.export(result, "worst.inp")
    assert "C3D10" in Path("worst.inp").read_text()


@pytest.mark.parametrize(("factor", "word"), [(50, "open"), (0.9, "fail")])
def test_a_result_never_passes(released, factor, word):
    released("result")
    sound = {"proven": True, "converged": True, "singular": False, "discretisation_error": 0.001}
    stored = read("out/result.json") | sound | {"safety_factor": factor}
    Path("out/result.json").write_text(json.dumps(stored))
    result = lightweight.load("out")

    assert (result.verdict, result.safety_factor) == (word, factor)
    assert not results.verdict_of(result, 0.01).passed
    assert f"Verdict: {word}" in lightweight.report.page(result)


def test_every_state_is_saved_again_as_it_was(released):
    released(".")
    files = [*Path().glob("tuning/*/tuning.json"), Path("exchange/out/exchange.json")]
    files += [file for file in Path("states").iterdir() if file.stem not in ("next", "names")]
    assert len(files) == 26
    for file in files:
        Stateful.load(file).save("again.json")
        assert read("again.json") == read(file), file


@pytest.mark.parametrize("name", bandits.POLICIES)
def test_a_policy_continues_as_it_did(released, name):
    """It was saved after 40 rounds, with one ask outstanding."""
    released("states")
    policy, (fresh, world) = bandits.Policy.load(f"{name}.json"), problem(name)
    assert type(policy) is type(fresh) and policy.rounds == 40
    regrets = bandits.simulate(policy, world, 20, seed=1)
    np.testing.assert_allclose(regrets, read("next.json")[name], atol=1e-9)


@pytest.mark.parametrize("method", [name for name in zeroth_order.METHODS if name != "auto"])
def test_an_optimiser_continues_as_it_did(released, method):
    released("states")
    optimizer = zeroth_order.Optimizer.load(f"{method}.json")
    assert optimizer.evaluations == 25
    # Only the first point is compared, since a search amplifies another machine's rounding.
    np.testing.assert_allclose(drive(optimizer, 3)[0], read("next.json")[method][0], rtol=1e-6)


def test_an_exchange_continues_from_the_middle_of_a_round(released):
    released("exchange")
    standing = lightweight.exchange("beam.toml", "out")

    assert (standing.solved, standing.highest_mpa, len(standing.waiting)) == (12, 13, 5)
    assert standing.waiting[0].name == "case-13-7135.inp"
    result = play("beam.toml", Path("out"))
    assert result.worst.stress_mpa == 13 and 16 < len(result.screening) <= 48
    assert result.study["load"][0]["direction"] == "normal"  # the default when it began


def test_a_batch_repeats_nothing(released):
    released("batch")
    batch = lightweight.batch.run("parts.csv", "study.toml", "out", keep_older=True)

    assert batch.resumed == 3
    for outcome in batch.outcomes.values():
        stored = read(outcome.folder / "outcome.json")
        assert (outcome.version, outcome.figures) == ("0.2.0", stored["figures"])
        assert lightweight.load(outcome.folder).worst.stress_mpa == outcome.figures["stress_mpa"]
        assert outcome.verdict().word == outcome.result.verdict and not outcome.meets(0.01)
        outcome.save(dict.fromkeys(outcome.files, b""))
        assert read(outcome.folder / "outcome.json") == stored | {"format": 2}


@pytest.mark.parametrize(
    ("name", "options", "module"),
    [("solid", "--budget 8", "mass"), ("screening", "--budget 7", "solves")],
)
def test_a_search_keeps_its_trials_and_adds_more(released, monkeypatch, name, options, module):
    released("tuning")
    monkeypatch.setattr(f"lightweight.tuning.{module}.plot_search", lambda *_: None)
    monkeypatch.setattr("lightweight.tuning.mass.write", lambda *_: None)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(
        sys, "argv", f"lightweight tune {MADE[name]} --out {name} {options}".split()
    )
    before = History.load(f"{name}/tuning.json").trials

    with pytest.raises(SystemExit, match="0"):
        main()

    after = History.load(f"{name}/tuning.json").trials
    searched = [trial for trial in before if trial.kind != "proof"]  # a proof is made again
    assert len(after) > len(before) and [t for t in after if t in searched] == searched
