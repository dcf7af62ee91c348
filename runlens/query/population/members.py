"""The runs that are grouped, the keys that they are grouped by, and which of them give metrics."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from runlens.answers.rows import Row
from runlens.model.lookalikes import marked
from runlens.model.status import Status
from runlens.model.values import LAST_EPOCH, LAST_STEP, decode_param
from runlens.query.cells import fetch_cells
from runlens.query.filter.parser import KeyList, split_keys
from runlens.query.filter.relations import DUPLICATE_SET_ASIDE, SET_ASIDE
from runlens.query.filter.selection import Selection
from runlens.query.filter.terms import KeyedTerm, ParamTerm, TagTerm, Term
from runlens.query.param_facts import numbers_tell_apart, texts_tell_apart
from runlens.query.run_metrics import figures_among
from runlens.query.statement import Sql, is_joined_column, quote_name
from runlens.store.reading import Lookup, id_list

if TYPE_CHECKING:
    from runlens.query.param_values import Values
    from runlens.query.population.configurations import Configurations
    from runlens.store.param_totals import Value

GIVING_METRICS = (Status.COMPLETE, Status.UNKNOWN)
_TAKEN = frozenset({"n", "best", "best_id", "first", "first_id", "repeated_s"})
_SEED_NAMES = ("seed", "random_seed", "random_state", "seed_everything")
_MOST_SHOWN_IN_SQL = 200
_HAS_RESULTS = (
    "EXISTS (SELECT 1 FROM metrics m WHERE m.run_id = r.id "
    f"AND m.key NOT IN ('{LAST_STEP}', '{LAST_EPOCH}'))"
)
# Naming every status lets the index of statuses find these few runs without going through all.
_OF_ANY_STATUS = f"SELECT id FROM rl_run WHERE status IN {tuple(map(str, Status))}"
_MAY_BE_LEFT_OUT = (
    f"{_OF_ANY_STATUS} AND counted = 0 "
    f"UNION ALL {_OF_ANY_STATUS} AND counted = 1 AND kind = 'sweep_master' "
    f"UNION ALL SELECT id FROM rl_run WHERE duplicate_of IS NOT NULL UNION ALL {SET_ASIDE}"
)
IS_DONE = f"(r.status = 'complete' OR (r.status = 'unknown' AND {_HAS_RESULTS}))"


def status_counts() -> dict[str, str]:
    """The aggregates that count a group's runs of each status, by their labels."""
    return {f"status({name})": f"count(*) FILTER (WHERE status = '{name}')" for name in Status}


def listed(names: Sequence[str], most: int = 4) -> str:
    """The names for a note, cut short if they are many."""
    more = len(names) - most
    return ", ".join(names) if more <= 1 else f"{', '.join(names[:most])} and {more:,} more"


class Population:
    """The selected runs, in groups. Every question that takes means over runs starts from here.

    - Who counts: `where`. Sweep masters, and the runs that `Selection.counts` leaves out, do only
      if the question names them.
    - Who gives metrics: `gives_metrics`, and with `latest` only each seed's newest run.
    - Which group a run is in: `select`, whose `key_columns` are equal within a group.
    - What a group is called: `labels`, with the values that `key_cells` gives.
    """

    def __init__(
        self,
        selection: Selection,
        by: KeyList = None,
        over: KeyList = None,
        *,
        with_failed: bool = False,
        latest: bool = False,
        over_seeds: bool = False,
    ) -> None:
        """With `over_seeds`, groups are configurations even if `over` names no seed."""
        self.selection, self.database, self.latest = selection, selection.database, latest
        self.named = list({t.identity: t for t in selection.keys.resolve_all(by)}.values())
        self.over = [selection.keys.resolve(key, ParamTerm) for key in split_keys(over)]
        self.counts_every_status = with_failed or self.mentions("status")
        self.configurations: Configurations | None = None
        self.judged: Configurations | None = None  # the same, even if no param splits groups
        self.keys, self.ignored = list(self.named), list[Term]()
        # By column label, what remains of an ignored text where only that tells groups apart.
        self.patterns: dict[str, dict[int, str]] = {}
        self.variants: dict[int, int] = {}  # a number for each run's patterns
        self._variant: Lookup | None = None
        self.spells_identities = False  # whether `key_columns` must be as in a public statement
        self._note_left_out()
        if over_seeds:
            self.over = self.seeds
        if self.over or over_seeds:
            self._split_by_configuration()
        self.labels = [self.label(term) for term in self.keys] + list(self.patterns)
        if latest and not self.seeds:
            selection.notes.append("--latest found no seed, so every run counts; --over names one")

    @staticmethod
    def label(term: Term) -> str:
        """The key's column. A param called `n` must not collide with the count."""
        if term.label in _TAKEN and isinstance(term, KeyedTerm):
            return f"{term.view}.{term.key}"
        return term.label

    @cached_property
    def seeds(self) -> list[Term]:
        """The keys of `--over`, or else the params that are called a seed."""
        if self.over:
            return self.over
        tests = " OR ".join(f"key = '{name}' OR key LIKE '%.{name}'" for name in _SEED_NAMES)
        ids = [key_id for (key_id,) in self.database.rows(f"SELECT id FROM rl_key WHERE {tests}")]
        keys = self.selection.keys
        found = [keys.find(key) for key in _SEED_NAMES if key in keys.aliases]
        aliased = {member.id for each in found for member in each.members or [each]}
        found += [each for each in keys.known(ids) if each.id not in aliased]
        return [each.term(ParamTerm) for each in found if each.is_param]

    @cached_property
    def quick_status_counts(self) -> dict[str, str]:
        """As `status_counts`, with no test for complete runs, nor for a status that no run has."""
        firsts = (f"(SELECT min(status) FROM rl_run WHERE status = '{name}')" for name in Status)
        (found,) = self.database.rows(f"SELECT {', '.join(firsts)}")
        counts = {
            label: count if status not in (None, Status.COMPLETE) else "0"
            for (label, count), status in zip(status_counts().items(), found, strict=True)
        }
        return counts | {"status(complete)": " - ".join(["count(*)", *counts.values()])}

    def mentions(self, column: str) -> bool:
        return self.selection.mentions(column) or any(t.is_column(column) for t in self.named)

    def _exclusions(self, sql: Sql) -> dict[str, str]:
        """The tests that leave runs out, keyed by the words that a note uses for those runs."""
        tests = {} if self.mentions("kind") else {"sweep masters": "r.kind = 'sweep_master'"}
        if self.mentions("counted"):
            return tests
        if not self.selection.has_duplicates:
            return tests | {"runs set aside": "r.counted = 0"}
        repeats = self.selection.repeats(sql)
        aside = f"(r.duplicate_of IS NULL OR ({DUPLICATE_SET_ASIDE} AND NOT {repeats}))"
        return tests | {"runs set aside": f"(r.counted = 0 AND {aside})", "duplicates": repeats}

    def where(self, sql: Sql, *, of_any_age: bool = False) -> str:
        tests = [] if self.mentions("kind") else ["r.kind <> 'sweep_master'"]
        if not self.mentions("counted"):
            # `IS TRUE` keeps the planner from the index of statuses, which nearly all runs pass.
            counts = self.selection.counts(sql, of_any_age=of_any_age)
            tests.append(counts if sql.public else f"({counts}) IS TRUE")
        if not (tests and self.selection.is_everything):
            tests.append(self.selection.where(sql, of_any_age=of_any_age))
        return " AND ".join(tests)

    def ids(self, sql: Sql) -> str:
        """The runs that count, before `latest` chooses among them."""
        return f"SELECT r.id FROM runs r WHERE {self.where(sql)}"

    def count(self, test: str = "1 = 1") -> int:
        """How many of those runs pass a test on `r`."""
        sql = self.selection.new_sql()
        statement = f"SELECT count(*) FROM runs r WHERE {test} AND {self.where(sql)}"
        return int(self.database.value(statement, sql.params))

    def gives_metrics(self, status: str = "r.status") -> str:
        """A test that a run's metrics go into the means."""
        names = ", ".join(f"'{name}'" for name in GIVING_METRICS)
        return "1 = 1" if self.counts_every_status else f"{status} IN ({names})"

    def measured(self, value: str) -> str:
        """The value, or NULL for a run that gives no metrics."""
        if self.counts_every_status:
            return value
        return f"CASE WHEN {self.gives_metrics()} THEN {value} END"

    def measure(self, sql: Sql, value: Callable[[Sql], str]) -> str:
        """As `measured`, but the join makes the test, once and not for each aggregate of the value."""
        if self.counts_every_status:
            return value(sql)
        with sql.joining_if(self.gives_metrics()):
            found = value(sql)
        return found if is_joined_column(found) else self.measured(found)

    def _note_left_out(self) -> None:
        sql = self.selection.new_sql()
        if tests := self._exclusions(sql):
            counts = ", ".join(f"count(CASE WHEN {test} THEN 1 END)" for test in tests.values())
            (found,) = self.database.rows(
                f"SELECT {counts} FROM runs r WHERE r.id IN ({_MAY_BE_LEFT_OUT}) "
                f"AND ({' OR '.join(tests.values())}) AND {self.selection.where(sql)}",
                sql.params,
            )
            named = [f"{what} ({n:,})" for what, n in zip(tests, found, strict=True) if n]
            self.selection.notes += [f"not counted: {', '.join(named)}"] if named else []
        if "runs set aside" in tests:
            self.selection.note_older_marks()

    def _split_by_configuration(self) -> None:
        # Only `--over` needs these modules, so other questions do not load them.
        from runlens.query.population.configurations import Configurations
        from runlens.query.population.echoes import HOLE

        found = self.judged = Configurations(self.selection, self.ids, self.over, self.named)
        self.configurations = found if found.splitting else None
        self.keys, self.ignored = [*self.named, *found.varying], found.ignored
        if not found.echoes:
            return
        telling = self._telling(found.patterns) if found.patterns else []
        for term in telling:
            shown = {run: text.replace(HOLE, "*") for run, text in found.patterns[term].items()}
            self.patterns[f"pattern({term.label})"] = shown
        seeds = "/".join(term.label for term in self.over) or "seed"
        note = f"ignored, as following from the run or the {seeds}: "
        note += listed([term.label for term in found.echoes], 8)
        if telling:
            note += f"; the rest of the text still splits groups: see {listed(list(self.patterns))}"
        self.selection.notes.append(note)

    def _telling(self, patterns: dict[Term, dict[int, str]]) -> list[Term]:
        """The ignored keys whose patterns split a group further. It also sets `variants`."""
        sql = self.selection.new_sql()
        rows = self.database.rows(self._rows(sql, list), sql.params)
        groups = [(run, tuple(keys)) for run, _, *keys in rows]
        telling = []
        for term, texts in patterns.items():
            finer = [(run, (*keys, texts.get(run))) for run, keys in groups]
            if len({keys for _, keys in finer}) > len({keys for _, keys in groups}):
                groups = finer
                telling.append(term)
        if telling:
            own = {run: [patterns[term].get(run, "") for term in telling] for run, _ in groups}
            numbers = {texts: at for at, texts in enumerate(sorted(set(map(tuple, own.values()))))}
            self.variants = {run: numbers[tuple(texts)] for run, texts in own.items()}
            self._variant = self.database.lookup(self.variants)
        return telling

    def metrics(self) -> dict[Term, int]:
        """How many of the runs have each metric, commonest first, except those such as `loss:min`."""
        sql = self.selection.new_sql()

        def counted(test: str) -> Counter[int]:
            statement = f"SELECT key_id, count(*) FROM rl_metric WHERE {test} GROUP BY key_id"
            return Counter(dict(self.database.rows(statement, sql.params)))

        if self.selection.is_everything:  # the index counts all runs' metrics with no sorting
            others = f"SELECT r.id FROM runs r WHERE ({self.where(sql)}) IS NOT TRUE"
            counts = counted("1 = 1") - counted(f"run_id IN ({others})")
        else:
            counts = counted(f"run_id IN ({self.ids(sql)})")
        keys = self.selection.keys
        for alias in keys.aliases_among(counts):
            ids = [each.id for each in alias.members if counts.pop(each.id, None)]
            counts[alias.id] = self.count(
                f"r.id IN (SELECT run_id FROM rl_metric WHERE key_id IN ({id_list(ids)}))"
            )
        hidden = figures_among(keys, known := keys.known(counts))
        known = [each for each in known if each.key not in hidden]
        known.sort(key=lambda each: (-counts[each.id], each.id))
        return {keys.metric(each): counts[each.id] for each in known}

    @property
    def key_columns(self) -> list[str]:
        """`k0`, `k1`…: one for each named key, then the configuration, then the variant."""
        count = len(self.named) + bool(self.configurations) + bool(self.variants)
        return [f"k{at}" for at in range(count)]

    def group_keys(self, sql: Sql) -> list[str]:
        """What each of `key_columns` holds for the run `r`."""
        keys = [self._group_key(sql, term) for term in self.named]
        keys += [self.configurations.key(sql)] if self.configurations else []
        if self._variant and not sql.public:
            return [*keys, f"CAST({self._variant('r.id', sql.value)[1]} AS integer)"]
        return keys + (["variant.column2"] if self.variants else [])

    def _group_key(self, sql: Sql, term: Term) -> str:
        if isinstance(term, TagTerm):
            return "own.tag"
        is_free = not (sql.public or self.spells_identities)
        if is_free and type(term) is ParamTerm and term in self._told_by_text:
            return term.text(sql)
        return term.group_key(sql)

    @cached_property
    def _told_by_text(self) -> list[Term]:
        params = (term for term in self.named if type(term) is ParamTerm)
        return [term for term in params if texts_tell_apart(self.database, term.key_id)]

    @cached_property
    def _seed_is_a_number(self) -> bool:
        is_one_param = [type(term) for term in self.seeds] == [ParamTerm]
        return is_one_param and numbers_tell_apart(self.database, self.seeds[0].key_id)

    @property
    def may_repeat_a_seed(self) -> bool:
        return not self.latest and (self.judged is None or self.judged.may_repeat_a_seed)

    def seed(self, sql: Sql) -> str:
        """A value that is equal for a group's runs of one seed, and NULL for a run that has none."""
        if self.judged and self.judged.sums_tell_seeds and not sql.public:
            return "(SELECT s.total FROM rl_param_sum s WHERE s.run_id = r.id)"
        if not sql.public and self._seed_is_a_number:
            return self.seeds[0].number(sql)
        own = [f"nullif(CAST({term.group_key(sql)} AS TEXT), 'null')" for term in self.seeds]
        if len(own) < 2:
            return own[0] if own else "CAST(NULL AS TEXT)"
        joined = " || ',' || ".join(f"coalesce({each}, '')" for each in own)
        return f"nullif({joined}, '{',' * (len(own) - 1)}')"

    def select(
        self, sql: Sql, more: Callable[[], list[str]] = list, among: Iterable[int] | None = None
    ) -> str:
        """A row for each run that counts: `id`, `status`, `key_columns`, and `more` about `r`.

        By tag, a run counts under each of its tags. `among` keeps only the runs of some whole groups.
        """
        tests = [] if among is None else [f"r.id IN ({id_list(among)})"]
        newest = [self._newest(sql, tests)] if self.latest and self.seeds else []
        return self._rows(sql, more, [*tests, *newest])

    def group_of(self, run_id: int, tag: str | None = None) -> list[int]:
        """The runs in that run's group. By tag a run is in several, of which `tag` names one."""
        sql = self.selection.new_sql()
        groups = f"PARTITION BY {', '.join(self.key_columns)}" if self.key_columns else ""
        test = f"id = {run_id:d}"
        for at, term in enumerate(self.named):
            if isinstance(term, TagTerm):
                test += f" AND coalesce(k{at}, '') = {sql.value(tag or '')}"
        rows = self.database.rows(
            f"SELECT id FROM (SELECT id, count(*) FILTER (WHERE {test}) OVER ({groups}) AS holds "
            f"FROM ({self.select(sql)}) chosen) grouped WHERE holds > 0 ORDER BY id",
            sql.params,
        )
        return [run for (run,) in rows]

    def _rows(self, sql: Sql, more: Callable[[], list[str]], more_tests: Sequence[str] = ()) -> str:
        sql.begin_joins()
        keys = [f"{key} AS k{at}" for at, key in enumerate(self.group_keys(sql))]
        columns, joins = more(), sql.end_joins()
        tables, tests = f"runs r{joins}", [self.where(sql), *more_tests]
        if self.is_by_tag:
            tables += " LEFT JOIN tags own ON own.run_id = r.id"
        if self.variants and sql.public:
            # CROSS JOIN makes SQLite read the list once, and look each run up by its id.
            pairs = ", ".join(f"({run:d}, {number:d})" for run, number in self.variants.items())
            tables = f"(VALUES {pairs}) variant CROSS JOIN {tables}"
            tests.append("r.id = variant.column1")
        return (
            "SELECT "
            + ",\n  ".join(["r.id, r.status", *keys, *columns])
            + f"\nFROM {tables}\nWHERE {' AND '.join(tests)}"
        )

    @property
    def is_by_tag(self) -> bool:
        return any(isinstance(term, TagTerm) for term in self.named)

    def _newest(self, sql: Sql, tests: Sequence[str]) -> str:
        """A test that the run is the one that `latest` keeps for its seed and group."""

        def ranking() -> list[str]:
            return [
                f"{self.seed(sql)} AS seed, r.name",
                f"CASE WHEN r.status = 'complete' THEN 0 "
                f"WHEN {self.gives_metrics()} AND {_HAS_RESULTS} THEN 1 ELSE 2 END AS standing",
                "coalesce(r.started_at, r.finished_at, r.last_activity_at) AS began",
            ]

        # The "+ 0" stops SQLite from going through all the kept runs for each listed variant.
        own, kept = "r.id + 0", "id"
        if self.is_by_tag:
            at = next(at for at, term in enumerate(self.named) if isinstance(term, TagTerm))
            own, kept = "r.id + 0, coalesce(own.tag, '')", f"id, coalesce(k{at}, '')"
        return (
            f"({own}) IN (SELECT {kept} FROM (\n"
            f"SELECT *, row_number() OVER (PARTITION BY {', '.join([*self.key_columns, 'seed'])} "
            "ORDER BY standing, began DESC NULLS LAST, name DESC, id DESC) AS place\n"
            f"FROM ({self._rows(sql, ranking, tests)}) tries\n) ranked WHERE place = 1 OR seed IS NULL)"
        )

    def displayed(self, sql: Sql, groups: str) -> list[str]:
        """The keys' values, as the group's sample run `r` has them."""
        shown = []
        is_wide = len(self.keys) > _MOST_SHOWN_IN_SQL  # a database allows only so many columns
        for at, term in enumerate(self.named if is_wide else self.keys):
            value = f"{groups}.k{at}" if isinstance(term, TagTerm) else term.display(sql)
            value = "NULL" if term in self.ignored else value
            shown.append(f"{value} AS {quote_name(self.labels[at])}")
        if is_wide and self.configurations:
            shown.append(f"{groups}.k{len(self.named)} AS configuration")
        for label, texts in self.patterns.items():
            by_variant = {self.variants[run]: text for run, text in texts.items()}
            cases = " ".join(f"WHEN {n:d} THEN {sql.value(t)}" for n, t in by_variant.items())
            shown.append(f"CASE {groups}.{self.key_columns[-1]} {cases} END AS {quote_name(label)}")
        return shown

    def key_cells(self, samples: Sequence[int], tags: Sequence[Any]) -> list[Row]:
        """Each group's value under each of `labels`, given one of its runs and any tag."""
        columns = self.key_values(samples, tags)
        rows = zip(*columns, strict=True) if columns else [()] * len(samples)
        return [dict(zip(self.labels, row, strict=True)) for row in rows]

    def key_values(
        self, samples: Sequence[int], tags: Sequence[Any], read: Mapping[int, Values] | None = None
    ) -> list[Sequence[Any]]:
        """The same as a column for each label. `read` has any params of these runs that are at hand."""
        columns: dict[Term, Sequence[Any]] = dict.fromkeys(self.ignored, [None] * len(samples))
        for term in self.keys:
            if isinstance(term, TagTerm):
                columns[term] = tags
            elif read and type(term) is ParamTerm and term.key_id in read:
                columns.setdefault(term, _shown(list(map(read[term.key_id].get, samples))))
        lacking = [term for term in self.keys if term not in columns]
        rows = fetch_cells(self.database, samples, lacking)
        columns |= {term: [row[term.label] for row in rows] for term in lacking}
        patterns = [list(map(texts.get, samples)) for texts in self.patterns.values()]
        return [*(columns[term] for term in self.keys), *patterns]


def _shown(values: list[Value | None]) -> list[Any]:
    """Each distinct value is decoded once. A caller may change a list, so none is shared."""
    decoded = {value: value and marked(decode_param(*value)) for value in set(values)}
    shown = list(map(decoded.__getitem__, values))
    if any(isinstance(each, list | dict) for each in decoded.values()):
        return [type(each)(each) if isinstance(each, list | dict) else each for each in shown]
    return shown
