import pytest
from pyarrow import parquet

from runlens.api.output_files import format_by_ending


@pytest.mark.parametrize(
    ("path", "format"),
    [("a.CSV", "csv"), ("a.b.ndjson", "jsonl"), ("a.sqlite3", "sqlite"), ("a.csv/b", "")],
)
def test_an_ending_tells_the_format(path, format):
    assert format_by_ending(path) == format


def test_an_unknown_ending_is_refused_unless_it_names_a_folder(cli, tree, index, tmp_path):
    tree.run("a", {"lr": 1}, {"loss": 2})
    index.sync(tree.root)
    assert "no ending that tells its format" in cli("export", "-o", "runs.png").err
    assert cli("export", "--views", "-o", "tables.v2").status == 0
    assert (tmp_path / "tables.v2" / "runs.csv").exists()
    assert cli("export", "-o", "runs.pq").status == 0
    assert parquet.read_table("runs.pq")["loss"].to_pylist() == [2]


@pytest.mark.parametrize("command", ["export", "curves"])
def test_the_index_is_not_written_over(cli, db, tree, index, tmp_path, command):
    tree.run("a", {"lr": 1}, {"loss": 2})
    index.sync(tree.root)
    (tmp_path / "link.csv").symlink_to(db)
    assert "link.csv is the index itself" in cli(command, "-o", "link.csv").err
