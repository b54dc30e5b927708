import tarfile
from pathlib import Path

import pytest

# Each was made by record.py. Format 1 is commit 339cafcf5edfa7b2a152162dea6df682e874a448.
ARCHIVES = sorted(Path(__file__).parent.glob("format_*.tar.xz"))


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name.partition(".")[0])
def release(request, tmp_path, monkeypatch):
    """The files of a release, unpacked into the current folder."""
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return tmp_path
