"""The names that people give their configs. The walk needs these, and no others of names.py."""

_CONFIG_STEMS = (
    *("config", "cfg", "conf", "configuration", "args", "arguments", "params", "parameters"),
    *("hparams", "hyperparams", "hyperparameters", "hyper_parameters", "hyp", "settings"),
    *("options", "opts", "opt", "flags", "variant"),
    *(
        f"{which}_{what}"
        for which in ("run", "train", "training", "exp", "experiment", "used", "resolved", "model")
        for what in ("config", "args", "params")
    ),
    *("config_used", "config_resolved", "config_snapshot"),
)
_CONFIGS = [f"{stem}.{end}" for stem in _CONFIG_STEMS for end in ("yaml", "yml", "json", "toml")]
RANKS = {name: rank for rank, name in enumerate(_CONFIGS)}
CONFIGS = frozenset(_CONFIGS)
