import pytest

from tests.upgrade import release


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    return release.unpack(tmp_path_factory.mktemp("release"))
