import pytest

from tests.corpora import write_rstdt


@pytest.fixture(scope="session")
def rstdt(tmp_path_factory):
    return write_rstdt(tmp_path_factory.mktemp("rstdt"))
