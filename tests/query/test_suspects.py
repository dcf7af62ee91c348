import random

import pytest

from runlens.query.questions import failures_suspects

SUSPECT = ("key", "op", "value", "failed", "failed_of", "others", "others_of")


def suspect(cause):
    return tuple(cause[f"suspect_{name}"] for name in SUSPECT)


@pytest.mark.parametrize("sampled", [False, True])
@pytest.mark.parametrize(
    ("failing", "expected"),
    [
        ({384, 512, 768}, ("batch", ">=", 384, 24, 24, 0, 32)),
        ({32, 64}, ("batch", "<=", 64, 16, 16, 0, 40)),
        ({256}, ("batch", "=", 256, 8, 8, 0, 48)),
        ({768}, ("batch", "=", 768, 8, 8, 0, 48)),
    ],
)
def test_a_threshold_or_a_value_stands_out(
    tree, index, cli, monkeypatch, sampled, failing, expected
):
    if sampled:
        monkeypatch.setattr(failures_suspects, "_SAMPLED_OTHERS", 20)
    draw = random.Random(0)
    for at, batch in enumerate([32, 64, 128, 256, 384, 512, 768] * 8):
        params = {"batch": float(batch) if at % 2 else batch, "lr": draw.random()}
        tree.run(f"r{at}", params, status="failed" if batch in failing else "complete")
    index.sync(tree.root)
    assert [suspect(cause) for cause in index.failures()] == [expected]
    assert f"batch {expected[1]} {expected[2]}" in cli("failures").out


def test_no_threshold_comes_of_chance_or_of_a_seed(tree, index):
    draw = random.Random(1)
    for at in range(120):
        tree.run(f"r{at}", {"seed": at} | {f"p{k}": draw.random() for k in range(8)})
        if at >= 60:
            tree.finish(f"r{at}", "failed", message="abcdef"[at % 6])
    index.sync(tree.root)
    assert [cause["suspect_key"] for cause in index.failures()] == [None] * 6


def test_a_failure_is_marked_once_its_configuration_completes(tree, index, cli):
    def run(name, status, lr, seed=0, file="a"):
        params = {"lr": lr, "seed": seed, "input_file": f"/in/{file}", "output_dir": f"/out/{name}"}
        tree.run(name, params, status=status)

    run("before", "complete", 3)
    for lr in (1, 2, 3, 4):
        run(f"failed{lr}", "failed", lr)
    run("retry", "complete", 1.0)
    run("other_seed", "complete", 2, seed=1)
    run("other_input", "complete", 4, file="b")
    index.sync(tree.root)
    (cause,) = index.failures("status=failed")
    assert (cause["n"], cause["completed_since"], cause["completed_as"]) == (4, 1, "retry")
    assert "1 of 4 completed with the same params, as retry" in cli("failures").out
    assert index.failures("lr > 1")[0]["completed_since"] == 0
