"""The example application, run as its README says."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from sklearn.datasets import load_digits

from tests.database import nearest_of


@pytest.fixture
def shell(request, tmp_path, db):
    shutil.copytree(request.config.rootpath / "examples/gallery", tmp_path, dirs_exist_ok=True)
    path = os.pathsep.join([str(Path(sys.executable).parent), str(db.server.programs()), os.environ["PATH"]])

    def shell(script):
        environment = os.environ | {"PATH": path, "FMINDEX_DSN": db.url().replace("+psycopg", "")}
        command = ["bash", "-eo", "pipefail", "-c", script]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return shell


def test_the_gallery_runs(shell, tmp_path):
    _, *steps = re.search(r"```sh\n(.*?)```", (tmp_path / "README.md").read_text(), re.S)[1].splitlines()
    shown = shell("\n".join(steps))
    images, digits = load_digits(return_X_y=True)
    sevens = [
        key
        for key, _ in nearest_of(((n, images[n]) for n in (digits == 7).nonzero()[0].tolist()), images[0], 6)
    ]
    nearest = [key for key, _ in nearest_of(enumerate(images), images[0], 3)]
    for line in (
        'is "sevens", at 1 edit',
        f"{sevens[:3]} {sevens[3:]}",
        "[(0, 'zeros'), (",
        f"asyncio: {nearest}",
    ):
        assert shown.count(line) == 2


def test_its_migration_matches_its_models_and_works_as_sql(shell, db):
    psql = '| psql -Xq -v ON_ERROR_STOP=1 "$FMINDEX_DSN"'
    assert "No new upgrade operations" in shell(f"alembic upgrade head --sql {psql}; alembic check")
    assert db.scalar("SELECT count(*) FROM fmindex.status") == 2
    shell(f"alembic downgrade head:base --sql {psql}")
    assert db.sql("TABLE fmindex.status") == []
