import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.views import by_name


@pytest.fixture
def db(tmp_path):
    (tmp_path / "index").mkdir()
    return str(tmp_path / "index" / "index.db")


def page_of(db, table):
    with closing(sqlite3.connect(db)) as connection:
        query = "SELECT rootpage FROM sqlite_master WHERE name = ?"
        return connection.execute(query, [table]).fetchone()[0] - 1


@pytest.mark.parametrize("damage", ["header", "rl_run", "rl_param", "tail"])
def test_a_damaged_index_is_rebuilt_with_its_roots_and_log(tree, db, cli, damage):
    for number in range(150):
        tree.run(f"r{number}", {"text": "x" * 200})
    tree.run("skip/a")
    cli("sync", tree.root, "--exclude", "skip")
    log, last_id = cli.json("changes"), 150
    if damage == "tail":
        os.truncate(db, os.path.getsize(db) - 4096 * 6)
    else:
        offset = 0 if damage == "header" else page_of(db, damage) * 4096
        with open(db, "r+b") as file:
            file.seek(offset)
            file.write(b"\xde\xad" * 2048)
    damaged = Path(db).read_bytes()
    for command in ("ls", "check"):
        result = cli(command)
        assert (result.status, result.err.count("\n")) == (1, 1)
        assert "runlens rebuild" in result.err
    tree.finish("r0", "failed")
    assert cli.json("rebuild")["added"] == 150
    assert (cli("check").status, cli.json("roots")[0]["exclude"]) == (0, ["skip"])
    assert min(row["id"] for row in cli.json("ls")) > last_id
    if damage != "tail":
        *carried, news = cli.json("changes")
        assert [(row["seq"], row["at"]) for row in carried] == [(r["seq"], r["at"]) for r in log]
        assert (news["name"], news["new_status"]) == ("r0", "failed")
    (kept,) = Path(db).parent.glob("*.old-*[0-9]")
    assert kept.read_bytes() == damaged


def test_rebuild_loses_no_runs_and_takes_no_strangers_file(tree, db, cli, index, tmp_path):
    Path(db).write_text("notes")
    assert (cli("rebuild", tree.root).status, Path(db).read_text()) == (1, "notes")
    tree.run("a")
    assert cli("rebuild", tree.root, "--force").status == 0
    tree.root.rename(tmp_path / "away")
    assert "would lose its runs" in cli("rebuild").err
    assert list(by_name(index)) == ["a"]
    assert cli("rebuild", "--force").status == 3
