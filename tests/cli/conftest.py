import sys

import pytest

from fmindex.cli.app import main


@pytest.fixture
def run(monkeypatch, capsys):
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(*arguments, code=0):
        monkeypatch.setattr(sys, "argv", ["fmindex", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        out, err = capsys.readouterr()
        assert stopped.value.code == code, err
        return err if code else out

    return run


@pytest.fixture
def db(db, monkeypatch):
    monkeypatch.setenv("FMINDEX_DSN", db.dsn())
    return db
