"""Searches that give entities."""

import asyncio
import subprocess
import sys
import threading
import uuid
from contextlib import contextmanager

import pytest
import sqlalchemy as sa
from pgvector.sqlalchemy import Vector
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import (
    DeclarativeBase,
    Mapped,
    Session,
    joinedload,
    mapped_column,
    relationship,
    scoped_session,
    sessionmaker,
    with_loader_criteria,
)

import fmindex
from tests.database import grid_points, item_model, l2, nearest_of

POINTS = grid_points(600).tolist()
QUERY = POINTS[0]
THREADS = set()


@fmindex.metric(geometry="euclidean")
def own_l2(a, b):
    THREADS.add(threading.current_thread())
    return l2(a, b)


class Base(DeclarativeBase):
    pass


class Album(Base):
    __tablename__ = "album"
    id: Mapped[int] = mapped_column(primary_key=True)


class Tag(Base):
    __tablename__ = "tag"
    id: Mapped[int] = mapped_column(primary_key=True)
    photo_id: Mapped[int] = mapped_column(sa.ForeignKey("photo.id"))


class Photo(Base):
    __tablename__ = "photo"
    __mapper_args__ = {"polymorphic_on": "kind", "polymorphic_identity": "photo"}  # noqa: RUF012
    id: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[str]
    album_id: Mapped[int] = mapped_column(sa.ForeignKey("album.id"))
    pixels: Mapped[list[float]] = mapped_column(ARRAY(sa.REAL))
    album: Mapped[Album] = relationship(lazy="raise")
    tags: Mapped[list[Tag]] = relationship(lazy="joined")
    by_look = fmindex.SimilarityIndex("pixels", metric="l2")
    by_own = fmindex.SimilarityIndex("pixels", metric=own_l2)


class Portrait(Photo):
    __mapper_args__ = {"polymorphic_identity": "portrait"}  # noqa: RUF012


class Scan(Photo):
    __tablename__ = "scan"
    __mapper_args__ = {"polymorphic_identity": "scan"}  # noqa: RUF012
    id: Mapped[int] = mapped_column(sa.ForeignKey("photo.id"), primary_key=True)


both = pytest.mark.parametrize("name", ["by_look", "by_own"])


@pytest.fixture
def session(db):
    Base.metadata.create_all(db.engine)
    with Session(db.engine) as session:
        session.add_all(Album(id=n) for n in range(5))
        session.add_all(
            (Photo, Portrait, Scan)[n % 3](id=n, album_id=n % 5, pixels=point)
            for n, point in enumerate(POINTS)
        )
        session.add_all(Tag(photo_id=n // 2) for n in range(400))
        session.commit()
        for index in (Photo.by_look, Photo.by_own):
            index.index.reindex(db.engine)
        yield session


def keyed(results):
    return [(photo.id, distance) for photo, distance in results]


def expected(k, keep=lambda n: True):
    return nearest_of(((n, point) for n, point in enumerate(POINTS) if keep(n)), QUERY, k)


@both
def test_searches_give_entities_and_find_those_just_added(session, name):
    index = getattr(Photo, name)
    assert keyed(index.nearest(session, QUERY, 10)) == expected(10)
    session.add(added := Photo(id=-1, album_id=0, pixels=QUERY))
    assert index.within(session, QUERY, 0) == [(added, 0), (session.get(Photo, 0), 0)]
    assert list(index.pairs(session, 0)) == [(added, session.get(Photo, 0), 0)]
    session.delete(added)
    assert keyed(index.within(session, QUERY, 0)) == [(0, 0)]


@both
def test_where_comes_before_k_and_after_takes_the_last_result(session, name):
    index = getattr(Photo, name)
    joined = (Photo.album_id == Album.id) & (Album.id == 2) & Tag.id.in_([1, 2]) & (Tag.id > -Album.id)
    for where in (Photo.album_id == 2, Photo.album.has(Album.id == 2), joined):
        first = index.nearest(session, QUERY, 4, where=where)
        session.commit()
        second = index.nearest(session, QUERY, 4, where=where, after=first[-1])
        assert keyed(first + second) == expected(8, lambda n: n % 5 == 2)
    assert index.nearest(session, QUERY, 4, where=where, after=keyed(first)[-1]) == second


@both
@pytest.mark.parametrize(("model", "remainder"), [(Portrait, 1), (Scan, 2)])
def test_a_subclass_gets_k_of_its_own(session, name, model, remainder):
    assert keyed(getattr(model, name).nearest(session, QUERY, 10)) == expected(
        10, lambda n: n % 3 == remainder
    )


def test_a_select_takes_joins_and_loader_options(session):
    statement = Photo.by_look.select_within(QUERY, 30).join(Photo.album).where(Album.id == 2)
    rows = session.execute(statement.options(joinedload(Photo.album))).unique().all()
    assert keyed(rows) == [match for match in expected(None, lambda n: n % 5 == 2) if match[1] <= 30]
    assert {row.Photo.album.id for row in rows} == {2}
    page = Photo.by_look.select_nearest(QUERY, 3, where=Photo.album_id == 1, after=rows[0])
    assert [row.distance > rows[0].distance for row in session.execute(page).unique()] == [True] * 3


def test_one_statement_may_hold_several_searches(session):
    searches = [Photo.by_look.select_nearest(POINTS[n], 1, where=Photo.album_id == n) for n in (1, 2)]
    statement = sa.union_all(*(search.with_only_columns(Photo.id) for search in searches))
    assert session.scalars(statement).all() == [1, 2]


@both
@pytest.mark.parametrize("driver", ["psycopg", "asyncpg"])
def test_async_sessions_search_and_leave_the_loop_free(db, session, name, driver):
    index = getattr(Photo, name)

    async def search():
        engine = create_async_engine(db.url(driver))
        async with AsyncSession(engine) as session:
            first = await index.anearest(session, QUERY, 4, where=Photo.album_id < 4)
            second = await index.anearest(session, QUERY, 4, where=Photo.album_id < 4, after=first[-1])
            session.add(Photo(id=-1, album_id=0, pixels=QUERY))
            found = keyed(first + second), keyed(await index.awithin(session, QUERY, 0))
            with pytest.raises(fmindex.InputError, match="use awithin or anearest"):
                index.nearest(session, QUERY, 1)
        await engine.dispose()
        return found

    THREADS.clear()
    assert asyncio.run(search()) == (expected(8, lambda n: n % 5 < 4), [(-1, 0), (0, 0)])
    assert threading.current_thread() not in THREADS


@both
def test_a_subclass_may_be_filtered_by_its_own_table(session, name):
    found = getattr(Scan, name).nearest(session, QUERY, 10, where=(Scan.id > 300) & (Scan.album_id < 4))
    assert keyed(found) == expected(10, lambda n: n % 3 == 2 and n > 300 and n % 5 < 4)


@both
def test_scoped_sessions_with_a_bind_for_each_model_serve(db, session, name):
    scoped = scoped_session(sessionmaker(binds={Base: db.engine}))
    assert keyed(getattr(Photo, name).nearest(scoped, QUERY, 3)) == expected(3)
    scoped.remove()


def test_a_match_that_is_deleted_before_it_is_loaded_gives_way_to_the_next(db, session):
    @sa.event.listens_for(session, "do_orm_execute")
    def delete(_):
        db.sql("DELETE FROM tag WHERE photo_id = 0; DELETE FROM photo WHERE id = 0")

    assert keyed(Photo.by_own.nearest(session, QUERY, 3)) == expected(3, bool)


@pytest.mark.parametrize("metric", ["l2", own_l2])
def test_composite_keys_of_converted_types_and_pgvector_serve(db, metric):
    class Base(DeclarativeBase):
        pass

    class Chunk(Base):
        __tablename__ = "chunk"
        document: Mapped[str] = mapped_column(sa.Uuid(as_uuid=False), primary_key=True)
        place: Mapped[int] = mapped_column(primary_key=True)
        embedding = mapped_column(Vector(2))
        near = fmindex.SimilarityIndex("embedding", metric=metric)

    db.add_pgvector()
    Base.metadata.create_all(db.engine)
    chunks = [
        Chunk(document=str(uuid.UUID(int=n // 2)), place=n % 2, embedding=[n // 4, 0]) for n in range(8)
    ]
    with Session(db.engine) as session:
        session.add_all(chunks)
        first = Chunk.near.nearest(session, [0, 0], 3)
        assert [
            chunk for chunk, _ in first + Chunk.near.nearest(session, [0, 0], 3, after=first[-1])
        ] == chunks[:6]


def test_errors_say_what_to_do_and_bad_input_leaves_the_transaction_alive(session):
    for call, message in [
        (lambda: Photo.by_look.nearest(session, [1, 2], 3), "has 2 numbers"),
        (lambda: Photo.by_look.nearest(session, [1, 2], 3, where=Photo.id > 1), "has 2 numbers"),
        (lambda: Photo.by_look.within(session, QUERY, -1), "radius is -1"),
        (lambda: Photo.by_look.nearest(session, QUERY, 3, where="id = 1"), "takes a SQLAlchemy condition"),
        (lambda: Photo.by_look.nearest(session.connection(), QUERY, 3), "Expected a Session"),
        (lambda: Photo.by_own.select_nearest(QUERY, 3), "Only Python can compute own_l2"),
    ]:
        with pytest.raises(fmindex.InputError, match=message):
            call()
    assert keyed(Photo.by_look.nearest(session, QUERY, 3)) == expected(3)
    with pytest.raises(sa.exc.DataError, match="has 2 numbers"):
        session.execute(Photo.by_look.select_nearest([1, 2], 3))


@pytest.mark.parametrize("metric", ["l2", own_l2])
def test_a_model_that_is_ahead_of_its_migrations_is_refused(db, metric):
    db.sql("CREATE TABLE item (id int PRIMARY KEY, v real[], old real[])")
    model = item_model(metric)
    with Session(db.engine) as session, pytest.raises(fmindex.Error, match=r"[Cc]reate (the index|it)"):
        model.ix.nearest(session, [1], 1)
    db.index(metric, column="old")
    with Session(db.engine) as session, pytest.raises(fmindex.InputError, match="apply your migrations"):
        model.ix.nearest(session, [1], 1)


@pytest.mark.parametrize("metric", ["l2", own_l2])
@pytest.mark.parametrize("by_search_path", [True, False])
def test_another_tenants_table_is_not_searched_by_this_ones_index(db, metric, by_search_path):
    model = item_model(metric)
    for schema, value in [("a", 1), ("b", 2)]:
        db.sql(f"CREATE SCHEMA {schema}; CREATE TABLE {schema}.item (id int PRIMARY KEY, v real[])")
        db.insert([(1, [value])], f"{schema}.item")

    @contextmanager
    def tenant(schema):
        with db.engine.connect() as connection:
            if by_search_path:
                connection.exec_driver_sql(f"SET LOCAL search_path = {schema}")
            yield connection.execution_options(
                schema_translate_map=None if by_search_path else {None: schema}
            )

    db.index(metric, schema="a")
    with tenant("a") as connection:
        model.metadata.create_all(connection)
        assert keyed(model.ix.nearest(Session(connection), [1], 1)) == [(1, 0)]
    for query in ([1], [2]):
        with tenant("b") as connection, pytest.raises(fmindex.ServerError, match=r"on a.item, but .* b.item"):
            model.ix.within(Session(connection), query, 0)
    with tenant("b") as connection:
        with pytest.raises(fmindex.InputError, match='"ix" exists'):
            model.metadata.create_all(connection)
        model.metadata.drop_all(connection)
        assert connection.scalar(sa.text("SELECT count(*) FROM fmindex.status")) == 1


TYPED = """
from collections.abc import Iterator
from typing import assert_type
from sqlalchemy.ext.asyncio import AsyncSession
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column
import fmindex

class Base(DeclarativeBase): ...

class Word(Base):
    text: Mapped[str] = mapped_column(primary_key=True)
    near = fmindex.SimilarityIndex("text", metric="levenshtein")

async def search(session: Session, other: AsyncSession) -> None:
    page = assert_type(Word.near.nearest(session, "a", 1, where=Word.text > "a"), list[tuple[Word, float]])
    assert_type(await Word.near.awithin(other, "a", 1, after=page[-1]), list[tuple[Word, float]])
    assert_type(Word.near.pairs(session, 1), Iterator[tuple[Word, Word, float]])
    for word, distance in session.execute(Word.near.select_nearest("a", 1)):
        assert_type((word, distance), tuple[Word, float])
"""


def test_mypy_knows_what_a_search_yields(request, tmp_path):
    program = tmp_path / "typed.py"
    program.write_text(TYPED)
    command = [sys.executable, "-m", "mypy", program]  # strict, by the project's settings
    checked = subprocess.run(command, cwd=request.config.rootpath, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout


@pytest.mark.parametrize("metric", ["l2", own_l2])
def test_a_sessions_criteria_apply_before_k_is_counted(db, metric):
    db.items(POINTS)
    db.index(metric)
    model = item_model(metric)
    model.ix.index.load(db.engine)
    tenant = db.scan(QUERY, 5, "SELECT id, v FROM item WHERE id % 20 = 15")
    with Session(db.engine) as session:

        @sa.event.listens_for(session, "do_orm_execute")
        def restrict(state):
            if model.__mapper__ in state.all_mappers:
                state.statement = state.statement.options(with_loader_criteria(model, model.id % 20 == 15))

        assert keyed(model.ix.nearest(session, QUERY, 5)) == tenant
        assert keyed(model.ix.within(session, QUERY, tenant[-1][1])) == tenant
        assert keyed(model.ix.nearest(session, QUERY, 3, after=tenant[1])) == tenant[2:]
        if metric == "l2":
            assert keyed(session.execute(model.ix.select_nearest(QUERY, 5))) == tenant


def test_a_page_of_a_statement_may_end_at_a_real_key(db):
    class Base(DeclarativeBase):
        pass

    class Reading(Base):
        __tablename__ = "reading"
        id: Mapped[float] = mapped_column(sa.REAL, primary_key=True)
        v = mapped_column(ARRAY(sa.REAL))
        near = fmindex.SimilarityIndex("v", metric="l2")

    Base.metadata.create_all(db.engine)
    db.sql("INSERT INTO reading SELECT n / 10.0, '{1}' FROM generate_series(1, 9) n")
    with Session(db.engine) as session:
        page = session.scalars(Reading.near.select_nearest([1], 2, after=(0.3, 0)))
        assert [reading.id for reading in page] == [0.4, 0.5]
