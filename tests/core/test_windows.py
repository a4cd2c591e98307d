"""What Windows refuses and other systems allow."""

import errno
import os
import sys
import threading
from pathlib import Path

import pytest

import agentlab
from agentlab.support import files
from support import FEAR, refusal


def in_use(monkeypatch, times):
    """Have renames fail that many times, as they do on Windows while a file is open."""
    replace, left = os.replace, [None] * times

    def refusing(old, new):
        if left:
            left.pop()
            error = PermissionError(errno.EACCES, "Access is denied")
            error.winerror = 5
            raise error
        replace(old, new)

    monkeypatch.setattr(os, "replace", refusing)
    monkeypatch.setattr(files, "_PAUSES", (0, 0, 0))


def test_a_file_that_is_open_for_a_moment_is_still_replaced(monkeypatch):
    Path("result").write_bytes(b"old")
    in_use(monkeypatch, 3)
    files.write_text(Path("result"), "new")
    assert Path("result").read_bytes() == b"new"


def test_a_file_that_stays_open_is_kept_and_the_remedy_is_named(monkeypatch):
    Path("result").write_bytes(b"old")
    in_use(monkeypatch, 4)
    with pytest.raises(agentlab.UserError, match="close any program"):
        files.write_text(Path("result"), "new")
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == {"result": b"old"}


def test_a_real_reader_only_delays_a_write():
    Path("result").write_bytes(b"old")
    with Path("result").open("rb") as reader:
        closing = threading.Timer(0.05, reader.close)
        closing.start()
        files.write_text(Path("result"), "new")
        closing.join()
    assert Path("result").read_bytes() == b"new"


@pytest.mark.skipif(sys.platform != "win32", reason="submitit works here")
def test_submitit_is_refused_before_any_folder_is_made(capsys):
    assert "hydra/launcher=joblib" in refusal(capsys, "-m", *FEAR, "hydra/launcher=submitit_local")
    assert not list(Path().iterdir())
