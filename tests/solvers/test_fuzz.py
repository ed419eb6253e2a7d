"""A damaged result file, sheet or exchange ends in a result or a clear error.

LIGHTWEIGHT_FUZZ sets the number of cases for each.
"""

import math
import os
import random
import re
import shutil
from contextlib import suppress

import numpy as np
import pytest

import lightweight
from lightweight.errors import InputError, SolverError
from lightweight.solvers import read_frd
from lightweight.solvers.sheet import read_sheet
from lightweight.surface import prepare
from tests.solvers.studies import BEAM, RELEASED, study

pytestmark = pytest.mark.filterwarnings("error")
CASES = int(os.environ.get("LIGHTWEIGHT_FUZZ", "300"))
WORDS = [
    *["", " ", ",", ";", "\n", "\r", "\t", "\0", '"', "[", "}", "#", ".", "²", "٣", "\ufeff", "%"],
    *["0", "2", "-1", "-3", "1,5", "1,250", "1e999", "1e-999", "nan", "null", "9" * 5000],
    *["case", "node", "stress_mpa", "case-02", "MPa", "sep=;\n", "DISP", "STRESS"],
]
SHEET = "case,x_mm,node,stress_mpa\ncase-01,1.5,300,1250.5\ncase-02,2.5,,\ncase-03,3.5,,87.25\n"
VALUES = np.arange(54.0).reshape(2, 3, 9) - 20  # steps, nodes, displacement and stress


def frd():
    text = "    1C\n"
    for step, values in enumerate(VALUES, 1):
        for name, rows in (("DISP", values[:, :3]), ("STRESS", values[:, 3:])):
            text += f"    1PSTEP{1:26}{1:12}{step:12}\n  100CL  101{step:12.9f}{3:12}\n"
            text += f" -4  {name:8}    4    1\n -5  D1          1    2    1    0\n"
            for node, row in enumerate(rows, 1):
                text += f" -1{node:10}" + "".join(f"{value:12.5E}" for value in row) + "\n"
            text += " -3\n"
    return text + " 9999\n"


def damaged(text, cases=CASES):
    rng = random.Random(0)
    for _ in range(cases):
        items = re.split(rng.choice([r"([\s,]+)", r"(?<=\n)"]), text)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(items) + 1)
            others = rng.sample(items, len(items) > 0)
            items[at : at + rng.randint(0, 2)] = rng.choice([[], [rng.choice(WORDS)], others])
        data = "".join(items).encode()
        yield data[: rng.randrange(len(data) + 1)] if rng.random() < 0.1 else data


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_result_file_that_is_cut_anywhere_is_refused(newline, tmp_path):
    whole, path = frd().replace("\n", newline).encode(), tmp_path / "a.frd"
    with pytest.raises(InputError, match="Cannot read"):
        read_frd(path)
    path.write_bytes(whole)
    assert (np.array([np.c_[s.displacement, s.stress] for s in read_frd(path)]) == VALUES).all()
    for line in re.finditer(b"\n", whole.rstrip()):
        path.write_bytes(whole[: line.end()])
        with pytest.raises(SolverError, match="cut short"):
            read_frd(path)


def test_damaged_result_files(tmp_path):
    path, read = tmp_path / "a.frd", 0
    for data in damaged(frd()):
        path.write_bytes(data)
        with suppress(SolverError):
            for each in read_frd(path):
                assert each.displacement.shape == (len(each.stress), 3)
            read += 1
    assert 0 < read < CASES


def test_damaged_sheets(tmp_path):
    path, read, structure = tmp_path / "results.csv", 0, prepare(study().model, BEAM).structure
    for data in damaged(SHEET):
        path.write_bytes(data)
        try:
            entries = read_sheet(path, ["case-01", "case-02", "case-03"], structure)
        except InputError as error:
            assert path.name in str(error)
            continue
        for entry in entries.values():
            assert entry.stress is None or 0 < entry.stress < math.inf
            assert entry.node is None or 0 <= entry.node < len(BEAM.nodes)
        read += 1
    assert 0 < read < CASES


def test_a_damaged_exchange_is_left_as_it_is_or_gives_the_same_answer(tmp_path):
    folder = shutil.copytree(RELEASED, tmp_path / "copy") / "beam-exchange"
    beam, path = lightweight.read_study(RELEASED / "beam.toml"), folder / "exchange.json"
    for data in damaged(path.read_text(), CASES // 3):
        path.write_bytes(data)
        try:
            standing = lightweight.exchange(beam, folder)
        except InputError as error:
            assert path.name in str(error) and path.read_bytes() == data
        else:
            assert (standing.solved, standing.highest_mpa) == (12, 25)
