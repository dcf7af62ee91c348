"""The names in a directory."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from fnmatch import translate
from typing import NamedTuple

# What Finder, Explorer, Jupyter and editors leave behind. A folder that is named like a backup was
# put there by a person, and may well hold runs, so the endings apply only to files.
_STRAY_NAMES = frozenset(
    {".DS_Store", ".AppleDouble", "__MACOSX", "Icon\r", "Thumbs.db", "desktop.ini"}
    | {".ipynb_checkpoints", ".virtual_documents"}
)
_STRAY_STARTS = ("._", ".#", ".~")
_BACKUP_ENDINGS = ("~", ".bak", ".orig")
_SWAP_ENDINGS = (".swp", ".swo", ".swn", ".swx", ".kate-swp")


class Listing(NamedTuple):
    names: frozenset[str]
    directories: list[str]  # sorted, and without symlinks
    symlinks: list[str]
    specials: Sequence[str] = ()  # FIFOs, sockets and devices, which must not be opened

    @property
    def files(self) -> list[str]:
        return sorted(self.names.difference(self.directories))

    def packed(self) -> str:
        """The listing as one string, which takes less memory while many wait to be read.

        Slash and NUL can be the separators because no file name contains them.
        """
        return "\0".join(map("/".join, self))

    @classmethod
    def unpacked(cls, packed: str) -> Listing:
        names, directories, symlinks, specials = (
            part.split("/") if part else [] for part in packed.split("\0")
        )
        return cls(frozenset(names), directories, symlinks, specials)


EMPTY = Listing(frozenset(), [], [])


def _is_stray(name: str, is_directory: bool) -> bool:
    if name in _STRAY_NAMES:
        return True
    if is_directory:
        return False
    if name[0] == "." and (name.startswith(_STRAY_STARTS) or name.endswith(_SWAP_ENDINGS)):
        return True
    return name.endswith(_BACKUP_ENDINGS) or name[0] == "#" == name[-1]


def list_directory(path: str) -> Listing:
    """Stray files are left out, so that no source takes one for a run, a param or a metric."""
    names, directories, symlinks, specials = [], [], [], []
    with os.scandir(path) as entries:
        for entry in entries:
            is_directory = entry.is_dir(follow_symlinks=False)
            if _is_stray(entry.name, is_directory):
                continue
            names.append(entry.name)
            if is_directory:
                directories.append(entry.name)
            elif entry.is_symlink():
                symlinks.append(entry.name)
            elif not entry.is_file(follow_symlinks=False):
                specials.append(entry.name)
    return Listing(frozenset(names), sorted(directories), symlinks, specials)


def glob_test(globs: Sequence[str]) -> Callable[[str, str], bool]:
    """Whether a root's `--exclude` fits a folder, given its parent's name in the root and its own."""
    if not globs:
        return lambda parent, name: False
    patterns = [translate(glob.strip("/").removeprefix("./")) for glob in globs]
    match = re.compile("|".join(patterns)).match
    return lambda parent, name: bool(match(name) or match(os.path.join(parent, name)))


def is_within(path: str, directory: str) -> bool:
    return path == directory or path.startswith(directory.rstrip("/") + "/")
