import re

import pytest

from tests.training.test_signal_training import folder, gum  # noqa: F401


@pytest.mark.slow
@pytest.mark.program("benchmarks/signals.py")
def test_the_signals_benchmark_finds_the_invented_markers(run, folder, gum):  # noqa: F811
    printed = run("--data_dir", gum, "--model", folder)
    assert len(re.findall(r"signals take -?[\d.]+% more time", printed)) == 2
    assert float(re.search(r"markers ([\d.]+)", printed)[1]) > 50
