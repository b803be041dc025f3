"""The wheel, and the files that put it in a container."""

import os
import re
import shutil
import subprocess
import tomllib
import zipfile
from pathlib import Path

import psycopg
import pytest
import yaml

from fmindex.embedded.server import Server

ROOT = Path(__file__).parents[1]
PINS = ROOT / "constraints.txt"
NEWEST_PYTHON = "3.15"
QUICK_TESTS = (
    "tests/orm/test_declaring.py",
    "tests/test_where.py::test_pages_lose_and_repeat_no_row_among_ties",
    "tests/test_cache.py::test_it_follows_writes_merges_and_refits",
    "tests/test_cache.py::test_caches_and_pairs_work_under_asyncio",
    "tests/store/test_schema.py::test_upgrade_defines_the_functions_anew_and_keeps_the_fit",
)
UV = os.environ.get("UV") or shutil.which("uv", path=f"{ROOT}/.tools/bin:{os.environ['PATH']}")


@pytest.mark.skipif(not UV, reason="uv is not installed")
def test_the_wheel_is_whole_and_works_in_an_empty_environment_of_the_newest_python(tmp_path, home):
    """It is built from just those files that the image copies."""

    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    (source := tmp_path / "source").mkdir()
    for line in re.findall(r"^COPY ([^-].*) \S+$", (ROOT / "docker/Dockerfile").read_text(), re.M):
        for name in line.split():
            if (ROOT / name).is_dir():
                shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
            else:
                shutil.copy(ROOT / name, source)
    own = [path.relative_to(source).as_posix() for path in source.glob("*/**/*") if path.is_file()]
    run(UV, "build", "--build-constraints", PINS, "--out-dir", "dist", source)
    (wheel,) = tmp_path.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert {it for it in names if it.startswith("fmindex/")} == {
        f"fmindex/{it.removeprefix('fmindex/')}" for it in own
    }
    assert {"py.typed", "LICENSE", "0001_catalog.py"} <= {Path(name).name for name in names}

    run(UV, "venv", "--python", NEWEST_PYTHON, "empty")
    install = (UV, "pip", "install", "--python", "empty", "--constraints", PINS)
    run(*install, wheel)
    installed = set(re.findall(r"^[\w-]+", run(UV, "pip", "freeze", "--python", "empty"), re.M))
    assert not installed & {"matplotlib", "distributed", "av", "imagehash", "pyarrow"}
    assert "Every answer equals a scan's" in run("empty/bin/fmindex", "demo", "--step", "16")
    with psycopg.connect(Server(home).url) as client:
        client.execute("CREATE TABLE word AS SELECT n, md5(n::text) AS v FROM generate_series(1, 99) n")
    create = "create spelling --table word --column v --key n --metric levenshtein"
    assert "indexed 99 rows" in run("empty/bin/fmindex", *create.split())

    run(*install, "asyncpg", "dtaidistance", "hypothesis", "pytest")
    shutil.copytree(ROOT / "tests", tmp_path / "tests")
    assert "empty/lib" in run("empty/bin/python", "-c", "import fmindex; print(fmindex.__file__)")
    pytest_on_the_wheel = ("empty/bin/python", "-m", "pytest", "--import-mode=importlib", "-Werror", "-q")
    assert re.search(r"^\d+ passed", run(*pytest_on_the_wheel, *QUICK_TESTS), re.M)


def test_the_pins_are_names_and_versions_alone_and_cover_every_dependency():
    pins = PINS.read_text().splitlines()
    assert [line for line in pins if not re.fullmatch(r"[\w.-]+==[\w.]+( ; [^/]*)?", line)] == []
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    groups = (*project["project"]["optional-dependencies"].values(), *project["dependency-groups"].values())
    wanted = {
        re.match(r"[\w-]+", it)[0] for group in (project["project"]["dependencies"], *groups) for it in group
    }
    assert wanted - {line.partition("==")[0] for line in pins} == {"fastmap-index"}


def test_the_containers_have_no_default_password_and_the_job_is_not_root():
    services = yaml.safe_load((ROOT / "docker/compose.yaml").read_text())["services"]
    settings = [it for service in services.values() for it in service["environment"].items()]
    passwords = [value for name, value in settings if "PASSWORD" in name]
    assert [value.partition("?")[0] for value in passwords] == ["${POSTGRES_PASSWORD:"] * 2
    assert "password" not in psycopg.conninfo.conninfo_to_dict(dict(settings)["FMINDEX_DSN"])
    assert int(re.findall(r"^USER (.*)", (ROOT / "docker/Dockerfile").read_text(), re.M)[-1]) > 0
