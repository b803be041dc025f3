import pytest
from sqlalchemy import text

import fmindex


def database_of(engine):
    with engine.connect() as connection:
        name = connection.scalar(text("SELECT current_database()"))
    engine.dispose()
    return name


@pytest.mark.parametrize("scheme", ["postgres", "postgresql", "postgresql+psycopg", "postgresql+asyncpg"])
def test_any_usual_url_connects(db, scheme):
    assert (
        database_of(fmindex.connect(f"{scheme}://owner@/{db.name}?host={db.server.data}&port=5432"))
        == db.name
    )


def test_the_environment_names_the_server_where_the_caller_does_not(db, monkeypatch):
    monkeypatch.setenv("FMINDEX_DSN", db.dsn())
    assert database_of(fmindex.connect()) == db.name


@pytest.mark.parametrize(
    ("dsn", "message"),
    [
        ("postgresql://me:secret@/db?host={folder}", "Could not reach PostgreSQL .*check the DSN"),
        ("mysql://me:secret@somewhere", "cannot be read: write it like"),
        ("", "cannot be read"),
    ],
)
def test_a_bad_dsn_gets_one_line_without_its_password(tmp_path, dsn, message):
    with pytest.raises(fmindex.Error, match=message) as raised:
        fmindex.connect(dsn.format(folder=tmp_path))
    assert "secret" not in str(raised.value)
    assert "\n" not in str(raised.value)
