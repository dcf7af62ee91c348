import subprocess
import sys
from datetime import UTC, datetime

import pytest
from pyarrow import parquet

from runlens.answers.rows import Coded, RowBatches, TypedStream
from runlens.model.times import Moment
from runlens.render.parquet import write_parquet

# For each type, values and what a reader of the file finds for them.
CASES = {
    "int": [(0, 0), (-(2**63), -(2**63)), (2**63 - 1, 2**63 - 1)],
    "float": [(0.1, 0.1), (3, 3.0), (float("-inf"), float("-inf"))],
    "bool": [(True, True), (False, False)],
    "text": [("", ""), ("a\0b", "a\0b"), ("é😀", "é😀"), (3, "3"), (False, "false"), ([], "[]")],
    "time": [(Moment("2025-01-02T03:04:05.006Z"), datetime(2025, 1, 2, 3, 4, 5, 6000, UTC))],
}


class OneBatch:
    def __init__(self, columns):
        self.columns = columns

    def converted(self, convert):
        yield convert(self.columns)


@pytest.mark.parametrize("kind", CASES)
def test_a_column_reads_back_wherever_its_nulls_are(tmp_path, kind):
    values, expected = zip(*CASES[kind], (None, None), strict=True)
    rows, null = range(19), len(values) - 1
    patterns = [
        *([at] * len(rows) for at in range(len(values))),
        [row % null for row in rows],
        [row % len(values) for row in rows],
        [0 if row == 8 else null for row in rows],
    ]
    plain = [[values[at] for at in places] for places in patterns]
    columns = [*plain, *(Coded(places, values) for places in patterns)]
    names, path = [f"c{n}" for n in range(len(columns))], str(tmp_path / "a.parquet")
    write_parquet(path, TypedStream(names, [kind] * len(names), OneBatch(columns)))
    found = list(parquet.read_table(path).to_pydict().values())
    assert found == 2 * [[expected[at] for at in places] for places in patterns]


def test_no_rows_still_make_a_file_with_columns(tmp_path):
    path = str(tmp_path / "a.parquet")
    write_parquet(path, TypedStream(["a"], ["int"], RowBatches([], 1)))
    assert parquet.read_table(path).to_pydict() == {"a": []}


@pytest.mark.full
def test_packing_loads_no_pyarrow_and_writing_no_pandas(tmp_path):
    script = """
import sys
from runlens.answers.rows import RowBatches, TypedStream
from runlens.render.arrow_buffers import batch_buffers
from runlens.render.parquet import write_parquet

kinds, row = ["int", "bool", "time"], [1, True, "2025-01-02T03:04:05.006Z"]
batch_buffers(kinds, list(zip(row)))
assert not {"pyarrow", "numpy"} & {*sys.modules}
write_parquet(sys.argv[1], TypedStream(kinds, kinds, RowBatches([row], 3)))
assert "pandas" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "a.parquet"], check=True)
