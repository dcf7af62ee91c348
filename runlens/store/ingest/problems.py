"""Which of a unit's runs a bad input concerns, and the rows that say so."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence

from runlens.model.masking import mask_text
from runlens.model.problems import Problem
from runlens.model.times import now, stored
from runlens.model.values import clean_text
from runlens.store.ingest.records import Row, name_in_root
from runlens.store.reading import id_list
from runlens.store.writing import WriteConnection


class Problems:
    """The problems that stood in some units before this batch, and the rows of those that now do."""

    def __init__(
        self, connection: WriteConnection, root_id: int, root_path: str, unit_ids: Iterable[int]
    ) -> None:
        self._root_id, self._root_path = root_id, root_path
        rows = connection.rows(
            "SELECT unit_id, path, since, run_id FROM rl_problem "
            f"WHERE unit_id IN ({id_list(unit_ids)})"
        )
        self._since = {(unit_id, path): since for unit_id, path, since, _ in rows}
        self.flagged = {run_id for *_, run_id in rows}

    def _holder(self, problem: Problem, names: Iterable[str]) -> str | None:
        """The run whose directory holds the bad input most closely."""
        place = f"{name_in_root(problem.path, self._root_path)}/"
        return max((name for name in names if place.startswith(name + "/")), key=len, default=None)

    def held_runs(
        self,
        unit_id: int,
        problems: Sequence[Problem],
        names: Collection[str],
        changed: Collection[str],
        flagged: Collection[str],
    ) -> dict[str, Problem]:
        """The runs that must keep their last good rows, each with a problem that is the cause.

        Those are the run that holds the input and the runs inside that one, or all if none holds
        it. Sources do not say what else a run depends on, so any run that `changed` just as the
        problem began is taken to depend on it too, and stays `flagged` for as long as it stands.
        """
        held: dict[str, Problem] = {}
        for problem in (problem for problem in problems if problem.blocking):
            holder = self._holder(problem, names)
            inside = (f"{holder}/", f"{holder}#")
            is_new = (unit_id, clean_text(problem.path)) not in self._since
            for name in names:
                if (
                    holder in (None, name)
                    or name.startswith(inside)
                    or name in (changed if is_new else flagged)
                ):
                    held.setdefault(name, problem)
        return held

    def rows(
        self,
        unit_id: int,
        home: str | None,
        problems: Sequence[Problem],
        run_ids: Mapping[str, int],
        held: Mapping[str, Problem],
    ) -> list[Row]:
        """A row for each problem, and one more for each further run that it holds back.

        `home` is the directory whose files are the unit's own, and `run_ids` are all its runs.
        """
        first = next(iter(run_ids), None)
        if first is not None and len(run_ids) > 1 and "#" in first:
            first = None  # none of several runs without a directory is more concerned than another
        owners = [self._holder(problem, run_ids) or first for problem in problems]
        found = [
            (problem, owner, home is None or not f"{problem.path}/".startswith(f"{home}/"))
            for problem, owner in zip(problems, owners, strict=True)
        ]
        named = set(owners)
        found += [(problem, name, True) for name, problem in held.items() if name not in named]
        return [
            {
                "unit_id": unit_id,
                "seq": seq,
                "root_id": self._root_id,
                "run_id": run_ids.get(name or ""),
                "path": (path := clean_text(problem.path)),
                "message": clean_text(mask_text(problem.message)),
                "since": self._since.get((unit_id, path)) or stored(now()),
                "borrowed": int(is_borrowed),
                "transient": int(problem.transient),
            }
            for seq, (problem, name, is_borrowed) in enumerate(found)
        ]
