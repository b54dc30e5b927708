import functools

import pytest

from lmgc_hf.data.builder import load_corpus


@pytest.fixture
def load(tmp_path_factory):
    return functools.partial(load_corpus, cache_dir=tmp_path_factory.getbasetemp() / "arrow")
