"""Every command gives the same text from SQLite and from PostgreSQL."""

import math
import shlex

import pytest
import time_machine

from tests.support.agents import OkstraHome, PiProject, Tuning
from tests.support.commands import Cli
from tests.support.lab import NOW, build_lab
from tests.support.postgres import new_schema

COMMANDS = """
status; ls; ls -s p,-m; ls -s -p; ls -s note,tag; ls p contains A; ls 'p matches [!a-b]*'
ls 'p matches a[.'; ls 'p matches *.?'; ls p gt B; ls m lt inf -s -m; ls unneeded; ls stale; ls dead
group --by p -m m; group --by m; group --by note --best m; group --by tag; group --over seed
group --by model.name,optim.lr --missing; group --duplicates; keys; failures; changes; problems
tasks; tasks wide; lineage pipeline/train; show run_top; show finetune; show long; events run_top
compare v0 v1 v4; why pipeline/evaluate pipeline/evaluate_v2; graph --groups; projects; usage
usage --by stage,run; artifacts; artifacts --by task; export; roots
"""


def rounded(value):
    """Sums are taken in another order, and a duration from SQLite's days is less exact."""
    if isinstance(value, dict):
        return {key: rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(rounded, value))
    return float(f"{value:.9g}") if isinstance(value, float) else value


@pytest.mark.parametrize("zone", ["UTC", "Asia/Kolkata"])
def test_the_answers_are_equal(tree, tmp_path, postgres, capsys, monkeypatch, zone):
    class Both:
        def sync(self, root, **_):
            assert [cli("sync", root, "--zone", "UTC").status for cli in clis] == [0, 0]

    monkeypatch.setenv("PGTZ", zone)
    clis = [Cli(db, capsys) for db in (tmp_path / "index.db", new_schema(postgres))]
    values = ["a", "A", "b", "B", "_", "é", "a.b", "a[", 1, 1.0, -0.0, True, None, math.nan, 2**64]
    for number, value in enumerate(values):
        metric = [math.nan, math.inf, -0.0, 1e150, 1e-300][number % 5]
        tree.run(f"v{number}", {"p": value}, {"m": metric}, note=["x", "X", None][number % 3])
    PiProject(tree.root).run("run_top", "failed", "completed")
    Tuning(tree.root).attempt("a", "01-nomem")
    OkstraHome(tree.root).row("one", workers=["b", "A"])
    with time_machine.travel(NOW, tick=False) as clock:
        build_lab(tree, Both(), clock.move_to)
        for command in filter(None, COMMANDS.replace("\n", ";").split(";")):
            ours, theirs = (rounded(cli.json(*shlex.split(command))) for cli in clis)
            assert ours == theirs, command
