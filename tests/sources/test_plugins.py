"""Sources that another package brings, through its entry point."""

import os
import re
import shutil
import textwrap

import pytest

from runlens.sources import catalog
from runlens.sources.base import card_of
from runlens.sources.registry import installed
from tests.support.commands import REPOSITORY, run_process
from tests.support.disk import opened_under, settle
from tests.support.views import by_name, metrics, params

(EXAMPLE,) = re.findall(
    r"```python\n(.*?)```", (REPOSITORY / "docs/sources/adding.md").read_text(), re.S
)


class Plugin:
    """The example of the manual, as an installed distribution."""

    def __init__(self, site, monkeypatch):
        self.site, self.monkeypatch, self.count = site, monkeypatch, 0

    def install(self, more="", members=""):
        self.count += 1
        module = f"notebook_{abs(hash(self.site))}_{self.count}"  # Python keeps the earlier ones
        members = textwrap.indent(textwrap.dedent(members), "    ")
        (self.site / f"{module}.py").write_text(f"{EXAMPLE}\n{members}\n{more}\n")
        info = self.site / "notebook-1.dist-info"
        info.mkdir(exist_ok=True)
        (info / "METADATA").write_text("Name: notebook\nVersion: 1\n")
        (info / "entry_points.txt").write_text(
            f"[runlens.sources]\nnotebook = {module}:NotebookSource\n"
        )
        self.monkeypatch.syspath_prepend(self.site)
        self.monkeypatch.setenv("PYTHONPATH", os.fspath(self.site))
        installed.cache_clear()

    def uninstall(self):
        shutil.rmtree(self.site / "notebook-1.dist-info")
        installed.cache_clear()


@pytest.fixture
def plugin(tmp_path, monkeypatch, tree):
    (tmp_path / "site").mkdir()
    tree.run("flex", {"lr": 2})
    for name in ("one", "two"):
        tree.write(f"{name}/notebook.json", '{"done": true, "settings": {"lr": 1}}')
    settle()
    yield Plugin(tmp_path / "site", monkeypatch)
    installed.cache_clear()


def reread(index, root):
    with opened_under(root) as opened:
        index.sync()
    return sorted({os.path.relpath(path, root).partition("/")[0] for path in opened})


def test_a_new_source_or_version_reads_only_what_it_claims(
    plugin, tree, index, rebuild_differences
):
    index.sync(tree.root)
    plugin.install()
    assert reread(index, tree.root) == ["one", "two"]
    assert (by_name(index)["one"], params(index, "one")) == ("complete", {"lr": "1"})
    assert reread(index, tree.root) == []
    plugin.install(members="version = 2")
    assert reread(index, tree.root) == ["one", "two"]
    plugin.install(members="version = 3\nclaims = lambda self, place, _: place.endswith('one')")
    assert reread(index, tree.root) == ["one"]
    assert (sorted(by_name(index)), rebuild_differences(tree.root)) == (["flex", "one"], [])


def test_a_new_format_of_curves_reads_only_the_runs_that_have_its_files(plugin, tree, index):
    tree.run("other")
    tree.write("flex/metrics.csv", "step,loss\n0,2\n")
    settle()
    index.sync(tree.root)
    with pytest.MonkeyPatch.context() as patch:
        newer = catalog.CSV._replace(version=catalog.CSV.version + 1)
        patch.setattr(catalog, "CURVE_FORMATS", (newer, catalog.JSON_LINES))
        installed.cache_clear()
        assert (reread(index, tree.root), metrics(index, "flex")["loss"]) == (["flex"], 2)


def test_the_catalog_says_of_each_reader_what_its_class_does():
    cards = (*catalog.FIRST_SOURCES, *catalog.LAST_SOURCES, *catalog.CURVE_FORMATS)
    readers = (*installed().sources, *installed().curve_formats)
    assert list(map(card_of, readers)) == [card._replace(place="") for card in cards]


def test_a_plugin_in_an_archive_is_found(plugin, tmp_path, monkeypatch):
    plugin.install()
    archive = shutil.make_archive(tmp_path / "packed", "zip", plugin.site)
    plugin.uninstall()
    assert installed().card("notebook") is None
    monkeypatch.syspath_prepend(archive)
    installed.cache_clear()
    assert installed().card("notebook").version == 1


def test_the_runs_of_a_source_that_is_gone_still_answer(plugin, tree, index, cli):
    plugin.install()
    index.sync(tree.root)
    plugin.uninstall()
    assert (index.sync().removed, index.sync().removed) == (0, 0)
    (problem,) = index.problems()
    assert (problem["path"], "not installed" in problem["message"]) == ("source notebook", True)
    for command in (
        ["show", "one"],
        ["why", "one", "flex"],
        ["why", "flex", "one"],
        ["ls", "lr=1"],
    ):
        assert "one" in cli(*command).out
    plugin.install()
    assert (index.sync().problems, len(by_name(index))) == (0, 3)


@pytest.mark.parametrize(
    "fault",
    [
        {"more": "import no_such_module"},
        {"more": "raise SystemExit('no licence')"},
        {"more": "NotebookSource = dict"},
        {"members": "name = 'flexlock'"},
        {"members": "version = 2\nclaims = lambda *_: 1 / 0"},
        {"members": "version = 2\nread = lambda *_: 1 / 0"},
        {"members": "version = 2\nread = lambda *_: 'a run'"},
        {"members": "version = 2\nread = lambda self, r: Reading([Run('x', r.directory, 'odd')])"},
    ],
)
def test_a_broken_plugin_is_one_problem_until_it_is_mended(plugin, tree, index, fault):
    plugin.install(**fault)
    for _ in range(2):
        assert index.sync(tree.root).problems == 1
        assert index.problems()[0]["path"].startswith("plugin notebook (")
        assert list(by_name(index)) == ["flex"]
    plugin.install()
    assert (index.sync().problems, len(by_name(index))) == (0, 3)
    plugin.install(**fault)
    assert (index.sync().removed, len(by_name(index))) == (0, 3)


def test_a_plugin_that_fails_to_enrich_costs_the_run_nothing(plugin, tree, index):
    tree.write("flex/notebook.json", "{}")
    plugin.install(members="enrich = lambda *_: 1 / 0")
    assert (index.sync(tree.root).problems, params(index, "flex")["lr"]) == (1, "2")


@pytest.mark.parametrize("workers", [1, 2])
def test_what_a_library_prints_harms_neither_the_sync_nor_its_json(plugin, tree, db, workers):
    plugin.install(more="print('loading')", members="enrich = lambda s, r, run: print('hi') or run")
    tree.write("flex/notebook.json", "{}")
    result = run_process("sync", tree.root, "--workers", workers, "-f", "json", "--db", db)
    assert (result.json()["added"], "hi" in result.err) == (3, True)


def test_a_crash_in_a_worker_costs_one_run_and_is_named(plugin, tree, index):
    crash = """
    read = NotebookSource.read
    def crashing(self, reader):
        import os
        return os.abort() if reader.directory.endswith("two") else read(self, reader)
    NotebookSource.read = crashing
    """
    plugin.install(more=textwrap.dedent(crash))
    index.sync(tree.root, workers=2)
    (problem,) = index.problems()
    assert (problem["path"], sorted(by_name(index))) == (str(tree.root / "two"), ["flex", "one"])
    assert problem["message"] == "the process reading it died of SIGABRT"
