import json
from typing import NamedTuple

import pytest

from wheelcheck.cli import run


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def report(self):
        return json.loads(self.out)

    @property
    def words(self):
        """The text with its line breaks undone."""
        return " ".join(self.out.split())


@pytest.fixture
def wheelcheck(capsys, tmp_path, monkeypatch):
    """Run the command line in this process, from an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        status = run([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return call
