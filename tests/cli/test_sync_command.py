import os
import pty
import subprocess
from contextlib import suppress

from scripts.make_tree import make_tree
from tests.support.commands import RUNLENS
from tests.support.tree import Tree
from tests.support.views import names


def test_the_summary_is_one_line(tree, tmp_path, cli):
    tree.run("a")
    other = Tree(tmp_path / "other")
    other.run("a")
    result = cli("sync", tree.root, other.root)
    (line,) = (result.out + result.err).splitlines()
    assert "2 added" in line
    expected = {"added": 0, "updated": 0, "removed": 0, "unchanged": 2, "problems": 0}
    assert cli.json("sync").items() >= expected.items()


def test_only_sync_creates_an_index_and_others_find_it(tree, tmp_path, cli, monkeypatch):
    tree.run("a")
    result = cli.bare("ls")
    assert result.status == 1
    assert "runlens sync" in result.err
    assert not (tmp_path / ".runlens").exists()
    assert cli.bare("sync", tree.root).status == 0
    assert "*" in (tmp_path / ".runlens/.gitignore").read_text().split()
    monkeypatch.chdir(tree.root)
    assert names(cli.bare("ls", "--format", "json").json()) == ["a"]
    monkeypatch.chdir(tmp_path.parent)
    monkeypatch.setenv("RUNLENS_DB", str(tmp_path / ".runlens/index.db"))
    assert names(cli.bare("ls", "--format", "json").json()) == ["a"]


def test_a_terminal_shows_progress(tmp_path, db):
    make_tree(tmp_path / "many", 500)
    screen, terminal = pty.openpty()
    command, drawn = [*RUNLENS, "sync", "many", "--db", db], b""
    environment = {**os.environ, "TERM": "xterm", "PYTHONUTF8": "1"}
    with subprocess.Popen(command, stdout=terminal, stderr=terminal, env=environment) as process:
        os.close(terminal)
        with suppress(OSError):  # how Linux says that the other end has closed
            while chunk := os.read(screen, 65536):
                drawn += chunk
    os.close(screen)
    assert process.returncode == 0
    assert "━" in drawn.decode()
