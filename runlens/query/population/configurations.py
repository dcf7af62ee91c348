"""What `--over` groups by: every param that varies, less the seeds and their echoes."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import UTC, datetime
from functools import cached_property

from runlens.model.derivations import Derivation, following
from runlens.model.values import BOOL, FLOAT, INT, LIST, NULL, STR, param_identity_of
from runlens.model.worth import OBJECT_ADDRESS
from runlens.query.cells import fetch_cells
from runlens.query.filter.alias_terms import recorded_keys
from runlens.query.filter.selection import Selection
from runlens.query.filter.terms import ParamTerm, Term, ordered, param_identity
from runlens.query.param_values import (
    Counts,
    Values,
    count_values,
    ids_of,
    read_sums,
    read_values,
    sums_without,
)
from runlens.query.population.echoes import Echoes, RunFacts, Texts, may_echo
from runlens.query.population.ordering import places_by, values_under
from runlens.query.population.start_times import times_in
from runlens.query.population.variation import Variation, first_and_last, variation_of
from runlens.query.sampling import spread
from runlens.query.statement import Sql
from runlens.store.reading import Lookup, id_list

_WITNESSES = 30  # runs
_FEW_SEEDS = 3  # keys, which are quick enough to look up for each run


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
        self._apart_ids = {key_id for term in self._apart for key_id in recorded_keys(term)}
        sql = selection.new_sql()
        self._run_ids = ids_of(self._database, ids(sql), sql.params)
        self._variations: dict[int, Variation] = {}
        self._seed_counts: dict[int, Counts] = {}
        self._survey()
        samples = first_and_last(self._database, self._run_ids, self._variations)
        self.varying: list[Term] = [each.term(ParamTerm) for each in selection.keys.known(samples)]
        self.ignored: list[Term] = []
        self.patterns: dict[Term, Texts] = {}
        self._take_stated_patterns(samples)
        if suspects := [term for term in self._suspects(samples) if term not in self.ignored]:
            self._judge(self._not_cleared(suspects))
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
        self._lookup: Lookup | None = None
        self.splitting = self._aliased(self._recorded)
        self.varying = self._aliased(self.varying)

    def _survey(self) -> None:
        counted = {t.key_id for t in self._seeds} if len(self._seeds) > _FEW_SEEDS else set()
        for key_id, counts in count_values(
            self._database, self._run_ids, self._apart_ids - counted
        ):
            if key_id in self._apart_ids:
                self._seed_counts[key_id] = counts
            elif variation := variation_of(counts, len(self._run_ids)):
                self._variations[key_id] = variation

    @cached_property
    def _sums(self) -> dict[int, int]:
        return read_sums(self._database, self._run_ids)

    @property
    def _is_plain(self) -> bool:
        """Whether the runs of a group differ in no params but the seeds."""
        terms = (*self._seeds, *self._apart, *self.varying)
        return not self.ignored and all(type(term) is ParamTerm for term in terms)

    @cached_property
    def may_repeat_a_seed(self) -> bool:
        """False if the sums show that no group has a seed twice, which spares looking seeds up."""
        if self.sums_tell_seeds or (self._is_plain and len(self._seeds) == 1):
            return len(set(self._sums.values())) < len(self._sums)
        return True

    @cached_property
    def sums_tell_seeds(self) -> bool:
        """Whether every run has a seed, and two of a group have the same just if their sums are equal.

        A seed that is null counts as one that is absent, though their hashes differ.
        """
        runs, null = len(self._run_ids), (NULL, "null")
        everywhere = [own for own in self._seed_counts.values() if sum(own.values()) == runs]
        return (
            self._is_plain
            and any(null not in own for own in everywhere)
            and all(own in everywhere for own in self._seed_counts.values() if null in own)
        )

    def _aliased(self, terms: list[Term]) -> list[Term]:
        own = (t if t in self.ignored else self._aliases.get(t.key_id, t) for t in terms)
        return list(dict.fromkeys(own))

    def key(self, sql: Sql) -> str:
        """A value that is equal for runs of one configuration, however many params it has."""
        if sql.public:
            return self._public_key(sql)
        self._lookup = self._lookup or self._database.lookup(self.numbers)
        number = f"CAST({self._lookup('r.id', sql.value)[1]} AS integer)"
        return f"nullif({number}, {self.bare_runs[0]:d})" if self.bare_runs else number

    @cached_property
    def bare_runs(self) -> list[int]:
        """The runs with none of the params that split groups. Their `key` is NULL."""
        if not all(self._variations[term.key_id].is_lacked for term in self._recorded):
            return []
        keys = id_list(term.key_id for term in self._recorded)
        return ids_of(
            self._database,
            f"SELECT r.id FROM rl_run r WHERE r.id IN ({id_list(self._run_ids)}) AND NOT EXISTS "
            f"(SELECT 1 FROM rl_param p WHERE p.run_id = r.id AND p.key_id + 0 IN ({keys}))",
        )

    def has_any(self, run_id: str) -> str:
        """A test that a run has a configuration, if only of params that all runs share."""
        ignored = {term.key_id for term in self.ignored}
        others = id_list({0, *self._apart_ids, *ignored})  # no key is 0
        return (
            f"EXISTS (SELECT 1 FROM rl_param p WHERE p.run_id = {run_id} "
            f"AND p.key_id + 0 NOT IN ({others}))"
        )

    def _public_key(self, sql: Sql) -> str:
        keys = [key for term in self._apart for key in recorded_keys(term).values()]
        apart = ", ".join(map(sql.value, [*keys, *(term.key for term in self.ignored)]))
        test = f"p.key NOT IN ({apart})" if apart else "1 = 1"
        cases = [
            f"WHEN {sql.value(term.key)} THEN {sql.value(alias.key)}"
            for term in self._recorded
            if (alias := self._aliases.get(term.key_id))
        ]
        name = f"CASE p.key {' '.join(cases)} ELSE p.key END" if cases else "p.key"
        # Doubling the commas of a value keeps it from being taken for two params.
        item = f"{name} || '=' || replace({param_identity(sql)}, ',', ',,')"
        sql.has_value_subquery = True
        return sql.dialect.joined_text(item, f"params p WHERE p.run_id = r.id AND {test}", name)

    @cached_property
    def numbers(self) -> dict[int, int]:
        """For each run, the id of the first run of its configuration.

        It comes from the sum of the run's hashes, so only the params that do not count are read.
        The keys that are named split groups anyway, so they may stay in the sum.
        """
        left_out = [t for t in self._apart if t in self._seeds or not t.is_stored]
        without = {key_id for term in left_out for key_id in recorded_keys(term)}
        renamed = [term for term in self._recorded if term.key_id in self._aliases]
        without |= {term.key_id for term in (*self.ignored, *renamed)}
        marks: dict[int, object] = {**sums_without(self._database, self._sums, without)}
        if renamed:
            text = self._texts(renamed, self._values(renamed, self._run_ids))
            marks = {run: (total, text(run)) for run, total in marks.items()}
        firsts: dict[object, int] = {}
        numbers = dict(zip(marks, map(firsts.setdefault, marks.values(), marks), strict=True))
        bare = self.bare_runs
        return numbers | dict.fromkeys(bare, bare[0]) if bare else numbers

    def _texts(self, terms: Sequence[Term], values: dict[int, Values]) -> Callable[[int], str]:
        """Spells these params of a run, with the keys of one alias under one name."""
        names = sorted((self._aliases.get(t.key_id, t).key_id, t.key_id) for t in terms)
        return lambda run: ",".join(
            f"{name}={param_identity_of(*value).replace(',', ',,')}"
            for name, key_id in names
            if (value := values[key_id].get(run))
        )

    def read(self, run_ids: Collection[int]) -> dict[int, Values]:
        """The runs' values of the params that split groups."""
        aliases = (term for term in self.splitting if isinstance(term, ParamTerm))
        key_ids = {key_id for term in aliases for key_id in recorded_keys(term)}
        return read_values(self._database, sorted(run_ids), key_ids)

    def places(
        self, run_ids: Sequence[int], terms: Sequence[ParamTerm], values: dict[int, Values]
    ) -> dict[int, int]:
        """Numbers the runs' configurations in the order of the terms, and then of all their text."""
        columns = [places_by(values_under(term, values), run_ids) for term in terms]
        ranks = list(zip(*columns, strict=True)) if columns else [()] * len(run_ids)
        ties = Counter(ranks)
        text = self._texts(self._recorded, values)
        # A run with none of the params comes last.
        whole = [
            (*rank, not (own := text(run)), own) if ties[rank] > 1 else rank
            for run, rank in zip(run_ids, ranks, strict=True)
        ]
        places = {rank: at for at, rank in enumerate(sorted(set(whole)))}
        return dict(zip(run_ids, map(places.__getitem__, whole), strict=True))

    def order(self, sql: Sql, term: Term, descending: bool) -> list[str]:
        """The ORDER BY terms of a varying key. One is enough if its values are all of one sort."""
        variation = self._variations.get(term.key_id)
        if isinstance(term, ParamTerm) and variation and (column := variation.sort_column):
            value = term.select(sql, lambda row: f"{row}.{column}")
            return [ordered(sql.natural(value) if column == "text" else value, descending)]
        return [*term.order(sql, descending), ordered(term.group_key(sql), descending)]

    def _take_stated_patterns(self, samples: dict[int, tuple[int, int]]) -> None:
        """A config may say that a param is made from a seed, or from the run's own folder.

        Its text as written is then its pattern, since all else that it refers to is a param too.
        """
        sampled = self._stated(id_list({run for pair in samples.values() for run in pair}))
        keys = {key for own in sampled.values() for key in own}
        terms = [term for term in self.varying if term.key in keys]
        if not terms:
            return
        stated, values = self._stated(id_list(self._run_ids)), self._values(terms, self._run_ids)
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
            at_an_end = self._variations[term.key_id].ends_have_address
            return at_an_end or any(map(OBJECT_ADDRESS.search, texts))

        return [
            t
            for t in self.varying
            if has_address(t) or all(is_suspect(t, run) for run in samples[t.key_id])
        ]

    def _not_cleared(self, suspects: Sequence[Term]) -> list[Term]:
        """An echo is one in every run, so a single run can spare reading a key for all of them."""
        run_ids = spread(self._run_ids, _WITNESSES)
        values, runs = self._values(suspects, run_ids), self._facts(run_ids)

        def is_cleared(term: Term) -> bool:
            variation, own = self._variations[term.key_id], values[term.key_id]
            texts = [(runs[run], text) for run, (kind, text) in own.items() if kind != NULL]
            if variation.kinds <= {INT, FLOAT, NULL}:
                is_a_time = all(any(times_in(text, run.start)) for run, text in texts)
                return "seed" not in term.key.lower() and not is_a_time
            return not (variation.has_address or all(may_echo(*each) for each in texts))

        return [term for term in suspects if not is_cleared(term)]

    def _judge(self, suspects: Sequence[Term]) -> None:
        if not suspects:
            return
        values, echoes = self._values(suspects, self._run_ids), Echoes(self._facts(self._run_ids))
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

    def _values(self, terms: Sequence[Term], run_ids: Collection[int]) -> dict[int, Values]:
        return read_values(self._database, sorted(run_ids), [term.key_id for term in terms])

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
