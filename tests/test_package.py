"""The wheel, and the files that put it in a container."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import psycopg
import pytest
import yaml

from fmindex.embedded.server import Server

ROOT = Path(__file__).parents[1]
UV = os.environ.get("UV") or shutil.which("uv", path=f"{ROOT}/.tools/bin:{os.environ['PATH']}")


@pytest.mark.skipif(not UV, reason="uv is not installed")
def test_the_wheel_is_whole_and_works_in_an_empty_environment(tmp_path, home):
    """It is built from just those files that the image copies."""

    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    (source := tmp_path / "source").mkdir()
    for line in re.findall(r"^COPY ([^-].*) \S+$", (ROOT / "docker/Dockerfile").read_text(), re.M):
        for name in line.split():
            if (ROOT / name).is_dir():
                shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
            else:
                shutil.copy(ROOT / name, source)
    own = [path.relative_to(source).as_posix() for path in source.glob("*/**/*") if path.is_file()]
    run(UV, "build", "--out-dir", "dist", source)
    (wheel,) = tmp_path.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert {it for it in names if it.startswith("fmindex/")} == {
        f"fmindex/{it.removeprefix('fmindex/')}" for it in own
    }
    assert {"py.typed", "LICENSE", "0001_catalog.py"} <= {Path(name).name for name in names}

    run(UV, "venv", "--python", sys.executable, "empty")
    run(UV, "pip", "install", "--python", "empty", wheel)
    installed = set(re.findall(r"^[\w-]+", run(UV, "pip", "freeze", "--python", "empty"), re.M))
    assert not installed & {"matplotlib", "distributed", "soundfile", "imagehash", "pyarrow"}
    assert "Every answer equals a scan's" in run("empty/bin/fmindex", "demo", "--step", "16")
    with psycopg.connect(Server(home).url) as client:
        client.execute("CREATE TABLE word AS SELECT n, md5(n::text) AS v FROM generate_series(1, 99) n")
    create = "create spelling --table word --column v --key n --metric levenshtein"
    assert "indexed 99 rows" in run("empty/bin/fmindex", *create.split())


def test_the_containers_have_no_default_password_and_the_job_is_not_root():
    services = yaml.safe_load((ROOT / "docker/compose.yaml").read_text())["services"]
    settings = [it for service in services.values() for it in service["environment"].items()]
    passwords = [value for name, value in settings if "PASSWORD" in name]
    assert [value.partition("?")[0] for value in passwords] == ["${POSTGRES_PASSWORD:"] * 2
    assert "password" not in psycopg.conninfo.conninfo_to_dict(dict(settings)["FMINDEX_DSN"])
    assert int(re.findall(r"^USER (.*)", (ROOT / "docker/Dockerfile").read_text(), re.M)[-1]) > 0
