import stat
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

import fmindex
from fmindex.embedded import account, fetch, installed
from fmindex.embedded.server import Server


def ask(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("CREATE EXTENSION IF NOT EXISTS cube")
        return connection.execute(statement).fetchone()[0]


@pytest.fixture
def only_on_path(monkeypatch):
    """Hides the machine's own PostgreSQL. Call it with the folders that should be found."""
    monkeypatch.setattr(installed, "USUAL_PLACES", ())
    return lambda *folders: monkeypatch.setattr(installed, "get_exec_path", lambda: list(map(str, folders)))


def test_with_none_installed_it_is_fetched_once_however_many_ask(home, only_on_path):
    only_on_path()
    with ThreadPoolExecutor(2) as pool:
        (url,) = set(pool.map(lambda _: Server().start(), range(2)))
    assert ask(url, "SELECT setting FROM pg_config WHERE name = 'BINDIR'") == str(home / "postgresql-18/bin")
    assert fetch.is_fetched(home / "postgresql-18")


def test_an_installed_one_is_used_privately_and_its_data_outlives_a_stop(
    home, server, only_on_path, monkeypatch
):
    only_on_path(server.programs())
    monkeypatch.setenv("PGPORT", "1")
    fmindex.connect().dispose()
    url = Server().url
    assert ask(url, "SELECT setting FROM pg_config WHERE name = 'BINDIR'") == str(server.programs())
    assert not list(home.glob("postgresql-*"))
    assert ask(url, "SHOW listen_addresses") == ""
    folder = Server().data.stat()
    assert stat.S_IMODE(folder.st_mode) == 0o700
    assert folder.st_uid != 0

    with psycopg.connect(url) as connection:
        connection.execute("CREATE TABLE kept AS SELECT 7")
    assert (Server().stop(), Server().is_running(), Server().stop()) == (True, False, False)
    assert ask(Server().start(), "TABLE kept") == 7


def test_one_of_another_version_or_without_the_extensions_is_passed_over(server, only_on_path):
    only_on_path(server.programs())
    assert installed.find(server.version, ("cube",)) == server.programs()
    assert installed.find(server.version + 1, ("cube",)) is None
    assert installed.find(None, ("cube", "no_such_extension")) is None


def test_a_failed_fetch_says_what_to_do_and_is_not_marked_done(home):
    with pytest.raises(fmindex.ServerError, match=r"Could not fetch postgresql 999.*--dsn"):
        Server(version=999).start()
    assert not fetch.is_fetched(home / "postgresql-999")


def test_a_home_that_cannot_serve_says_what_to_do(home):
    with pytest.raises(fmindex.ServerError, match="FMINDEX_HOME to a shorter"):
        Server(home / ("x" * 100)).start()
    (home / "file").touch()
    with pytest.raises(fmindex.ServerError, match="FMINDEX_HOME to another"):
        Server(home / "file").start()
    if account.is_root():
        (home / "closed").mkdir(0o700)
        with pytest.raises(fmindex.ServerError, match="nobody, who cannot reach"):
            Server(home / "closed" / "inside").start()
