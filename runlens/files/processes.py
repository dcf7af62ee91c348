"""Which files the processes of this host lock or write to, as Linux tells in /proc.

Trying to take a lock would tell too, but could make the producer's own attempt fail.
"""

from __future__ import annotations

import os
import stat
from collections import defaultdict
from contextlib import suppress
from enum import IntEnum
from functools import cached_property

from runlens.files import stamps

PROC = "/proc"
_HOST_PID_NAMESPACE = "pid:[4026531836]"  # the kernel gives its first namespace this fixed number


class Use(IntEnum):
    """Whether a file is in use. The value is also the stamp of the probe that asked."""

    NO_FILE = stamps.ABSENT
    HELD = 4
    FREE = 5
    CANNOT_TELL = 6


class Processes:
    """Each list is read when it is first needed, and then kept for the pass."""

    def __init__(self) -> None:
        self._open_files: dict[str, dict[str, list[str]] | None] = {}

    def flock(self, path: str) -> Use:
        """Whether a process on this host holds an flock on the file."""
        try:
            info = os.stat(path)
        except OSError:
            return Use.NO_FILE
        if self._flocks is None:
            return Use.CANNOT_TELL
        answer = Use.FREE
        for device, pid in self._flocks.get(info.st_ino, ()):
            if device == info.st_dev:
                return Use.HELD
            # On btrfs and overlayfs, `stat` gives another device than the list of locks does, and
            # subvolumes reuse inode numbers. The holder's open files settle which file is meant.
            if (files := self._files_of(pid)) is not None:
                if any(_leads_to(link, info) for link in files.get(_name(path), ())):
                    return Use.HELD
            elif device == self._mounted_device(path):
                return Use.HELD  # another user's lock, on the same inode of the same file system
            else:
                answer = Use.CANNOT_TELL
        return answer

    def writer(self, path: str) -> Use:
        """Whether another process on this host has the file open for writing."""
        try:
            info = os.stat(path)
        except OSError:
            return Use.NO_FILE
        if any(
            _leads_to(link, info, stat.S_IWUSR) for link in self._all_files.get(_name(path), ())
        ):
            return Use.HELD
        # Only root sees the open files of other users.
        sees_owner = self._flocks is not None and os.geteuid() in (0, info.st_uid)
        return Use.FREE if sees_owner else Use.CANNOT_TELL

    @cached_property
    def sees_whole_host(self) -> bool:
        """False in a container, where the host's other processes and their locks are hidden."""
        try:
            return os.readlink(f"{PROC}/self/ns/pid") == _HOST_PID_NAMESPACE
        except OSError:
            return False

    @cached_property
    def _flocks(self) -> dict[int, list[tuple[int, str]]] | None:
        """The device and the holder of each flock, by inode. None with no list, as on macOS."""
        held = defaultdict(list)
        try:
            with open(f"{PROC}/locks") as listing:
                for words in map(str.split, listing):
                    with suppress(ValueError, IndexError):
                        if words[1] == "FLOCK":
                            major, minor, inode = words[5].split(":")
                            device = os.makedev(int(major, 16), int(minor, 16))
                            held[int(inode)].append((device, words[4]))
        except OSError:
            return None
        return held

    @cached_property
    def _all_files(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        with suppress(OSError):
            for pid in set(filter(str.isdigit, os.listdir(PROC))) - {str(os.getpid())}:
                for name, links in (self._files_of(pid) or {}).items():
                    found[name].extend(links)
        return found

    def _files_of(self, pid: str) -> dict[str, list[str]] | None:
        if pid not in self._open_files:
            self._open_files[pid] = _descriptors(pid)
        return self._open_files[pid]

    def _mounted_device(self, path: str) -> int | None:
        """The device of the file system that holds the path, as the list of locks numbers it."""
        try:
            descriptor = os.open(path, getattr(os, "O_PATH", os.O_NONBLOCK))
            try:
                with open(f"{PROC}/self/fdinfo/{descriptor}") as facts:
                    mounts = [line.split()[1] for line in facts if line.startswith("mnt_id:")]
            finally:
                os.close(descriptor)
            with open(f"{PROC}/self/mountinfo", errors="replace") as table:
                for words in map(str.split, table):
                    if words[0] in mounts:
                        return os.makedev(*map(int, words[2].split(":")))
        except OSError:
            pass
        return None


def _name(path: str) -> str:
    return os.path.basename(os.path.realpath(path))


def _descriptors(pid: str) -> dict[str, list[str]] | None:
    """The links to a process's open files, by file name. None if they cannot be seen.

    No link is followed here, since an unrelated file may be on a network disk that hangs.
    """
    links = defaultdict(list)
    try:
        for number in os.listdir(f"{PROC}/{pid}/fd"):
            link = f"{PROC}/{pid}/fd/{number}"
            with suppress(FileNotFoundError):  # closed meanwhile
                links[os.path.basename(os.readlink(link))].append(link)
    except OSError:
        return None
    return links


def _leads_to(link: str, file: os.stat_result, mode: int = 0) -> bool:
    """Whether the descriptor is for that file. The link's own mode tells how it was opened."""
    try:
        return os.path.samestat(os.stat(link), file) and os.lstat(link).st_mode & mode == mode
    except OSError:
        return False
