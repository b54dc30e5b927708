import errno
import signal
import subprocess
import sys

import pytest

from lmgc_hf.files import open_atomically, write_atomically


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / "new" / "a.txt"
    write_atomically(path, "old")
    with pytest.raises(RuntimeError), open_atomically(path) as file:
        file.write(b"half")
        raise RuntimeError
    assert [(each.name, each.read_text()) for each in path.parent.iterdir()] == [("a.txt", "old")]


def test_rewriting_keeps_links_and_permissions(tmp_path):
    (tmp_path / "private").touch(0o600)
    (tmp_path / "link").symlink_to("private")
    write_atomically(tmp_path / "link", "new")
    assert (tmp_path / "private").read_text() == "new"
    assert (tmp_path / "private").stat().st_mode & 0o777 == 0o600


def test_a_full_disk_names_the_file(tmp_path):
    with pytest.raises(OSError) as caught, open_atomically(tmp_path / "a.txt"):
        raise OSError(errno.ENOSPC, "No space left on device")
    assert (caught.value.errno, caught.value.filename) == (errno.ENOSPC, str(tmp_path / "a.txt"))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_termination_leaves_no_draft(tmp_path, name):
    code = f"""
import signal, sys
from lmgc_hf.files import open_atomically
signal.signal(signal.{name}, signal.SIG_DFL)
with open_atomically(sys.argv[1] + "/a"), open_atomically(sys.argv[1] + "/b"):
    signal.raise_signal(signal.{name})
"""
    assert subprocess.run([sys.executable, "-c", code, tmp_path]).returncode == -signal.Signals[name]
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("handler", [signal.SIG_DFL, signal.SIG_IGN, print])
def test_the_programs_signal_handler_is_kept(tmp_path, handler):
    before = signal.signal(signal.SIGTERM, handler)
    write_atomically(tmp_path / "a.txt", "text")
    assert signal.signal(signal.SIGTERM, before) == handler
