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
    assert database_of(fmindex.connect(db.url().replace("postgresql+psycopg", scheme))) == db.name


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


@pytest.mark.parametrize("password", ["my@secret", "secret/1", "secret?1"])
def test_a_password_that_would_be_taken_for_a_host_is_refused(password):
    with pytest.raises(fmindex.InputError, match="write those as %40"):
        fmindex.connect(f"postgresql://me:{password}@%2Fnowhere/db")


@pytest.mark.parametrize("name", ["postgresql://me:secret@host/db", "host=x password='a secret' user=me"])
def test_a_dsn_in_place_of_a_name_is_shown_without_its_password(db, name):
    with pytest.raises(fmindex.NoSuchIndexError, match=r"\*\*\*") as raised:
        fmindex.Index.open(db.engine, name)
    assert "secret" not in str(raised.value)


def test_arguments_for_the_driver_join_those_of_the_dsn(db):
    engine = fmindex.connect(db.dsn(), connect_args={"application_name": "shop"})
    with engine.connect() as connection:
        assert connection.exec_driver_sql("SHOW application_name").scalar() == "shop"
    engine.dispose()
