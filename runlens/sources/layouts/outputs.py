"""The results and curves in the files that a script wrote, whatever it called them."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from runlens.files.limits import BadInputError
from runlens.files.reader import Reader
from runlens.files.tails import open_tail
from runlens.files.text import decode, parse_json_lines
from runlens.model.runs import Run
from runlens.model.times import from_epoch
from runlens.model.values import flatten, strict_value
from runlens.sources.axes import AXES, LOOSE_AXES
from runlens.sources.base import CurveFormat
from runlens.sources.curves import CurveFile, peek, read_curves
from runlens.sources.curves.formats import CsvCurves, JsonLinesCurves
from runlens.sources.curves.listed import Listed, listed_curves
from runlens.sources.layouts.documents import Record, merged_results, read_document, stems
from runlens.sources.layouts.histories import is_history, split_off_curves
from runlens.sources.layouts.resumes import with_their_resumes

CSV, JSON_LINES = CsvCurves(), JsonLinesCurves()
MOST_RESULTS = 5_000  # in one file

_STEPLESS = "{} gives no metrics: it has several rows, and no column such as `step` or `epoch`"
_HEAD_BYTES = 2**14
_DOCUMENTS = (".json", ".yaml", ".yml", ".toml")
_TABLES = (".csv", ".tsv")
_AXIS = "|".join(AXES + LOOSE_AXES)
_AXIS_KEY = re.compile(rf'"(?:{_AXIS})"\s*:\s*"?[0-9]', re.I)
_AXIS_CELL = re.compile(rf'(?:^|[,;\t]) *"?(?:{_AXIS})"? *(?:[,;\t]|\r?$)', re.I | re.M)
_NUMBER_CELL = re.compile(r"(?:^|[,;\t]) *[-0-9.]+ *(?:[,;\t]|$)")
_SPLIT = re.compile(r"(?<![a-z])(?:train|val|valid|validation|dev|test|eval)(?![a-z])", re.I)


@dataclass
class Outputs:
    """Each by its file. The files of curves that grow are only named here, and read in `add_to`."""

    reader: Reader
    results: dict[str, Record] = field(default_factory=dict)
    listed: dict[str, dict[str, Listed]] = field(default_factory=dict)
    growing: dict[str, CurveFormat] = field(default_factory=dict)
    stepless: list[str] = field(default_factory=list)  # tables that give neither metrics nor curves

    def gather(self, paths: Iterable[str]) -> None:
        """Files that were picked by their names alone, and may hold results, curves or neither."""
        with self.reader.optional():
            for path in paths:
                head = _head(self.reader, path)
                if form := _rows_format(path, head):
                    self.growing[path] = form
                elif _may_hold_results(path, head):
                    self.add_results(path)
                self._note_if_stepless(path, head)

    def _note_if_stepless(self, path: str, head: str) -> None:
        is_read = path in self.growing or path in self.results or self.reader.has_problem(path)
        if path.lower().endswith(_TABLES) and not is_read and head.strip().count("\n") > 1:
            self.stepless.append(path)

    def add_results(self, path: str, *, all_lists: bool = False) -> None:
        document = read_document(self.reader, path) or {}
        results, curves = split_off_curves(
            document, all_lists or is_history(os.path.basename(path))
        )
        if len(flatten(results)) + len(curves) > MOST_RESULTS:
            self.reader.problem(path, f"it has over {MOST_RESULTS:,} values: too many for metrics")
            return
        self.results |= {path: results} if results else {}
        self.listed |= {path: curves} if curves else {}

    def add_metrics(self, path: str) -> None:
        """A file that is said to hold metrics. Rows with steps give theirs as curves."""
        head = _head(self.reader, path)
        if form := _rows_format(path, head):
            self.growing[path] = form
        else:
            self.add_results(path)
            self._note_if_stepless(path, head)

    def add_curves(self, path: str) -> None:
        """A file that is said to hold curves, so that rows need no step."""
        head = _head(self.reader, path)
        if form := _rows_format(path, head):
            self.growing[path] = form
        elif path.lower().endswith(_DOCUMENTS) and not _is_json_rows(head):
            self.add_results(path, all_lists=True)
        elif head.lstrip().startswith(("{", "[")):
            self.growing[path] = JSON_LINES
        elif head.strip().count("\n"):
            self.reader.problem(path, "it has no column of steps, such as `step` or `epoch`")

    def leave_out_results_of(self, run: Run) -> None:
        """A file whose every value the run has is one that the run's own source has read."""
        known = strict_value(flatten(run.results or {})).items()
        self.results = {
            path: self.results[path]
            for path, stem in stems([*self.results]).items()
            if not all(
                (key, value) in known or (f"{stem}.{key}", value) in known
                for key, value in strict_value(flatten(self.results[path])).items()
            )
        }

    def is_of_keras(self, path: str) -> bool:
        """CSVLogger's header is `epoch`, and then the keys in alphabetical order."""
        first, *keys = _head(self.reader, path).partition("\n")[0].strip().split(",")
        trained = [key for key in keys if not key.startswith("val_")]
        return first == "epoch" and "loss" in keys and trained == sorted(trained)

    def keys(self, path: str) -> Collection[str]:
        if path in self.growing:
            return peek(self.reader, path, self.growing[path]).first_points.keys()
        return self.listed[path].keys()

    def add_to(self, run: Run) -> Run:
        """The run keeps its own keys, and the files that it has read already."""
        read = {name for family in run.curves for name in (*family.progress, *family.facts)}
        unread = {path: form for path, form in self.growing.items() if path not in read}
        trainings = with_their_resumes(self.reader, unread)
        paths = sorted({*trainings, *self.listed} - read, key=_precedence)
        families = list(run.curves)
        for path, clashing in self._clashes(paths).items():
            naming = partial(_named, os.path.splitext(path)[0], clashing)
            if path in self.growing:
                files = [CurveFile(each, self.growing[each], naming) for each in trainings[path]]
                families.append(read_curves(self.reader, files, run.status, after=families))
            else:
                curves = {naming(key): each for key, each in self.listed[path].items()}
                families.append(listed_curves(self.reader, path, curves, families))
        results = merged_results(self.results, run.results) if self.results else run.results
        notes = [_STEPLESS.format(path) for path in self.stepless]
        notes = [*dict.fromkeys([*run.notes, *notes])]
        run = replace(run, results=results, curves=families, notes=notes)
        facts = [each for family in families for each in family.facts.values()]
        first = min((each["first_time"] for each in facts if "first_time" in each), default=None)
        if first and run.start_is_guess:
            run = replace(run, started_at=from_epoch(first), start_is_guess=False)
        return run

    def _clashes(self, paths: Sequence[str]) -> dict[str, set[str]]:
        """The keys of each file that take its stem as a prefix.

        Scripts often save one history twice, so the first file keeps its keys bare unless it is
        named for a split. Files with one stem are copies, and do not clash.
        """
        if len(paths) < 2:
            return {path: set() for path in paths}
        keys: dict[str, set[str]] = {}
        for path in paths:
            keys.setdefault(os.path.splitext(path)[0], set()).update(self.keys(path))
        uses = Counter(key for own in keys.values() for key in own)
        clashes, bare = {}, set[str]()
        for stem, own in keys.items():
            clashes[stem] = {k for k in own if k in bare or (uses[k] > 1 and _SPLIT.search(stem))}
            bare |= own - clashes[stem]
        return {path: clashes[os.path.splitext(path)[0]] for path in paths}


def _named(stem: str, clashing: Collection[str], key: str) -> str:
    return f"{stem}.{key}" if key in clashing else key


def _precedence(path: str) -> tuple[bool, bool, str]:
    """`metrics.jsonl` and then `metrics.csv` come first, as they do in a run of any source."""
    return not JSON_LINES.claims(path), not CSV.claims(path), path


def _head(reader: Reader, path: str) -> str:
    if (info := reader.stat(path)) is None:
        return ""
    try:
        with open_tail(reader.absolute(path), info) as tail:
            tail.file.seek(0)
            return decode(tail.file.read(_HEAD_BYTES), "replace")
    except FileNotFoundError:
        return ""
    except (OSError, BadInputError) as error:
        reader.problem(path, getattr(error, "strerror", None) or str(error))
        return ""


def _is_json_rows(head: str) -> bool:
    lines = [line for line in head.split("\n") if line.strip()]
    has_object_lines = len(lines) > 1 and all(line.startswith('{"') for line in lines[:2])
    return has_object_lines or head.lstrip().startswith("[")


def _rows_format(path: str, head: str) -> CurveFormat | None:
    """How to read the file as rows that have steps, if it begins like that."""
    name, text = path.lower(), head.lstrip()
    if name.endswith(_TABLES):
        return CSV if _AXIS_CELL.search(text) else None
    if name.endswith(".jsonl") or (name.endswith(".json") and _is_json_rows(text)):
        return (
            JSON_LINES if _AXIS_KEY.search(text) or is_history(name) or "metrics" in name else None
        )
    if name.endswith(_DOCUMENTS):
        return None
    # A `.log` or `.txt` is mostly prose, which may well speak of epochs.
    first = text.split("\n", 3)[:3]
    for row in parse_json_lines("\n".join(first)):
        has_axis = any(key.lower() in AXES for key in row)
        if has_axis and any(type(leaf) is float for leaf in flatten(row).values()):
            return JSON_LINES
    header = first[0].strip()
    is_header = _AXIS_CELL.search(header) and not _NUMBER_CELL.search(header)
    return CSV if is_header and re.search("[,;\t]", header) else None


def _may_hold_results(path: str, head: str) -> bool:
    """A long table or a list has a row for each sample or run, and so is no run's result."""
    if path.lower().endswith(_TABLES):
        return 0 < len(head) < _HEAD_BYTES // 4
    return path.lower().endswith(_DOCUMENTS) and not _is_json_rows(head)
