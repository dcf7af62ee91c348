"""The names under which rows of figures count their steps, the likeliest first."""

AXES = ("step", "global_step", "_step", "training_iteration", "iteration", "iter", "epoch")
# These may also be measured, as an episode's steps are. Beside an earlier axis, each is a key.
LOOSE_AXES = ("episode", "steps", "global_steps", "iterations", "iters", "epochs")
