"""The producers. Where two claim a directory, the earlier one has it."""

from runlens.sources.base import Source
from runlens.sources.flexlock import FlexlockSource

SOURCES: tuple[Source, ...] = (FlexlockSource(),)
