"""Resolves the keys that people type, and labels keys so that they can be typed."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from runlens.model.errors import UsageError
from runlens.model.values import clean_text
from runlens.query.aliases import Aliases, alias_note, aliases_of, with_figures
from runlens.query.filter.alias_terms import MetricAliasTerm, ParamAliasTerm, PickedAliasTerm
from runlens.query.filter.curve_terms import LastValueTerm, PickedTerm
from runlens.query.filter.parser import split_keys, unquote_key
from runlens.query.filter.periods import period_term
from runlens.query.filter.tag_values import tag_keys, tag_value_term
from runlens.query.filter.terms import (
    BARE_COLUMNS,
    COLUMNS,
    ColumnTerm,
    KeyedTerm,
    MetricTerm,
    ParamTerm,
    TagTerm,
    Term,
)
from runlens.store.reading import ReadConnection, id_list

if TYPE_CHECKING:
    from runlens.query.picks import Picks

_PREFIXES: dict[str, type[KeyedTerm]] = {"params": ParamTerm, "metrics": MetricTerm}
# ORDER BY with LIMIT makes each subquery one lookup in an index. With EXISTS, PostgreSQL would hash
# the whole table.
_KNOWN = """
    SELECT k.id, k.key,
        (SELECT 1 FROM rl_param p WHERE p.key_id = k.id ORDER BY p.num LIMIT 1) IS NOT NULL,
        (SELECT 1 FROM rl_metric m WHERE m.key_id = k.id ORDER BY m.value LIMIT 1) IS NOT NULL,
        (SELECT s.rule FROM rl_series s WHERE s.key_id = k.id AND s.rule <> 'axis'
            ORDER BY s.run_id LIMIT 1) IS NOT NULL,
        (SELECT 1 FROM rl_param p WHERE p.key_id = k.id AND p.num IS NOT NULL
            ORDER BY p.num LIMIT 1) IS NOT NULL
    FROM rl_key k"""
_ALIAS_IDS = 2**40  # an alias has the id of its first key plus this, which no stored key has


class Known(NamedTuple):
    id: int
    key: str
    is_param: bool
    is_stored_metric: bool  # a run with a param and a curve of this name stores no such metric
    is_curve: bool = False
    is_number: bool = False  # as a param, in some run
    members: tuple[Known, ...] = ()  # of an alias, those of its keys that some run has

    @property
    def is_metric(self) -> bool:
        return self.is_stored_metric or self.is_curve

    @property
    def param_wins(self) -> bool:
        """Whether the bare key means the param though it is a metric too, as a logged `lr` is."""
        return self.is_number and self.is_curve

    def has(self, kind: type[KeyedTerm]) -> bool:
        return self.is_param if kind is ParamTerm else self.is_metric

    def term(self, kind: type[KeyedTerm]) -> KeyedTerm:
        """The term, labelled with a prefix wherever the bare key would mean something else."""
        key = self.key
        reserved = key in BARE_COLUMNS or key == "tag" or key.startswith("-")
        prefixed = key.partition(".")[0] in (*_PREFIXES, "run") and "." in key
        is_sole = kind is ParamTerm and self.param_wins and not self.is_stored_metric
        needs_prefix = reserved or prefixed or (self.is_param and self.is_metric and not is_sole)
        label = f"{kind.view}.{key}" if needs_prefix else key
        return self.param(label) if kind is ParamTerm else kind(label, key, self.id)

    def param(self, label: str) -> ParamTerm:
        if members := {each.id: each.key for each in self.members if each.is_param}:
            return ParamAliasTerm(label, self.key, self.id, members)
        return ParamTerm(label, self.key, self.id)


def suggestion(word: str, choices: Iterable[str]) -> str:
    """`; did you mean …?`, or nothing."""
    from difflib import get_close_matches

    listed = list(dict.fromkeys(choices))
    endings = [choice for choice in listed if choice.endswith(("." + word, "/" + word))]
    near = list(dict.fromkeys(endings + get_close_matches(word, listed, cutoff=0.6)))[:3]
    return f"; did you mean {' or '.join(near)}?" if near else ""


class Keys:
    def __init__(self, database: ReadConnection, notes: list[str]) -> None:
        self.database = database
        self.notes = notes
        self.picks: Picks | None = None  # set by `--at`, before any key is resolved
        self._terms: dict[str, Term] = {}

    def metric(self, known: Known, label: str | None = None) -> KeyedTerm:
        """The key as a metric. A curve's means its last value, or that at the point of `--at`."""
        label = label or known.term(MetricTerm).label
        if known.members:
            return self._aliased_metric(known, label)
        if known.is_curve and self.picks:
            return PickedTerm(label, known.key, known.id, self.picks)
        if known.is_curve and known.is_param:
            return LastValueTerm(label, known.key, known.id, self._recorded(f"{known.key}:last").id)
        return MetricTerm(label, known.key, known.id)

    def _aliased_metric(self, known: Known, label: str) -> KeyedTerm:
        members = {}
        for each in (each for each in known.members if each.is_metric):
            members[each.id] = each.key
            if each.is_curve and each.is_param and not self.picks:  # as in `LastValueTerm`
                last = self._recorded(f"{each.key}:last")
                members[last.id] = last.key
        if known.is_curve and self.picks:
            return PickedAliasTerm(label, known.key, known.id, self.picks, members)
        return MetricAliasTerm(label, known.key, known.id, members)

    def _term(self, kind: type[KeyedTerm], known: Known, label: str) -> KeyedTerm:
        if known.members:
            self.note_alias(known.key)
        return self.metric(known, label) if kind is MetricTerm else known.param(label)

    @cached_property
    def aliases(self) -> Aliases:
        return aliases_of(self.database)

    def note_alias(self, name: str) -> None:
        if (note := alias_note(self.aliases, name)) not in self.notes:
            self.notes.append(note)

    @cached_property
    def _aliased(self) -> dict[str, Known]:
        """The aliases that mean more than their own name in this index."""
        meanings, found = with_figures(self.aliases), {}
        for name, keys in meanings.items():
            members = tuple(each for each in map(self._recorded, keys) if each.id)
            if any(each.key != name for each in members):
                found[name] = Known(
                    _ALIAS_IDS + members[0].id,
                    name,
                    is_param=any(each.is_param for each in members),
                    is_stored_metric=any(each.is_stored_metric for each in members),
                    is_curve=any(each.is_curve for each in members),
                    is_number=any(each.is_number for each in members),
                    members=members,
                )
        return found

    def aliases_among(self, key_ids: Iterable[int]) -> list[Known]:
        """The aliases that give one of these keys another name. The answer says that it used them."""
        ids = set(key_ids)
        found = [
            alias
            for alias in self._aliased.values()
            if any(each.id in ids and each.key != alias.key for each in alias.members)
        ]
        for alias in found:
            self.note_alias(alias.key)
        return found

    def merged(self, by_key: dict[int, dict[int, Any]]) -> dict[int, dict[int, Any]]:
        """Values by key id and run, with an alias in the place of its keys."""
        for alias in self.aliases_among(by_key):
            own = (by_key.pop(each.id, {}) for each in reversed(alias.members))
            by_key[alias.id] = {run: value for by_run in own for run, value in by_run.items()}
        return by_key

    def _note_curves_passed_over(self, known: Known) -> None:
        ids = id_list(each.id for each in known.members or [known])
        count = self.database.value(
            f"SELECT count(DISTINCT s.run_id) FROM rl_series s WHERE s.key_id IN ({ids}) AND NOT "
            f"EXISTS (SELECT 1 FROM rl_param p WHERE p.run_id = s.run_id AND p.key_id IN ({ids}))"
        )
        if count:
            runs = "1 run has" if count == 1 else f"{count:,} runs have"
            self.notes.append(
                f"{known.key} means the param; {runs} only a curve of that name, "
                f"which is metrics.{known.key}"
            )

    def known(self, key_ids: Iterable[int] | None = None) -> list[Known]:
        """The keys with these ids, which may be aliases'; or else all that runs recorded."""
        ids = None if key_ids is None else set(key_ids)
        where = "" if ids is None else f" WHERE k.id IN ({id_list(ids)})"
        found = [Known(*row) for row in self.database.rows(_KNOWN + where + " ORDER BY k.id")]
        if ids and max(ids) > _ALIAS_IDS:
            found += [alias for alias in self._aliased.values() if alias.id in ids]
        return sorted(found, key=lambda each: each.id % _ALIAS_IDS)

    def fitting(self, fits: Callable[[str], bool]) -> list[Known]:
        """The keys whose names pass a test. An alias that passes takes the place of its keys."""
        aliases = [alias for alias in self._aliased.values() if fits(alias.key)]
        covered = {each.id for alias in aliases for each in alias.members}
        return aliases + [k for k in self.known() if fits(k.key) and k.id not in covered]

    def labels(self) -> list[str]:
        """Every key that can be asked for."""
        kinds = _PREFIXES.values()
        found = [each.term(kind).label for each in self.known() for kind in kinds if each.has(kind)]
        return [
            *found,
            *(name for name in self._aliased if name not in found),
            *(key for key in tag_keys(self.database) if key not in found),
            *BARE_COLUMNS,
            "tag",
        ]

    def find(self, key: str) -> Known:
        return self._aliased.get(key) or self._recorded(key)

    def _recorded(self, key: str) -> Known:
        rows = self.database.rows(_KNOWN + " WHERE k.key = :key", {"key": clean_text(key)})
        return Known(*rows[0]) if rows else Known(0, key, False, False)

    def is_used(self, key: str) -> bool:
        found = self.find(key)
        return found.is_param or found.is_metric

    def resolve_all(self, keys: str | Sequence[str] | None) -> list[Term]:
        return [self.resolve(key) for key in dict.fromkeys(split_keys(keys))]

    def resolve_order(self, keys: str | Sequence[str] | None) -> list[tuple[Term, bool]]:
        """Each key, and whether a leading minus makes it descend."""
        return [(self.resolve(key.removeprefix("-")), key[0] == "-") for key in split_keys(keys)]

    def resolve(self, typed: str, prefer: type[KeyedTerm] | None = None) -> Term:
        if prefer is not None:
            return self._resolve(unquote_key(typed), prefer)
        if typed not in self._terms:
            self._terms[typed] = self._resolve(unquote_key(typed), None)
        return self._terms[typed]

    def _resolve(self, label: str, prefer: type[KeyedTerm] | None) -> Term:
        if label == "tag":
            return TagTerm(label, label)
        prefix, _, rest = label.partition(".")
        if label in BARE_COLUMNS or (prefix == "run" and rest in COLUMNS):
            return ColumnTerm(label, rest or label)
        kind = _PREFIXES.get(prefix) if rest else None
        if kind and (found := self.find(rest)).has(kind):
            return self._term(kind, found, label)
        found = self.find(label)
        if found.param_wins and prefer is None:
            self._note_curves_passed_over(found)
        elif found.is_param and found.is_metric and prefer is None:
            raise UsageError(
                f"{label} is both a param and a metric: say params.{label} or metrics.{label}"
            )
        if found.is_param or found.is_metric:
            both = prefer if found.is_param and found.is_metric else None
            return self._term(both or (ParamTerm if found.is_param else MetricTerm), found, label)
        if tagged := tag_value_term(self.database, label):
            return tagged
        if period := period_term(self.database, label):
            return period
        if label == "label":  # a user's own key of this name comes first
            return ColumnTerm(label, label)
        columns = [f"run.{label}"] if label in COLUMNS else []
        hint = suggestion(rest if kind else label, columns or self.labels())
        if kind is None:
            raise UsageError(f"no run has the key {label}{hint or '; `runlens keys` lists them'}")
        self.notes.append(f"no run has {label}{hint}")
        return kind(label, rest)
