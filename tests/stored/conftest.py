import shutil
from pathlib import Path

import pytest


@pytest.fixture
def released(tmp_path, monkeypatch):
    """Returns a function that unpacks what a release stored, and enters one of its folders.

    Never make an archive again. To keep it small, decks and a tuning's pictures and tables were
    removed. A batch's reports, pictures and result.vtu were emptied, and their checksums removed.
    """

    def enter(folder, release="0_2_0"):
        shutil.unpack_archive(Path(__file__).with_name(f"release_{release}.zip"), tmp_path)
        monkeypatch.chdir(tmp_path / folder)

    return enter
