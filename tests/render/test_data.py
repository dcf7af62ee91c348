"""A long column is spelled in quicker ways than a short one, and must come out the same."""

import csv
import io
import json
import math
import random
import struct
from types import SimpleNamespace

import pytest

from runlens.answers.rows import FEWEST_IN_BATCH, Coded
from runlens.render.data import WRITERS, json_text, write_rows

_random = random.Random(1)
COLUMNS = {
    "any bits": [struct.unpack("d", _random.randbytes(8))[0] for _ in range(300)],
    "any size": [_random.random() * 10 ** _random.randint(-6, 17) for _ in range(300)],
    "plain": [0.5, -0.0, 0.0, 1.0, 1, True, 1e-4, 9999999999999998.0, None],
    "small": [0.5, 9.9e-5],
    "large": [0.5, 1e16],
    "not finite": [0.5, math.nan, math.inf, -math.inf, None],
    "wide": [1, -(2**63) - 1, 2**64, None],
    "nothing": [None],
    "text": ["a", "", "null", "é", None],
    "quoted": ["a", "a,b", 'a"b', "a\nb", "a\rb"],
    "unprintable": ["a", "\x7f", "\x00"],
    "not ASCII": ["a", "\u2028", "\ud800"],
    **{f"formula {n}": ["a", start + "1"] for n, start in enumerate([*"=+-@\t", "  ="])},
    "mixed %s": [[1], [1.0], [True], {}, [math.nan], "1", 1, b"\x01", None],
}


def written(format, columns, rows):
    out = io.StringIO()
    write_rows(out, format, columns, rows)
    return out.getvalue()


@pytest.mark.parametrize("name", COLUMNS)
def test_a_long_column_is_spelled_as_its_values_are_alone(name):
    values = COLUMNS[name]
    times = math.ceil(FEWEST_IN_BATCH / len(values))
    rows = [[value] for value in values * times]
    assert written("jsonl", [name], rows) == "".join(json_text({name: v}) + "\n" for (v,) in rows)
    alone = "".join(written("csv", ["x"], [[value]])[2:] for value in values)
    assert written("csv", ["x"], rows)[2:] == alone * times
    out, coded = io.StringIO(), Coded(range(len(values)), values)
    WRITERS["csv"](out, ["x"], SimpleNamespace(converted=lambda convert: [convert([coded])]))
    assert out.getvalue()[2:] == alone


@pytest.mark.parametrize("row", [["a,b", 'a"b', "a\nb", "a\rb", " a", None, 1, 0.5], [""], [None]])
def test_csv_is_quoted_as_the_csv_module_does(row):
    expected = io.StringIO()
    csv.writer(expected).writerow(row)
    assert (
        written("csv", ["x"] * len(row), [row]).partition("\n")[2]
        == expected.getvalue()[:-2] + "\n"
    )


def test_batches_make_one_json_list():
    rows = [[n, -n] for n in range(2001)]
    assert json.loads(written("json", ["a", "a"], rows)) == [{"a": -n} for n in range(2001)]
    assert written("json", ["a"], []) == "[]\n"
