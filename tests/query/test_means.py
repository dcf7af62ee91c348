"""Who counts in a group's means, what `--over` ignores, and what the notes say of both."""

import json
import math
import os
import random
import statistics
from collections import defaultdict
from datetime import timedelta
from itertools import product

import pytest

from runlens import UsageError

ENDINGS = ("complete", "complete", "complete", "failed", "interrupted", "unknown")


def note(rows, words):
    (found,) = [each for each in rows.notes if words in each]
    return found


def write(tree, name, params, result, status="complete"):
    """A run with results whatever its status. Hydra's records none."""
    if status == "unknown":
        tree.write(f"{name}/.hydra/config.yaml", json.dumps({"_target_": "stages.train", **params}))
        tree.write(f"{name}/metrics.json", json.dumps(result))
    else:
        tree.run(name, params, result, status)
        tree.write(f"{name}/results.json", json.dumps(result))
        if status == "failed":  # its results count only if they were written before its error
            for file in ("run.lock", "results.json"):
                os.utime(tree.root / name / file, (1e9, 1e9))


def same_as_its_sql(index, rows, *columns):
    shown = index.sql(rows.sql)
    assert "rl_" not in rows.sql
    assert [[row[c] for c in columns] for row in shown] == [
        [row[c] for c in columns] for row in rows
    ]


@pytest.mark.parametrize("draw", range(3))
def test_means_equal_a_plain_calculation(tree, index, draw):
    dice, made = random.Random(draw), {}
    for number in range(60):
        arm, lr, seed = dice.choice(["base", "v1"]), dice.choice([0.1, 1]), dice.choice([0, 1, 42])
        name, loss = f"job{number:03}", dice.choice([math.nan, *(dice.random() for _ in range(8))])
        params = {"lr": lr, "seed": seed, "title": f"{arm}_s{seed}", "out": f"/o/{name}/ckpt"}
        write(tree, name, params | {"env_seed": seed + 7}, {"loss": loss}, dice.choice(ENDINGS))
        made[name] = (f"{arm}_s*", lr), seed, loss
    index.sync(tree.root)
    runs = index.runs(columns="name,status,started_at,finished_at,last_activity_at")

    def preference(run, giving):
        began = run["started_at"] or run["finished_at"] or run["last_activity_at"] or ""
        return run["status"] == "complete", run["status"] in giving, began, run["name"]

    for with_failed, latest in product([False, True], repeat=2):
        giving = {run["status"] for run in runs} if with_failed else {"complete", "unknown"}
        tries, losses = defaultdict(list), defaultdict(list)
        for run in sorted(runs, key=lambda run: preference(run, giving)):
            tries[made[run["name"]][:2]].append(run)
        for (group, _), own in tries.items():
            kept = own[-1:] if latest else own
            losses[group] += [made[run["name"]][2] for run in kept if run["status"] in giving]
        rows = index.group(over="seed", with_failed=with_failed, latest=latest)
        assert len(rows) == len(losses) == 4
        for row in rows:
            values = [v for v in losses[row["pattern(title)"], row["lr"]] if not math.isnan(v)]
            assert (row["title"], row["out"], row["env_seed"]) == (None, None, None)
            assert row["n(loss)"] == len(values)
            assert row["mean(loss)"] == pytest.approx(statistics.mean(values))
            assert row["std(loss)"] == (
                pytest.approx(statistics.stdev(values)) if values[1:] else None
            )
        diverged = sum(math.isnan(v) for own in losses.values() for v in own)
        assert any(f"loss is NaN in {diverged};" in each for each in rows.notes) == bool(diverged)
        same_as_its_sql(index, rows, "pattern(title)", "n", "n(loss)", "max(loss)")


# How each arm's runs spell a param, the seeds, the folders, and the sizes of the right groups.
@pytest.mark.parametrize(
    ("text", "seeds", "folder", "sizes"),
    [
        ("{arm}_s{seed}", (0, 1, 42), "{arm}_s{seed}", [3, 3]),
        ("{arm}_s{seed}", (1,), "{arm}_s{seed}", [1, 1]),
        ("out/{arm}_s{seed}_{serial}", (0, 1), "{arm}_s{seed}_{serial}", [2, 2]),
        ("resnet10{n}_s{seed:03}", (0, 1, 101), "j{serial}", [3, 3]),
        ("lr0.{n}_s{seed}", (0, 1, 2), "j{serial}", [3, 3]),
        ("v{n}_s{seed}", (1, 2), "j{serial}", [2, 2]),
        ("v{n}", (1, 2), "j{serial}", [2, 2]),
        ("/scratch/j{serial}/ckpt", (0, 1), "j{serial}", [4]),
        ("j{serial}", (0, 1), "j{serial}", [4]),
        ("{arm}", (0, 1), "seed{seed}/{arm}", [2, 2]),
        ("{arm}", (0,), "{arm}", [1, 1]),
        ("set{serial}x", (0, 1), "j{serial}", [1, 1, 1, 1]),
        ("{arm}/{start:%Y-%m-%d/%H-%M-%S}", (0, 1), "j{serial}", [2, 2]),
        ("{arm}_{local:%Y%m%d_%H%M}", (0, 1), "j{serial}", [2, 2]),
        ("{arm}_{local:%b%d_%H-%M-%S}_host", (0, 1), "j{serial}", [2, 2]),
        ("{arm}-{start:%Y-%m-%dT%H:%M:%S.%f}", (0, 1), "j{serial}", [2, 2]),
        ("{arm}/{local:%H-%M-%S}", (0, 1), "j{serial}", [2, 2]),
        ("out/d{n}00_s{seed}_{serial}", (0, 1), "d{n}00_s{seed}_{serial}", [2, 2]),
        ("out/d_{n}00_s{seed}_{serial}", (0, 1), "d_{n}00_s{seed}_{serial}", [2, 2]),
        ("out/j{serial}/{arm}", (0, 1), "j{serial}/{arm}", [2, 2]),
        ("out/{arm}_s{seed}/train", (0, 1), "{arm}_s{seed}/train", [2, 2]),
        ("out/v{n}/s{seed}/train", (0, 1), "v{n}/s{seed}/train", [2, 2]),
        ("{arm}_{epoch}", (0, 1), "j{serial}", [2, 2]),
        ("pre/2024-12-0{n}_10-00-00/best.pt", (0, 1), "j{serial}", [2, 2]),
    ],
)
def test_only_what_follows_from_the_run_or_seed_is_ignored(tree, index, text, seeds, folder, sizes):
    for serial, ((n, arm), seed) in enumerate(product([(1, "base"), (2, "ablate")], seeds), 500):
        start = tree.clock + timedelta(minutes=1)
        facts = {"arm": arm, "n": n, "seed": seed, "serial": serial, "start": start}
        facts |= {"local": start + timedelta(hours=5.5), "epoch": int(start.timestamp())}
        tree.run(folder.format(**facts), {"seed": seed, "text": text.format(**facts)}, {"loss": n})
    index.sync(tree.root)
    rows = index.group(over="seed")
    assert [row["n"] for row in rows] == sizes
    assert len(rows) == 1 or all(row["min(loss)"] == row["max(loss)"] for row in rows)
    same_as_its_sql(index, rows, "n", "mean(loss)")


def test_a_param_that_names_the_folders_still_splits(tree, index):
    for seed, loss in enumerate(["mse", "huber", "l1"]):
        tree.run(f"losses/{loss}", {"seed": seed, "criterion": loss}, {"loss": 1})
        name = f"lr{seed + 5}_s{seed}"
        tree.run(f"rates/{name}", {"seed": seed, "out": f"o/{name}"}, {"loss": 1})
    index.sync(tree.root)
    for folder in ("losses", "rates"):
        assert [row["n"] for row in index.group(f"name matches {folder}/*", over="seed")] == [1] * 3


def test_a_setting_that_one_run_has_is_not_its_job_folder(tree, index):
    for width, seed in [(64, 0), (64, 1), (128, 0), (256, 0)]:
        name = f"d{width}/s{seed}/train"
        tree.run(name, {"seed": seed, "out": f"o/{name}"}, {"loss": width})
    index.sync(tree.root)
    groups = sorted((row["mean(loss)"], row["n"]) for row in index.group(over="seed"))
    assert groups == [(64, 2), (128, 1), (256, 1)]


def test_several_seeds_runs_without_one_and_real_params(tree, index, cli):
    for at, (fold, seed) in enumerate(product((0, 1), (0, 1))):
        params = {"fold": fold, "seed": seed, "title": f"f{fold}_s{seed}", "data_seed": seed + 9}
        tree.run(f"grid/{at}", params, {"loss": at})
        tree.run(f"search/{at}x", {"seed": at, "lr": 0.1 / (at + 1)}, {"loss": at})
    for name in ("a", "b"):
        tree.run(name, {"title": "prep"}, {"loss": 1})
    index.sync(tree.root)
    rows = index.group(over="seed,fold", latest=True)
    assert sorted(row["n"] for row in rows) == [1, 1, 1, 1, 2, 4]
    assert ": title, data_seed;" in note(rows, "ignored")
    assert "data_seed" not in cli("group", "--over", "seed,fold").out
    with pytest.raises(UsageError, match="--latest"):
        index.group(duplicates=True, latest=True)


def test_thousands_of_keys(tree, index):
    for schema, seed in product(range(27), (0, 1)):
        params = {f"k{schema}_{at}": 1 for at in range(80)}
        write(tree, f"r{schema}_{seed}", params | {"seed": seed}, {"acc": schema}, "unknown")
    index.sync(tree.root)
    rows = index.group(over="seed", best="acc")
    assert sorted((row["mean(acc)"], row["n"]) for row in rows) == [(at, 2) for at in range(27)]
    assert all(row[f"k{row['mean(acc)']:.0f}_79"] == 1 for row in rows)
    assert [row["n"] for row in index.sql(rows.sql)] == [2] * 27
    gaps = index.group(over="seed", missing=True)
    assert gaps == index.sql(gaps.sql) == []


def test_the_notes_cover_groups_that_a_limit_cuts(tree, index):
    write(tree, "a", {"lr": 1, "seed": 0}, {"loss": 1})
    write(tree, "b", {"lr": 2, "seed": 0}, {"loss": math.inf})
    write(tree, "c", {"lr": 2, "seed": 0}, {"loss": 1, "step:last": 100}, "unknown")
    write(tree, "d", {"lr": 2, "seed": 1}, {"loss": 1, "step:last": 30}, "unknown")
    write(tree, "e", {"lr": 1, "seed": 0}, {"loss": math.nan}, "failed")
    for seed in (0, 1):
        repos = {"main": {"commit": f"{seed}" * 40, "tree": f"{seed}" * 40}}
        tree.run(f"f{seed}", {"lr": 3, "seed": seed}, {"loss": 1}, repos=repos)
    index.sync(tree.root)
    rows = index.group(over="seed")
    assert [each.partition(": ")[0] for each in rows.notes] == [
        "left out of the metrics",
        "in the metrics",
        "1 run diverged (b)",
        "1 group with several code versions (lr=3)",
        "1 group with runs of several sources (lr=2)",
        "1 group with a seed more than once (lr=2)",
        "1 group with runs of unknown status that end at different steps (lr=2)",
    ]
    assert "1 failed;" in note(rows, "left out of the")
    assert "2 runs of unknown status" in note(rows, "in the metrics")
    assert "loss is infinite in 1" in note(rows, "diverged")
    assert len(index.group(over="seed", limit=1).notes) == len(rows.notes)
    assert "2 runs diverged" in note(index.group("status != running", over="seed"), "diverged")
    assert [row["n"] for row in index.group(by="lr", latest=True)] == [1, 2, 2]
    assert [row["n"] for row in index.group(by="tag", latest=True)] == [2]
    assert "cannot tell for 7 runs" in note(index.group(duplicates=True), "fingerprint")


def tied_grid():
    models = [{"model": "mlp", "depth": 2}, {"model": "cnn", "depth": 2}]
    models += [{"model": "vit", "depth": 12, "patch": patch} for patch in (8, 16)]
    optimizers = [{"opt": "sgd", "momentum": m} for m in (0.9, 0.99)] + [{"opt": "adam", "b": 0.9}]
    for model, optimizer, batch, accum in product(models, optimizers, (16, 32), (1, 2)):
        yield model | optimizer | {"batch": batch, "accum": accum, "total": batch * accum}


@pytest.mark.parametrize("draw", range(3))
def test_the_gaps_of_a_grid_with_tied_params(tree, index, draw):
    grid = list(tied_grid())
    gaps = random.Random(draw).sample(grid, 4)
    if draw == 0:  # a pair of values that no run has
        gaps = [each for each in grid if (each["model"], each["opt"]) == ("vit", "adam")]
    for at, params in enumerate(grid):
        for seed in (0, 1) if params not in gaps else ():
            own = {"seed": seed, "out": f"o/r{at}_{seed}"}
            write(
                tree,
                f"r{at}_{seed}",
                params | own,
                {"loss": 1},
                "unknown" if at % 2 else "complete",
            )
    tree.run("failed", gaps[0] | {"seed": 0, "out": "o/failed"}, status="failed") if draw else None
    tree.run("prepare", {"tokenizer": "bpe"})
    index.sync(tree.root)
    keys = sorted({key for params in grid for key in params})
    for rows in (index.group(over="seed", missing=True), index.group(by=keys, missing=True)):
        found = [{key: row[key] for key in keys if row[key] is not None} for row in rows]
        assert len(found) == len(gaps)
        assert all(gap in found for gap in gaps)
        assert "total follows from" in note(rows, "tied")
        assert "taken as done" in note(rows, "cannot tell")
        same_as_its_sql(index, rows, *keys, "n", "status(failed)")


def test_runs_of_equal_params_are_duplicates_though_they_lack_every_key_that_varies(tree, index):
    for name, params in {"a": {}, "b": {}, "c": {"lr": 1}, "d": {"lr": 1}, "e": {"lr": 2}}.items():
        tree.run(name, {"depth": 3, "seed": 0} | params)
    index.sync(tree.root)
    repeats = index.group(over="seed", duplicates=True)
    assert {(row["lr"], row["n"]) for row in repeats} == {(None, 2), (1, 2)}
    assert len(index.sql(repeats.sql)) == repeats.total == 2
