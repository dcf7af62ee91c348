"""`runlens timer`."""

import os
import re
import sys
from typing import Annotated

import typer

from runlens.api.index import Index
from runlens.cli.options import Db, KeepChanges
from runlens.cli.output import say
from runlens.model.errors import UsageError
from runlens.model.times import parse_duration
from runlens.render import schedules
from runlens.store.location import locate
from runlens.system.atomic import replacing

_ENVIRONMENT = (
    *("RUNLENS_HOST", "PGHOST", "PGHOSTADDR", "PGPORT", "PGDATABASE", "PGUSER", "PGOPTIONS"),
    *("PGPASSFILE", "PGSERVICE", "PGSERVICEFILE"),
    *("PGSSLMODE", "PGSSLROOTCERT", "PGSSLCERT", "PGSSLKEY"),
)


def timer(
    every: Annotated[str, typer.Option(metavar="DURATION", help="Between full passes.")] = "5m",
    daemon: Annotated[bool, typer.Option("--daemon", help="A service for sync --watch.")] = False,
    cron: Annotated[bool, typer.Option("--cron", help="A crontab line, and no units.")] = False,
    name: Annotated[str, typer.Option(metavar="TEXT", help="Of the units.")] = "runlens",
    keep_changes: KeepChanges = None,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FOLDER", help="Write the units there.")
    ] = None,
    db: Db = None,
) -> None:
    """Print the systemd user units, or the cron line, that keep this index current."""
    if cron and (daemon or output):
        raise UsageError("--cron goes with neither --daemon nor --output")
    if (every_s := parse_duration(every)) < 1 or not re.fullmatch(r"\w[\w.-]*", name, re.A):
        raise UsageError("--every must be 1s or more, and --name letters, digits, dots and dashes")
    location = locate(db)
    with Index(location) as index:
        index.roots()  # fails now if there is no index, and not later at every tick
        # -P keeps a folder called runlens in the working directory from being imported.
        command = [sys.executable, "-P", "-m", "runlens", "sync", "--db", str(location)]
        if location.secrets or (location.is_server and os.environ.get("PGPASSWORD")):
            say("The password is left out: put it in ~/.pgpass, which only you can read.")
    # A timer starts with an empty environment, where these would name another host or server.
    kept = [f"{key}={os.environ[key]}" for key in _ENVIRONMENT if os.environ.get(key)]
    command[:0] = ["/usr/bin/env", *kept] if kept else []
    command += ["--watch", "--interval", every.strip()] if daemon else ["--quiet"]
    command += ["--keep-changes", f"{parse_duration(keep_changes):.0f}s"] if keep_changes else []
    if cron:
        print(schedules.cron_line(command, every_s))
        say("Add this line with `crontab -e`.")
    elif daemon:
        _deliver(schedules.daemon_units(name, command), output)
    else:
        _deliver(schedules.timer_units(name, command, every_s), output)


def _deliver(units: dict[str, str], folder: str | None) -> None:
    if folder is None:
        print("\n".join(f"# {name}\n{text}" for name, text in units.items()), end="")
        say("To install: repeat this with `-o ~/.config/systemd/user`.")
        return
    os.makedirs(folder, exist_ok=True)
    for name, text in units.items():
        with replacing(os.path.join(folder, name)) as draft, open(draft, "w") as file:
            file.write(text)
    say(f"To start: systemctl --user daemon-reload && systemctl --user enable --now {[*units][-1]}")
    say("To go on after you log out: loginctl enable-linger")
