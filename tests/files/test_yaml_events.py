import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from runlens.files.limits import BadInputError
from runlens.files.yaml_events import parse_events

TEXTS = st.text() | st.sampled_from(["1e-3", "007", "on", "null", "12:30", "2024-01-15", "<<", "="])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXTS,
    lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner),
    max_leaves=20,
)
BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(VALUES, st.booleans())
def test_it_reads_what_the_safe_loader_reads(value, flow):
    text = yaml.safe_dump([value, value], default_flow_style=flow)  # twice, for an alias
    expected = yaml.load(text, yaml.CSafeLoader)
    assert repr(parse_events(text, bare_exponents=False)) == repr(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", None),
        ("2024-13-45", "2024-13-45"),
        ("{1: a, true: b}", {"1": "a", "true": "b"}),
        ("!!python/object/apply:pathlib.PosixPath [/, data, x]", "/data/x"),
        ("!!python/tuple [1, 2]", [1, 2]),
        ("!!bool x", "x"),
        ("${oc.env:HOME}", "${oc.env:HOME}"),
        ("[&a {x: 1, y: 1}, {y: 2, <<: *a}]", [{"x": 1, "y": 1}, {"x": 1, "y": 2}]),
    ],
)
def test_values_stay_plain(text, expected):
    assert parse_events(text, bare_exponents=False) == expected


def test_bare_exponents_depend_on_the_writer():
    assert parse_events("[1e-3, '1e-3']", bare_exponents=True) == [0.001, "1e-3"]
    assert parse_events("1234e56", bare_exponents=False) == "1234e56"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: 'cut", "not valid YAML"),
        ("a: \0", "not valid YAML"),
        ("&a [*a]", "contains itself"),
        ("a: 1\n---\nb: 2", "more than one"),
        pytest.param("[" * 200 + "]" * 200, "deep", id="deep"),
        pytest.param(BOMB, "expands", id="aliases"),
    ],
)
def test_bad_input_is_named(text, cause):
    with pytest.raises(BadInputError, match=cause):
        parse_events(text, bare_exponents=False)
