"""One real server for the run, and for each test a database of its own, owned by an ordinary role."""

import pytest
from hypothesis import HealthCheck, Phase, settings

pytest.register_assert_rewrite("tests.database")
from tests import servers  # noqa: E402
from tests.upgrade import release  # noqa: E402

settings.register_profile(
    "seeded",
    phases=[Phase.explicit, Phase.generate],
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def home(monkeypatch):
    """A place for an embedded server that does not exist yet."""
    with servers.new_home() as home:
        monkeypatch.setenv("FMINDEX_HOME", str(home))
        yield home


@pytest.fixture(autouse=True)
def _no_dsn(monkeypatch):
    monkeypatch.delenv("FMINDEX_DSN", raising=False)


@pytest.fixture(scope="session")
def server():
    with servers.as_asked() as host:
        yield host


@pytest.fixture
def db(server):
    with server.database() as database:
        yield database


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """A folder with the files of the last release."""
    return release.unpack(tmp_path_factory.mktemp("release"))
