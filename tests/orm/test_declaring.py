"""An index on a model comes and goes with the model's table."""

import pytest
import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.orm import (
    DeclarativeBase,
    Mapped,
    MappedAsDataclass,
    Session,
    declarative_base,
    mapped_column,
)

import fmindex


@pytest.fixture
def base():
    class Base(DeclarativeBase):
        pass

    return Base


def photo_on(base, **more):
    columns = {
        "id": mapped_column(sa.Integer, primary_key=True),
        "pixels": mapped_column("px", ARRAY(sa.REAL)),
    }
    return type("Photo", (base,), {"__tablename__": "photo", **columns, **more})


def indexes(db):
    return db.sql("SELECT name, table_schema, table_name, column_name FROM fmindex.status ORDER BY name")


@pytest.mark.parametrize("column", ["pixels", "px"])
def test_create_all_and_drop_all_just_work_and_may_be_repeated(db, base, column):
    photo = photo_on(base, by_look=fmindex.SimilarityIndex(column, metric="l2"))
    for _ in range(2):
        base.metadata.create_all(db.engine)
        assert indexes(db) == [("photo_by_look", "public", "photo", "px")]
    assert photo.by_look.index.reindex(db.engine).refitted_because == "there was no fit"
    for _ in range(2):
        base.metadata.drop_all(db.engine)
        assert indexes(db) == []


def test_create_all_gives_an_old_table_its_new_index_and_a_new_table_its_old_one(db, base):
    db.sql("CREATE TABLE photo (id int PRIMARY KEY, px real[]); INSERT INTO photo VALUES (1, '{1}')")
    photo = photo_on(base, by_look=fmindex.SimilarityIndex("pixels", metric="l2"))
    base.metadata.create_all(db.engine)
    photo.by_look.index.reindex(db.engine)
    db.sql("DROP TABLE photo")
    base.metadata.create_all(db.engine)
    with Session(db.engine) as session:
        session.add(added := photo(id=2, pixels=[5]))
        assert photo.by_look.nearest(session, [1], 5) == [(added, 4)]


def test_a_mixin_gives_each_model_an_index_and_dataclasses_and_schemas_serve(db):
    class Base(MappedAsDataclass, DeclarativeBase):
        pass

    class Named(MappedAsDataclass):
        name: Mapped[str] = mapped_column(primary_key=True)
        by_name = fmindex.SimilarityIndex("name", metric="levenshtein")

    class Town(Named, Base):
        __tablename__ = "town"

    class River(Named, Base):
        __tablename__ = "River"
        __table_args__ = ({"schema": "maps"},)

    db.sql("CREATE SCHEMA maps")
    Base.metadata.create_all(db.engine)
    assert set(indexes(db)) == {
        ("town_by_name", "public", "town", "name"),
        ("River_by_name", "maps", "River", "name"),
    }
    with Session(db.engine) as session:
        session.add_all([Town("Rome"), River("Rhone")])
        assert River.by_name.nearest(session, "Rome", 5) == [(River("Rhone"), 2)]


def test_the_older_declarative_base_serves(db):
    base = declarative_base()
    photo_on(base, by_look=fmindex.SimilarityIndex("pixels", metric="l2")).__table__.create(db.engine)
    assert len(indexes(db)) == 1


def test_sqlite_gets_the_table_alone(base):
    class Word(base):
        __tablename__ = "word"
        text: Mapped[str] = mapped_column(primary_key=True)
        by_spelling = fmindex.SimilarityIndex("text", metric="levenshtein")

    engine = sa.create_engine("sqlite://")
    base.metadata.create_all(engine)
    assert sa.inspect(engine).get_table_names() == ["word"]
    base.metadata.drop_all(engine)
    engine.dispose()


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ({"a": {"column": "pixles"}}, 'Photo has no column "pixles": choose from id, pixels'),
        ({"a": {"name": "x"}, "b": {"name": "x", "metric": "cosine"}}, 'Two indexes would be named "x"'),
        ({"a": {"metric": "l3"}}, "Unknown metric"),
    ],
)
def test_a_bad_declaration_fails_at_once(base, declared, message):
    usual = {"column": "pixels", "metric": "l2"}
    with pytest.raises(fmindex.InputError, match=message):
        photo_on(base, **{name: fmindex.SimilarityIndex(**usual | given) for name, given in declared.items()})
