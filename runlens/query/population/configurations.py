"""What `--over` groups by: every param that varies, less the seeds and their echoes."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime

from runlens.model.derivations import Derivation, following
from runlens.model.values import BOOL, EXACT_LIMIT, FLOAT, INT, LIST, NULL, STR
from runlens.model.worth import OBJECT_ADDRESS
from runlens.query.cells import fetch_cells
from runlens.query.filter.alias_terms import recorded_keys
from runlens.query.filter.selection import Selection
from runlens.query.filter.terms import ParamTerm, Term, ordered, param_identity
from runlens.query.population.echoes import Echoes, RunFacts, Texts, may_echo
from runlens.query.statement import Sql
from runlens.store.reading import id_list

Values = dict[int, tuple[int, str]]  # a param's type and text, by run id


class Configurations:
    """Sorts the params that vary among the runs of `ids`, apart from the seeds and the `named`.

    `varying` has them all. Each is in `splitting`, or else in `ignored`: the `echoes`, and the
    texts of dicts. `patterns` has, for each echo that is a text, what remains of it in each run.
    """

    def __init__(
        self,
        selection: Selection,
        ids: Callable[[Sql], str],
        seeds: Sequence[Term],
        named: Sequence[Term],
    ) -> None:
        self._selection, self._database, self._ids = selection, selection.database, ids
        self._seeds = seeds
        self._apart = [term for term in (*seeds, *named) if isinstance(term, ParamTerm)]
        self._sort_columns: dict[int, str] = {}
        self._with_addresses: set[int] = set()
        samples = self._varying_keys()
        self.varying: list[Term] = [each.term(ParamTerm) for each in selection.keys.known(samples)]
        self.ignored: list[Term] = []
        self.patterns: dict[Term, Texts] = {}
        self._take_stated_patterns(samples)
        if suspects := [term for term in self._suspects(samples) if term not in self.ignored]:
            self._judge(suspects)
        dicts = self._spelled_out(samples)
        self.echoes = [term for term in self.ignored if term not in dicts]
        self.patterns = {term: texts for term, texts in self.patterns.items() if term not in dicts}
        self.ignored = [*self.echoes, *dicts]
        self._recorded = [term for term in self.varying if term not in self.ignored]
        # By key id, the alias that stands for a recorded key.
        self._aliases = {
            each.id: term
            for alias in selection.keys.aliases_among(term.key_id for term in self._recorded)
            for term in [alias.term(ParamTerm)]
            for each in alias.members
        }
        self.splitting = self._aliased(self._recorded)
        self.varying = self._aliased(self.varying)

    def _aliased(self, terms: list[Term]) -> list[Term]:
        own = (t if t in self.ignored else self._aliases.get(t.key_id, t) for t in terms)
        return list(dict.fromkeys(own))

    def _renamed(self, sql: Sql, name: str) -> str:
        """SQL for a param's key or its id, under which the keys of one alias are the same."""
        cases = [
            f"WHEN {sql.value(term.key)} THEN {sql.value(alias.key)}"
            if sql.public
            else f"WHEN {term.key_id:d} THEN {alias.key_id:d}"
            for term in self._recorded
            if (alias := self._aliases.get(term.key_id))
        ]
        return f"CASE {name} {' '.join(cases)} ELSE {name} END" if cases else name

    def key(self, sql: Sql) -> str:
        """One text that is equal for runs of one configuration, however many params it has."""
        if sql.public:
            keys = [key for term in self._apart for key in recorded_keys(term).values()]
            apart = ", ".join(map(sql.value, [*keys, *(term.key for term in self.ignored)]))
            table, name, test = "params", "p.key", f"p.key NOT IN ({apart})" if apart else "1 = 1"
        else:
            # The "+ 0" stops the planner from seeking each key. A run has few rows.
            test = f"p.key_id + 0 IN ({id_list(term.key_id for term in self._recorded)})"
            table, name = "rl_param", "p.key_id"
        name = self._renamed(sql, name)
        # Doubling the commas of a value keeps it from being taken for two params.
        item = f"{name} || '=' || replace({param_identity(sql)}, ',', ',,')"
        sql.has_value_subquery = True
        return sql.dialect.joined_text(item, f"{table} p WHERE p.run_id = r.id AND {test}", name)

    def order(self, sql: Sql, term: Term, descending: bool) -> list[str]:
        """The ORDER BY terms of a varying key. One is enough if its values are all of one sort."""
        if isinstance(term, ParamTerm) and (column := self._sort_columns.get(term.key_id)):
            value = term.select(sql, lambda row: f"{row}.{column}")
            return [ordered(sql.natural(value) if column == "text" else value, descending)]
        return [*term.order(sql, descending), ordered(term.group_key(sql), descending)]

    def _varying_keys(self) -> dict[int, tuple[int, int]]:
        """The id of each key that varies and is not apart, with two runs that have it."""
        sql = self._selection.new_sql()
        apart = [key_id for term in self._apart for key_id in recorded_keys(term)]
        others = f"AND p.key_id NOT IN ({id_list(apart)}) " if apart else ""
        rows = self._database.rows(
            f"WITH chosen AS ({self._ids(sql)}) SELECT p.key_id, min(p.run_id), max(p.run_id), "
            "count(*) < (SELECT count(*) FROM chosen), min(p.type), max(p.type), "
            "min(p.text), max(p.text), min(p.num), max(p.num), count(p.num) = count(*) "
            f"FROM rl_param p WHERE p.run_id IN (SELECT id FROM chosen) {others}GROUP BY p.key_id",
            sql.params,
        )
        found = {}
        for key_id, first, last, lacked, low_type, high_type, *texts, low, high, numeric in rows:
            differs = texts[0] != texts[1]
            self._with_addresses |= {key_id} if any(map(OBJECT_ADDRESS.search, texts)) else set()
            if numeric and max(-low, high) < EXACT_LIMIT:
                self._sort_columns[key_id], differs = "num", low != high
            elif numeric and low == high and differs:
                differs = self._spells_differently(key_id)
            elif low_type != high_type:
                differs = True
            elif low_type > FLOAT:
                self._sort_columns[key_id] = "text"
            if lacked or differs:
                found[key_id] = first, last
        return found

    def _spells_differently(self, key_id: int) -> bool:
        """Whether huge numbers that share a float are different numbers."""
        sql = self._selection.new_sql()
        statement = (
            f"SELECT count(DISTINCT {param_identity(sql)}) > 1 FROM rl_param p "
            f"WHERE p.key_id = {key_id:d} AND p.run_id IN ({self._ids(sql)})"
        )
        return bool(self._database.value(statement, sql.params))

    def _take_stated_patterns(self, samples: dict[int, tuple[int, int]]) -> None:
        """A config may say that a param is made from a seed, or from the run's own folder.

        Its text as written is then its pattern, since all else that it refers to is a param too.
        """
        sampled = self._stated(id_list({run for pair in samples.values() for run in pair}))
        keys = {key for own in sampled.values() for key in own}
        terms = [term for term in self.varying if term.key in keys]
        if not terms:
            return
        sql = self._selection.new_sql()
        run_ids = [run for (run,) in self._database.rows(self._ids(sql), sql.params)]
        stated, values = self._stated(id_list(run_ids)), self._values(terms, run_ids)
        for term in terms:
            self.ignored.append(term)
            self.patterns[term] = {
                run: stated.get(run, {}).get(term.key, text)
                for run, (kind, text) in values[term.key_id].items()
                if kind != NULL
            }

    def _stated(self, run_ids: str) -> dict[int, dict[str, str]]:
        rows = self._database.rows(
            f"SELECT run_id, details FROM rl_details WHERE run_id IN ({run_ids}) "
            "AND details LIKE :stating",
            {"stating": '%"derived_params"%'},
        )
        seeds, found = [term.key for term in self._seeds if isinstance(term, ParamTerm)], {}
        for run, details in rows:
            stated = json.loads(details).get("derived_params", ())
            derivations = {d["param"]: Derivation(d["text"], d["origins"]) for d in stated}
            found[run] = following(derivations, seeds)
        return found

    def _spelled_out(self, samples: dict[int, tuple[int, int]]) -> list[Term]:
        """The printed dicts whose fields are params too. Equal dicts may be printed differently."""
        printed = self._database.rows(
            "SELECT DISTINCT key_id FROM rl_param WHERE text LIKE '{%' AND run_id IN "
            f"({id_list({first for first, _ in samples.values()})})"
        )
        found = []
        for term in (term for term in self.varying if (term.key_id,) in map(tuple, printed)):
            sql = self._selection.new_sql()
            has_fields = (
                "SELECT 1 FROM rl_param f JOIN rl_key k ON k.id = f.key_id WHERE f.run_id = p.run_id "
                f"AND substr(k.key, 1, {len(term.key) + 1}) = {sql.value(term.key + '.')}"
            )
            statement = (
                f"SELECT 1 FROM rl_param p WHERE p.key_id = {term.key_id:d} AND p.run_id IN "
                f"({self._ids(sql)}) AND NOT (p.text LIKE '{{%' AND EXISTS ({has_fields})) LIMIT 1"
            )
            if not self._database.rows(statement, sql.params):
                found.append(term)
        return found

    def _suspects(self, samples: dict[int, tuple[int, int]]) -> list[Term]:
        """The keys that their two sample runs do not show to be real params."""
        run_ids = {run for pair in samples.values() for run in pair}
        values, runs = self._values(self.varying, run_ids), self._facts(run_ids)

        def is_suspect(term: Term, run: int) -> bool:
            kind, text = values[term.key_id][run]
            if kind in (INT, FLOAT):
                return "seed" in term.key.lower() or float(text) >= 1e9
            return kind == NULL or (kind != BOOL and may_echo(runs[run], text))

        def has_address(term: Term) -> bool:
            texts = (values[term.key_id][run][1] for run in samples[term.key_id])
            return term.key_id in self._with_addresses or any(map(OBJECT_ADDRESS.search, texts))

        return [
            t
            for t in self.varying
            if has_address(t) or all(is_suspect(t, run) for run in samples[t.key_id])
        ]

    def _judge(self, suspects: Sequence[Term]) -> None:
        sql = self._selection.new_sql()
        run_ids = [run for (run,) in self._database.rows(self._ids(sql), sql.params)]
        values, echoes = self._values(suspects, run_ids), Echoes(self._facts(run_ids))
        for term in suspects:
            own = values[term.key_id]
            texts = {run: text for run, (kind, text) in own.items() if kind != NULL}
            kinds = {kind for kind, _ in own.values()} - {NULL}
            if kinds <= {INT, FLOAT}:
                is_a_seed = "seed" in term.key.lower() and echoes.follows_seed(texts)
                if is_a_seed or echoes.is_start(texts):
                    self.ignored.append(term)
            elif kinds & {STR, LIST} and (patterns := echoes.patterns(term.key, texts)):
                self.ignored.append(term)
                self.patterns[term] = patterns

    def _values(self, terms: Sequence[Term], run_ids: Iterable[int]) -> dict[int, Values]:
        found: dict[int, Values] = defaultdict(dict)
        statement = (
            f"SELECT key_id, run_id, type, text FROM rl_param WHERE run_id IN ({id_list(run_ids)}) "
            f"AND key_id + 0 IN ({id_list(term.key_id for term in terms)})"
        )
        for key_id, run, kind, text in self._database.rows(statement):
            found[key_id][run] = kind, text
        return found

    def _facts(self, run_ids: Iterable[int]) -> dict[int, RunFacts]:
        rows = self._database.rows(
            "SELECT id, name, path, native_id, task_id, started_at FROM runs "
            f"WHERE id IN ({id_list(run_ids)})"
        )
        seeds = fetch_cells(self._database, [row[0] for row in rows], self._seeds)
        return {
            run: RunFacts(
                name,
                (path or name).rpartition("/")[2],
                tuple(filter(None, ids)),
                datetime.fromisoformat(start).replace(tzinfo=UTC) if start else None,
                tuple(None if seed is None else str(seed) for seed in own.values()),
            )
            for (run, name, path, *ids, start), own in zip(rows, seeds, strict=True)
        }
