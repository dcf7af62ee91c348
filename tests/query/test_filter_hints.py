"""A filter that cannot mean what its writer hoped says so."""

import pytest

from runlens import UsageError


@pytest.mark.parametrize("column", ["counted", "duplicate_of", "unsettled"])
def test_a_column_that_needs_its_prefix_is_suggested_with_it(tree, index, column):
    tree.run("a", {"seed": 1})
    index.sync(tree.root)
    with pytest.raises(UsageError, match=rf"did you mean run\.{column}\?"):
        index.runs(f"{column}=0")


def test_asking_for_complete_runs_where_none_can_say_so(tree, index):
    tree.write("plain/config.yaml", "lr: 0.1\n")
    tree.write("plain/metrics.csv", "step,loss\n0,2\n1,1\n")
    index.sync(tree.root)
    assert [row["status"] for row in index.runs(columns="status")] == ["unknown"]
    assert "no run is complete" in " ".join(index.runs("status=complete").notes)
    assert not index.runs("status=failed").notes
    tree.run("ended")
    index.sync()
    assert not index.runs("status=complete").notes
