import tarfile
from pathlib import Path

import pytest

# Each was made by record.py. Format 1 is commit 339cafcf5edfa7b2a152162dea6df682e874a448,
# and format 2 is b969b09cd6b79a3bc055c9fccd52e15e27c3b1d0.
ARCHIVES = sorted(Path(__file__).parent.glob("format_*.tar.xz"))


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name.partition(".")[0])
def release(request, tmp_path, monkeypatch):
    """The files of a release, unpacked into the current folder."""
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return tmp_path
