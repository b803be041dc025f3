"""Fill the gallery with scikit-learn's handwritten digits, an album for each, and search it."""

import asyncio

from models import Album, Photo
from settings import URL
from sklearn.datasets import load_digits
from sqlalchemy import create_engine
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import Session, joinedload

TITLES = ["zeros", "ones", "twos", "threes", "fours", "fives", "sixes", "sevens", "eights", "nines"]


def fill(session: Session) -> None:
    images, digits = load_digits(return_X_y=True)
    albums = [Album(id=digit, title=title) for digit, title in enumerate(TITLES)]
    session.add_all(
        Photo(id=number, album=albums[digits[number]], pixels=image.tolist())
        for number, image in enumerate(images)
    )
    session.commit()


def search(session: Session, query: list[float]) -> None:
    ((album, edits),) = Album.by_title.nearest(session, "sevns", 1)
    print(f'The album nearest to "sevns" is "{album.title}", at {edits:.0f} edit.')

    first = Photo.by_look.nearest(session, query, 3, where=Photo.album_id == album.id)
    second = Photo.by_look.nearest(session, query, 3, where=Photo.album_id == album.id, after=first[-1])
    print("Its photos most like the query:", *([photo.id for photo, _ in page] for page in (first, second)))

    statement = Photo.by_look.select_within(query, 15).options(joinedload(Photo.album))
    print("Within 15:", [(photo.id, photo.album.title) for photo in session.scalars(statement)])


async def search_async(query: list[float]) -> None:
    engine = create_async_engine(URL)
    async with AsyncSession(engine) as session:
        found = await Photo.by_look.anearest(session, query, 3)
        print("Nearest, by asyncio:", [photo.id for photo, _ in found])
    await engine.dispose()


if __name__ == "__main__":
    with Session(create_engine(URL)) as session:
        if session.get(Photo, 0) is None:
            fill(session)
        pixels = session.get_one(Photo, 0).pixels
        search(session, pixels)
    asyncio.run(search_async(pixels))
