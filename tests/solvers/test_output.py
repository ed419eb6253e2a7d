"""Every command guards its folder and its budget in the same way, before any work."""

import pytest
from typer.testing import CliRunner

import lightweight
from lightweight.cli import app
from lightweight.errors import InputError
from tests.solvers.studies import study


def demo(_, folder):
    CliRunner().invoke(app, ["demo", "--out", str(folder)], catch_exceptions=False)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (lightweight.run, "result-extensions.csv"),
        (lightweight.compare, "compare.csv"),
        (lightweight.check, "check.png"),
        (lightweight.exchange, "report.html"),
        (demo, "study.toml"),
    ],
)
def test_a_folder_that_cannot_take_the_files(command, name, tmp_path):
    (tmp_path / name).mkdir()
    with pytest.raises(InputError, match="is a folder"):
        command(study(), tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == [name]

    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="is a file"):
        command(study(), tmp_path / "file" / "inside")


@pytest.mark.parametrize("command", [lightweight.run, lightweight.exchange])
def test_a_budget_of_no_solves(command, tmp_path):
    with pytest.raises(InputError, match="allows no solve"):
        command(study(), tmp_path, budget=0, progress=lambda name, _: pytest.fail(name))
