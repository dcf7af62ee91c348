"""The shortcut gives what the event parser gives, or declines."""

import random

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from runlens.files.limits import MAX_DEPTH, BadInputError
from runlens.files.yaml_events import parse_events
from runlens.files.yaml_lines import parse_lines, parse_yaml

WORDS = ["a", "b c", "1", "-1", "1e-3", "007", "on", "~", "<<", "=", "${x:y}", "/p/q", "...", "---"]
ODD = ["", "-", "- a", "a:", "a: b", "a #b", "a#b", "'", "''", "'a' b", "'a''b'", "[]", "{}", "[a]"]
ODD += ["&x a", "*x", "|", "a ", " a", "a\tb", "a\r", "é", "\x85", "-a", "a,b]", "?", "12:30", "%a"]
TEXTS = st.sampled_from(WORDS + ODD)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXTS,
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(WORDS), inner),
    max_leaves=12,
)


def took_the_shortcut(text):
    for choice in (False, True):
        found = parse_lines(text, bare_exponents=choice)
        assert found is None or repr(found) == repr(parse_events(text, bare_exponents=choice)), text
    return found is not None


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(VALUES, st.sampled_from([2, 4]))
def test_on_what_a_dumper_writes(value, indent):
    text = yaml.safe_dump({"top": value}, indent=indent)
    assert repr(parse_yaml(text, bare_exponents=False)) == repr(yaml.safe_load(text))


def test_on_lines_in_any_order():
    chance = random.Random(0)

    def line():
        key = chance.choice(["", "k:", "k:", "k: ", "j: ", f"{chance.choice(WORDS + ODD)}: "])
        value = "" if key == "k:" else chance.choice(WORDS * 3 + ODD)
        return (
            chance.choice(["", "", "", " ", "  ", "  ", "    "])
            + chance.choice(["", "", "- "])
            + key
            + value
        )

    texts = ("\n".join(line() for _ in range(chance.randint(1, 5))) + "\n" for _ in range(30_000))
    assert sum(map(took_the_shortcut, texts)) > 1500


def test_a_lock_takes_the_shortcut(tree):
    tree.run("up")
    run = tree.run("a", {"layers": [{"n": 1, "k": [3]}], "none": {}, "lr": 1e-5}, prevs=["up"])
    assert took_the_shortcut((run / "run.lock").read_text())


def test_the_limit_on_depth_holds():
    text = "".join(f"{' ' * level}a:\n" for level in range(MAX_DEPTH + 2))
    with pytest.raises(BadInputError, match="deep"):
        parse_yaml(text, bare_exponents=False)
