"""The examples of the manual, and of the last release's, run and give what brute force gives."""

import re
import sys
from types import ModuleType

import numpy as np
import pytest
from dtaidistance import dtw

import fmindex
from fmindex.search.searcher import Searcher
from tests.database import grid_points, l2

PIXELS = grid_points(300) // 8
QUERY = [0, 3, 12, 5]
ALBUM_7 = range(7, 300, 10)


def ranked(query=QUERY, distance=l2, among=range(300)):
    return sorted(((n, distance(PIXELS[n], np.array(query, float))) for n in among), key=lambda it: it[::-1])


def within(radius, matches):
    return [match for match in matches if match[1] <= radius]


def near_pairs():
    pairs = ((a, b, distance) for a in range(300) for b, distance in within(1, ranked(PIXELS[a])) if a < b)
    return sorted(pairs, key=lambda pair: (pair[2], pair))


def check_readme(page, searches, selected):
    assert searches == [ranked()[:10]]
    assert sorted(row[:2] for row in selected[0]) == sorted(within(4, ranked()))


def check_python(page, searches, selected):
    album = ranked(among=ALBUM_7)
    assert searches == [ranked()[:10], album[:10], album[10:20], within(4, album)]


def check_orm(page, searches, selected):
    assert searches == [ranked(among=ALBUM_7)[:10], ranked(among=ALBUM_7)[10:20]]
    assert [photo.id for photo in page.photos] == [key for key, _ in within(4, ranked())]


def check_sql(page, searches, selected):
    in_radius, like_7, pairs, lateral, listed = selected
    assert sorted(row[:2] for row in in_radius) == sorted(within(4, ranked()))
    assert (like_7, pairs, listed) == (ranked(PIXELS[7])[:10], near_pairs(), ranked(among=ALBUM_7)[:10])
    assert sorted(lateral) == [
        (n, *match) for n in ALBUM_7 for match in ranked(PIXELS[n])[:2] if match[0] != n
    ]


def check_deploying(page, searches, selected):
    assert page.pairs == near_pairs()


def check_files(page, searches, selected):
    warped = sorted((dtw.distance(page.beats[7], beat), n) for n, beat in enumerate(page.beats))
    assert searches == [[(n, pytest.approx(distance)) for distance, n in warped[:3]]]


def check_metrics(page, searches, selected):
    assert searches == [ranked([0, 3, 3, 12, 5], lambda a, b: dtw.distance(a, b, window=2))[:10]]


def check_own_distance(page, searches, selected):
    assert searches == [ranked(distance=lambda a, b: abs(a - b).sum())[:10]]


def check_analysis(page, searches, selected):
    assert (
        np.linalg.norm(page.images[0] - page.images[2]) <= 1 < np.linalg.norm(page.images[0] - page.images[1])
    )
    assert page.svd.singular_values_ == pytest.approx([10**0.5, 3])


def check_compression(page, searches, selected):
    assert page.done.worst_error <= 0.5
    assert selected == [[pytest.approx((7 * 3, 7 * sum(range(1000))), rel=1e-4)]]


CHECKS = {
    "README.md": check_readme,
    "docs/analysis.md": check_analysis,
    "docs/compression.md": check_compression,
    "docs/deploying.md": check_deploying,
    "docs/files.md": check_files,
    "docs/metrics.md": check_metrics,
    "docs/orm.md": check_orm,
    "docs/own-distance.md": check_own_distance,
    "docs/python.md": check_python,
    "docs/sql.md": check_sql,
}


@pytest.mark.parametrize("name", CHECKS)
@pytest.mark.parametrize("manual", ["present", "released"])
def test_the_examples_give_the_right_results(request, db, monkeypatch, manual, name):
    folder = request.getfixturevalue("released") if manual == "released" else request.config.rootpath
    searches, selected, search = [], [], Searcher.search

    def recording_search(*arguments):
        searches.append(search(*arguments))
        return searches[-1]

    monkeypatch.setattr(Searcher, "search", recording_search)
    monkeypatch.setattr(fmindex, "connect", lambda engine=db.engine: engine)
    monkeypatch.setitem(sys.modules, "page", page := ModuleType("page"))
    db.sql("CREATE TABLE photo (id int PRIMARY KEY, album_id int, pixels real[])")
    db.insert(((n, n % 10, point) for n, point in enumerate(PIXELS)), "photo")
    if name == "docs/sql.md":
        db.index(name="photo_look", table="photo", column="pixels")
    for language, code in re.findall(r"```(python|sql)\n(.*?)```", (folder / name).read_text(), re.S):
        if language == "sql":
            selected += [db.sql(statement) for statement in code.split(";\n") if statement]
        else:
            exec(code, vars(page))
    CHECKS[name](page, searches, selected)
