import io
import json
import sys
from typing import NamedTuple

import pytest

from lure_hf.cli import main


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


class CommandLine:
    """Runs `lure-hf` in this process, in an empty folder."""

    def __init__(self, monkeypatch, capsys):
        self._monkeypatch, self._capsys = monkeypatch, capsys

    def __call__(self, *arguments, stdin=b""):
        self._monkeypatch.setattr(sys, "argv", ["lure-hf", *map(str, arguments)])
        stream = io.BytesIO(stdin) if isinstance(stdin, bytes) else stdin
        self._monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(stream))
        self._capsys.readouterr()
        with pytest.raises(SystemExit) as ending:
            main()
        out, err = self._capsys.readouterr()
        code = ending.value.code
        return Outcome(1, out, err + code) if isinstance(code, str) else Outcome(code, out, err)

    def text(self, *arguments, **options):
        outcome = self(*arguments, **options)
        assert outcome.code == 0, outcome.err
        return outcome.out

    def json(self, *arguments, **options):
        return json.loads(self.text(*arguments, "--json", **options))

    def error(self, *arguments, **options):
        outcome = self(*arguments, **options)
        assert outcome.code != 0
        assert outcome.out == ""
        return outcome.err


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("COLUMNS", "100")
    return CommandLine(monkeypatch, capsys)
