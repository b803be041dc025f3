"""The manual's examples run, on a table like the one that they speak of."""

import re
import sys
from types import ModuleType

import pytest

import fmindex
from tests.database import grid_points

WITH_AN_INDEX = [
    "README.md",
    *(f"docs/{it}.md" for it in ("deploying", "files", "metrics", "own-distance", "orm", "python", "sql")),
]


@pytest.mark.parametrize("page", [*WITH_AN_INDEX, "docs/analysis.md", "docs/compression.md"])
def test_the_examples_run_and_leave_a_fitted_index(request, db, monkeypatch, page):
    monkeypatch.setattr(fmindex, "connect", lambda engine=db.engine: engine)
    monkeypatch.setitem(sys.modules, "page", module := ModuleType("page"))
    db.sql("CREATE TABLE photo (id int PRIMARY KEY, album_id int, pixels real[])")
    db.insert(((n, n % 10, point // 8) for n, point in enumerate(grid_points(300))), "photo")
    if page.endswith("sql.md"):
        db.index(name="photo_look", table="photo", column="pixels")
    text = (request.config.rootpath / page).read_text()
    for language, code in re.findall(r"```(python|sql)\n(.*?)```", text, re.S):
        if language == "sql":
            assert db.sql(code) is not None
        else:
            exec(code, vars(module))
    assert "fmindex" in vars(module) or page.endswith("sql.md")
    assert page not in WITH_AN_INDEX or db.sql("SELECT rows, scanning FROM fmindex.status") == [(300, False)]
