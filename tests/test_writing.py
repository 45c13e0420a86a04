"""What ktlib writes reaches its file exactly, or not at all."""

import io
import os
import sys

import pandas as pd
import pytest

from ktlib.cli.terminal import say
from ktlib.export import SUFFIXES, write_table
from ktlib.paths import replacing

NAMES = 'می\u200cخواهم,a\tb,\x1b[31m,分数,\u202fé,"two\r\nlines"'


@pytest.mark.skipif(sys.platform == "win32", reason="has no modes")
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444, None])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_file_keeps_its_mode_and_a_new_one_gets_the_usual(tmp_path, mode, suffix):
    path, usual = tmp_path / f"table{suffix}", tmp_path / "usual"
    usual.touch()
    if mode:
        path.touch()
        path.chmod(mode)
    write_table(pd.DataFrame({"a": [1]}), path)
    assert path.stat().st_size and path.stat().st_mode & 0o777 == (mode or usual.stat().st_mode & 0o777)
    assert set(tmp_path.iterdir()) == {path, usual}


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    (tmp_path / "a.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "a.csv") as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_tilde_is_the_home_folder_unless_it_starts_a_plain_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    for path in ("~/a.csv", "~draft.csv"):
        write_table(pd.DataFrame({"a": [1]}), path)
    assert set(tmp_path.rglob("*.csv")) == {tmp_path / "home" / "a.csv", tmp_path / "~draft.csv"}


def test_an_input_named_with_a_tilde_is_not_overwritten(command, tmp_path):
    (tmp_path / "log.csv").write_text(text := "student,skill,correct\na,k,1\n")
    home = os.environ | {"HOME": str(tmp_path), "USERPROFILE": str(tmp_path)}
    done = command("fit", tmp_path / "log.csv", "--output=~/log.csv", fails=True, env=home)
    assert "is an input" in done.stderr and (tmp_path / "log.csv").read_text() == text


@pytest.mark.parametrize("encoding", ["utf-8", "ascii", "cp1252"])
def test_results_sent_to_a_file_are_exact(monkeypatch, encoding):
    stream = io.TextIOWrapper(io.BytesIO(), encoding, errors="backslashreplace", newline="\r\n")
    monkeypatch.setattr(sys, "stdout", stream)
    say(NAMES)
    assert stream.buffer.getvalue() == f"{NAMES}\n".encode()


def test_a_terminal_and_asides_get_no_escape_codes(capsys, monkeypatch):
    say(NAMES, aside=True)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    say(NAMES)
    assert all("\\x1b[31m" in shown and "\x1b" not in shown for shown in capsys.readouterr())
