"""The gallery's tables. Each index is one line."""

from sqlalchemy import REAL, ForeignKey
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

import fmindex


class Base(DeclarativeBase):
    pass


class Album(Base):
    __tablename__ = "album"

    id: Mapped[int] = mapped_column(primary_key=True)
    title: Mapped[str]

    by_title = fmindex.SimilarityIndex("title", metric="levenshtein")


class Photo(Base):
    __tablename__ = "photo"

    id: Mapped[int] = mapped_column(primary_key=True)
    album_id: Mapped[int] = mapped_column(ForeignKey("album.id"), index=True)
    pixels: Mapped[list[float]] = mapped_column(ARRAY(REAL))
    album: Mapped[Album] = relationship()

    by_look = fmindex.SimilarityIndex("pixels", metric="l2")
