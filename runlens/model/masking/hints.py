"""A quick test that lets nearly every value skip the masking."""

from __future__ import annotations

import re
from itertools import groupby

from runlens.model.masking.shapes import DOUBTFUL_PREFIXES

# Every name and shape that is masked holds one of these, in lower case. None has a comma.
HINTS = (
    *("key", "token", "://", "pass", "secret", "auth", "cred", "pw", "bearer", "cookie", "jwt"),
    *("@", "%40", "sig=", "signature=", "login", "curl", "mysql", "hooks", "api.telegram"),
    *("hf_", "k_live_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "glpat-", "xox"),
    *("hub_pat", "lab_pat", "gh_pat", "wandb_v1_", "akia", "asia", "aiza", "ya29.", "eyj"),
    *("npm_", "pypi-", "gsk_", "sk_test_", "dapi", "undefined", "sg."),
    *map(str.lower, DOUBTFUL_PREFIXES),
)
# Grouping them by their first character halves the time of a search.
_HINT = re.compile(
    "|".join(
        f"{re.escape(first)}(?:{'|'.join(re.escape(hint[1:]) for hint in hints)})"
        for first, hints in groupby(sorted(HINTS), lambda hint: hint[0])
    )
)
_SHORT, _LONGEST_SPLIT, _MOST_REMEMBERED = 100, 4000, 10_000
_harmless: set[str] = set()  # pieces between commas that hold no hint


def may_hold_secret(text: str) -> bool:
    if len(text) <= _SHORT:
        return bool(_HINT.search(text.lower()))
    if len(text) > _LONGEST_SPLIT:
        return any(map(text.lower().__contains__, HINTS))
    # The JSON of runs is mostly the same, so only the pieces that are new are searched.
    new = set(text.split(",")) - _harmless
    if _HINT.search(",".join(new).lower()):
        return True
    if len(_harmless) > _MOST_REMEMBERED:
        _harmless.clear()
    _harmless.update(piece for piece in new if len(piece) <= _SHORT)
    return False
