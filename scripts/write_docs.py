"""Rewrite the parts of docs/ that come from the product itself."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import typer

from runlens.cli import COMMANDS, build_app

DOCS = Path(__file__).resolve().parent.parent / "docs"
MARK = "<!-- Written by `make docs` from the commands' own help. -->\n"
SHARED_FROM = 4  # an option that so many commands have alike is described once


class Option(NamedTuple):
    name: str
    flags: str
    meaning: str


def _commands(name: str, command: Any) -> Iterator[tuple[str, Any]]:
    yield name, command
    for child_name, child in getattr(command, "commands", {}).items():
        if child_name != "list":
            yield from _commands(f"{name} {child_name}", child)


def _options(command: Any) -> Iterator[Option]:
    for param in command.params:
        if param.opts[0].startswith("-") and param.name != "db":
            flags, meaning = param.get_help_record(typer.Context(command))
            yield Option(param.opts[0], flags, " ".join(meaning.split()))


def _table(options: list[Option]) -> Iterator[str]:
    if options:
        yield "\n| Option | Meaning |\n|---|---|\n"
    for option in options:
        cells = (f"`{option.flags}`", option.meaning)
        yield "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n"


def _describe(name: str, command: Any, shared: list[Option]) -> Iterator[str]:
    pieces = [
        piece.replace("{", "").replace("}", "")
        for piece in command.collect_usage_pieces(typer.Context(command, info_name=name))
        if piece != "[OPTIONS]"
    ]
    yield f"\n### {' '.join([name, *pieces])}\n\n{' '.join(command.help.split())}\n"
    options = list(_options(command))
    if names := [f"`{option.name}`" for option in shared if option in options]:
        yield f"Shared options: {', '.join(names)}.\n"
    yield from _table([option for option in options if option not in shared])


def _reference() -> Iterator[str]:
    group: Any = typer.main.get_command(build_app())
    commands = [each for name in COMMANDS for each in _commands(name, group.commands[name])]
    uses = Counter(option for _, command in commands for option in _options(command))
    shared = [option for option, count in uses.most_common() if count >= SHARED_FROM]
    yield "\nEvery command takes `--db`. These options are shared by the commands that name them.\n"
    yield from _table(shared)
    for name, command in commands:
        yield from _describe(name, command, shared)


def commands_page() -> str:
    introduction = (DOCS / "commands.md").read_text(encoding="utf-8").partition(MARK)[0]
    return introduction + MARK + "".join(_reference())


def main() -> None:
    (DOCS / "commands.md").write_text(commands_page(), encoding="utf-8")


if __name__ == "__main__":
    main()
