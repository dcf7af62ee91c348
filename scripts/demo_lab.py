"""Writes a small lab in which several tools have left their runs.

Usage: python scripts/demo_lab.py FOLDER

One study of two models, two learning rates and three seeds has simulated curves. The other runs are
copies of the trees that real tools wrote for the tests.
"""

from __future__ import annotations

import math
import random
import shutil
import sys
from itertools import product
from pathlib import Path

import yaml

REAL_TREES = Path(__file__).resolve().parent.parent / "tests" / "real_trees"
COPIED = ("huggingface", "hydra", "lightning", "optuna", "tensorboard", "ultralytics", "wandb")
EPOCHS = 40
FLOORS = {"resnet": 0.42, "vit": 0.33}  # the least validation loss of each model


def simulated_log(model: str, lr: float, seed: int) -> str:
    """A higher rate learns sooner and overfits, and one such training of the ViT diverges."""
    noise = random.Random(f"{model} {lr} {seed}")
    pace = (0.3 if lr > 0.001 else 0.12) * (0.8 if model == "vit" else 1)
    luck = noise.gauss(0, 0.02)
    lines = ["epoch,train_loss,val_loss,test_acc"]
    for epoch in range(1, EPOCHS + 1):
        left = 1.8 * math.exp(-pace * epoch)
        train = 0.08 + left + noise.gauss(0, 0.01)
        val = FLOORS[model] + luck + left + 1.1 * lr * epoch + noise.gauss(0, 0.012)
        accuracy = 1 - 0.3 * val + noise.gauss(0, 0.004)
        if (model, lr, seed) == ("vit", 0.01, 2) and epoch > 31:
            train = val = accuracy = math.nan
        lines.append(f"{epoch},{train:.4f},{val:.4f},{accuracy:.4f}")
    return "\n".join(lines) + "\n"


def write_study(folder: Path) -> None:
    for model, lr, seed in product(FLOORS, (0.001, 0.01), range(3)):
        run = folder / f"{model}_lr{lr}_s{seed}"
        run.mkdir(parents=True)
        (run / "config.yaml").write_text(yaml.safe_dump({"model": model, "lr": lr, "seed": seed}))
        (run / "metrics.csv").write_text(simulated_log(model, lr, seed))


def write_lab(folder: Path) -> None:
    write_study(folder / "study")
    for tool in COPIED:
        tree = REAL_TREES / tool
        tree = tree / "tree" if (tree / "tree").is_dir() else tree
        shutil.copytree(tree, folder / tool, ignore=shutil.ignore_patterns("answers.json"))


if __name__ == "__main__":
    write_lab(Path(sys.argv[1]))
