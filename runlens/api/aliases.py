"""`alias`: gives a name the keys that it means, or takes them away."""

from __future__ import annotations

import json
from collections.abc import Sequence

from runlens.api.ledger import open_ledger, require_name, signed
from runlens.model.errors import UsageError
from runlens.model.marks import ALIAS
from runlens.model.values import clean_text
from runlens.query.asking import Asker
from runlens.query.filter.keys import Keys, suggestion
from runlens.query.filter.parser import unquote_key
from runlens.query.filter.terms import BARE_COLUMNS


def change_alias(asker: Asker, name: str | None, keys: Sequence[str], *, remove: bool) -> list[str]:
    """Sets or removes the alias, and returns the notes on that."""
    if name is None:
        raise UsageError("say which alias to remove: `runlens alias` lists them")
    name = clean_text(unquote_key(name))
    if not remove:
        return _set(asker, name, keys)
    _remove(asker, name, keys)
    return [f"removed {', '.join(keys)} from {name}" if keys else f"removed the alias {name}"]


def _set(asker: Asker, name: str, typed: Sequence[str]) -> list[str]:
    """Gives the name these keys, in place of any that it had. Returns notes."""
    keys = [clean_text(unquote_key(key)) for key in typed]
    keys = [key for key in dict.fromkeys(keys) if key != name]
    for each in (name, *keys):
        require_name(each, "an alias or a key")
    if name in (*BARE_COLUMNS, "tag") or name.startswith(("params.", "metrics.", "run.")):
        raise UsageError(f"{name} has a meaning of its own in a filter: choose another name")
    if not keys:
        raise UsageError(f"give the other keys that {name} means: runlens alias {name} KEY...")
    known = {each.key for each in Keys(asker.connection(), []).known()}
    keys = [
        key if key in known else key.removeprefix("params.").removeprefix("metrics.")
        for key in keys
    ]
    with open_ledger(asker) as ledger:
        others = [(m, run) for m, run in ledger.bound if (m.kind, m.name) != (ALIAS, name)]
        for other in (mark for mark, _ in others if mark.kind == ALIAS):
            if shared := {name, *keys} & {other.name, *json.loads(other.value)}:
                raise UsageError(
                    f"{min(shared)} is part of the alias {other.name}: give that one all the keys, "
                    f"or first run `runlens alias {other.name} --remove`"
                )
        ledger.bound = [*others, (signed(ALIAS, json.dumps(keys))._replace(name=name), None)]
    return [f"no run has {key} yet{suggestion(key, known)}" for key in keys if key not in known]


def _remove(asker: Asker, name: str, typed: Sequence[str]) -> None:
    """With keys, only those go."""
    keys = [unquote_key(key) for key in typed]
    with open_ledger(asker) as ledger:
        old = next((m for m, _ in ledger.bound if (m.kind, m.name) == (ALIAS, name)), None)
        if old is None:
            raise UsageError(f"there is no alias {name}: `runlens alias` lists them")
        if unknown := set(keys).difference(json.loads(old.value)):
            raise UsageError(f"the alias {name} does not have the key {min(unknown)}")
        ledger.bound.remove((old, None))
        if left := [key for key in json.loads(old.value) if keys and key not in keys]:
            ledger.bound.append((signed(ALIAS, json.dumps(left))._replace(name=name), None))
