"""What a source calls to get curves. Whatever goes wrong here costs the run only its curves."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from runlens.files.limits import BadInputError
from runlens.files.reader import Reader
from runlens.files.tails import open_tail
from runlens.model.curves import AS_LOGGED, AXIS, EPOCH, Curve, CurveFamily, StoredCurves
from runlens.model.masking import mask_text
from runlens.model.status import Status
from runlens.model.times import from_epoch
from runlens.model.values import stored_key
from runlens.sources.base import CurveFormat
from runlens.sources.curves.formats import CurveFile

if TYPE_CHECKING:
    from runlens.series.points import Points
    from runlens.sources.curves.following import FileRead, Follower
    from runlens.sources.curves.strands import Strand
    from runlens.sources.parsers.base import Piece

_FIRST_PEEK = 2**16


def read_curves(
    reader: Reader,
    files: Sequence[CurveFile],
    status: Status,
    *,
    address: str | None = None,
    after: Sequence[CurveFamily] = (),
) -> CurveFamily:
    """The curves of files that go on from each other in this order, for the `curves` of a run.

    `address` is that run's, by default the reader's directory. Its `status` says whether a last
    line with no line end counts. A key that one of the run's families `after` has is left to it.
    A run may have a file in only one of its families.
    """
    if not files:
        return CurveFamily()
    address = address or reader.directory
    with reader.optional():
        try:
            return _read_family(reader, files, status, address, after)
        except Exception as error:
            reader.problem(files[0].path, _failure(error))
            return CurveFamily()


def given_curves(
    reader: Reader,
    path: str,
    pieces: Callable[[], Iterable[Piece]],
    *,
    rule: str = AS_LOGGED,
    after: Sequence[CurveFamily] = (),
) -> CurveFamily:
    """The same for points that a source has itself read from `path`. They are written anew."""
    with reader.optional():
        try:
            from runlens.sources.curves.following import given

            name = os.path.relpath(reader.absolute(path), reader.directory)
            strands = given(reader, name, pieces())
            taken = {curve.key for family in after for curve in family.curves}
            lines = {key: _Line([each], [], rule) for key, each in strands.items()}
            return CurveFamily(
                curves=_assembled(lines, taken, StoredCurves()),
                chunks=[chunk for each in strands.values() for chunk in each.chunks.values()],
                spool=reader.session.spool,
            )
        except Exception as error:
            reader.problem(path, _failure(error))
            return CurveFamily()


def recorded_times(
    families: Iterable[CurveFamily], fact: Literal["first_time", "last_time"]
) -> list[datetime]:
    """That time of each of their files that records one."""
    facts = (each for family in families for each in family.facts.values())
    return [*filter(None, (from_epoch(each[fact]) for each in facts if fact in each))]


class Peek(NamedTuple):
    first_points: dict[str, Points]  # by key, from the first stretch of the file that has any
    facts: dict[str, Any]  # from that stretch


def peek(reader: Reader, path: str, form: CurveFormat) -> Peek:
    """The beginning of a file, to decide whose it is. Its faults are left to whoever reads it."""
    with reader.optional(report=False):
        info = reader.stat(path)
    try:
        return _peek(reader.absolute(path), info, form) if info else Peek({}, {})
    except (OSError, BadInputError, ImportError, MemoryError):
        return Peek({}, {})


def _peek(path: str, info: os.stat_result, form: CurveFormat) -> Peek:
    from runlens.series.points import joined
    from runlens.sources.parsers.base import Cursor, StartOverError

    cursor, size = Cursor(), _FIRST_PEEK
    with open_tail(path, info) as tail:
        while True:
            found = defaultdict(list)
            try:
                for piece in form.parser(cursor).pieces(tail.file, min(size, tail.size)):
                    found[piece.key].append(piece.points)
            except StartOverError as change:
                cursor = Cursor(state=change.state)
                continue
            if found or size >= tail.size:
                return Peek({key: joined(parts) for key, parts in found.items()}, cursor.facts)
            size *= 4


class _Line(NamedTuple):
    """The strands of one curve."""

    ended: list[Strand]
    unended: list[Strand]
    rule: str


def _read_family(
    reader: Reader,
    files: Sequence[CurveFile],
    status: Status,
    address: str,
    after: Sequence[CurveFamily],
) -> CurveFamily:
    from runlens.sources.curves.following import Follower

    stored, lines = reader.stored_curves(address), dict[str, _Line]()
    facts, progress, held_back, strands = {}, {}, [], list["Strand"]()
    is_trusted = status in (Status.COMPLETE, Status.UNKNOWN)
    for file in files:
        name = file_name(reader, file.path)
        follower = Follower(reader, stored, name, file.format)
        if (read := _read_file(reader, follower, file.path)) is None:
            continue
        facts[file.path], progress[name] = read.cursor.facts, follower.progress(read)
        strands += [*read.strands.values(), *read.unended.values()]
        if message := _faults(read, is_trusted):
            reader.problem(file.path, message)
        held_back += [name] if read.unended and not is_trusted else []
        _join_lines(lines, file, read.strands, is_ended=True)
        _join_lines(lines, file, read.unended if is_trusted else {}, is_ended=False)
    taken = {curve.key for family in after for curve in family.curves}
    return CurveFamily(
        curves=_assembled(lines, taken, stored),
        facts=facts,
        progress=progress,
        held_back=held_back,
        continued=[each.id for each in strands if each.stored_count],
        chunks=[chunk for each in strands for chunk in each.chunks.values()],
        spool=reader.session.spool,
    )


def file_name(reader: Reader, path: str) -> str:
    """A file's name in a family's `progress`. It is relative, so that a root can be moved."""
    path = reader.absolute(path)
    inside = path.removeprefix(reader.directory + "/")
    return inside if inside != path else os.path.relpath(path, reader.directory)


def _read_file(reader: Reader, follower: Follower, path: str) -> FileRead | None:
    """A file that is there but cannot be read just now keeps the points that it gave before."""
    info = reader.stat(path)
    if info is None:
        return follower.earlier() if reader.has_problem(path) else None
    try:
        if reader.skips_curves:
            raise MemoryError
        return follower.read(reader.absolute(path), info)
    except FileNotFoundError:
        return None  # deleted since the stat, which the next pass will notice
    except BadInputError as error:
        reader.problem(path, str(error))
        return None
    except Exception as error:
        reader.problem(path, _failure(error))
        return follower.earlier()


def _faults(read: FileRead, with_last_line: bool) -> str:
    faults = read.cursor.faults + read.unended_faults * with_last_line
    unnamed = read.cursor.fault_count - len(read.cursor.faults)
    return read.error or "; ".join(faults + [f"and {unnamed:,} more"] * bool(unnamed))


def _join_lines(
    lines: dict[str, _Line], file: CurveFile, strands: dict[str, Strand], *, is_ended: bool
) -> None:
    for own_key, strand in strands.items():
        named = file.naming(own_key) if file.naming else own_key
        if not named:
            continue
        key = stored_key(mask_text(named))
        line = lines.get(key)
        # Steps along another axis cannot go on from the earlier ones, so the later file wins.
        if line is None or (line.unended or line.ended)[-1].axis.lower() != strand.axis.lower():
            if line and not is_ended:
                continue
            line = lines[key] = _Line([], [], file.format.rule)
        if is_ended:
            line.ended.extend([*line.unended, strand])
            line.unended.clear()
        else:
            line.unended.append(strand)


def _assembled(lines: dict[str, _Line], taken: set[str], stored: StoredCurves) -> list[Curve]:
    from runlens.sources.curves.assembly import assemble

    # By key, since the order in which a parser gives its keys may depend on where reads were cut.
    return [
        assemble(key, _rule(key, line.rule), line.ended, line.unended, stored.curve(key))
        for key, line in sorted(lines.items())
        if key not in taken
    ]


def _rule(key: str, rule: str) -> str:
    return AXIS if (key, rule) == (EPOCH, AS_LOGGED) else rule


def _failure(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "there was not enough memory to read its curves"
    if isinstance(error, ImportError):
        return f"the parser of its curves cannot be loaded: {error}"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return f"runlens failed on its curves: {type(error).__name__}: {error}"
