import pytest

from tests import servers


@pytest.fixture(scope="session")
def own_server():
    """One that tests may crash, copy or put a pooler before, wherever the others run."""
    with servers.embedded() as host:
        yield host


@pytest.fixture
def own_db(own_server):
    with own_server.database() as database:
        yield database
