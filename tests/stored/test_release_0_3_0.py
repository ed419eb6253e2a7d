"""The results and batches that version 0.3.0 stored, at format 2, open whole."""

import pytest

import lightweight
from tests.stored.test_release_0_2_0 import opened_whole, read


@pytest.mark.parametrize("kind", ["converged", "assembly", "resting", "cases"])
def test_a_batch_repeats_nothing_and_its_result_keeps_its_verdict(released, kind):
    released(kind, "0_3_0")
    batch = lightweight.batch.run("part.vtu", "study.toml", "out", keep_older=True)

    (outcome,) = batch.outcomes.values()
    assert batch.resumed == 1 and outcome.version == "0.3.0"
    result, stored = opened_whole(outcome.folder), read(outcome.folder / "result.json")
    assert outcome.verdict().word == stored["verdict"]
    assert outcome.verdict().passed == (kind == "converged")
    assert f"Verdict: {stored['verdict']}" in lightweight.report.page(result)
