"""The aliases of the run that an MLflow run says it records, also after both were moved."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from urllib.parse import unquote

from runlens.files.context import RootContext
from runlens.files.listing import is_within
from runlens.model.runs import path_alias
from runlens.sources.flexlock.lineage import former_alias
from runlens.sources.trial_names import trial_alias

# By default a run's artifacts lie in STORE/EXPERIMENT/RUN/artifacts.
_LOCAL_ARTIFACTS = re.compile(r"(?:file:(?://)?)?(/.*)/[^/]+/[^/]+/[^/]+/artifacts/?")


def host_aliases(
    root: RootContext, tags: Mapping[str, str | None], artifact_uri: str | None, tracked_in: str
) -> list[str]:
    """The likeliest first. `tracked_in` is the folder that holds the store."""
    if not (recorded := tags.get("flexlock.dir")):
        trial = trial_alias(tags.get("trial_name") or "")  # as Ray's callback tags its runs
        return [trial] if trial else []
    recorded = os.path.normpath(recorded)
    mapped = os.path.normpath(root.mapped(recorded))
    places = [mapped]
    if home := _former_home(artifact_uri):
        # This comes first, so that in a copy of a project the copied runs find each other.
        beside = os.path.normpath(os.path.join(tracked_in, os.path.relpath(recorded, home)))
        places.insert(0 if mapped == recorded else 1, beside)
    elif not is_within(mapped, root.path):
        # An ending keeps at least two names, since one like "train" could match an unrelated run.
        names = recorded.split("/")
        places += [os.path.join(tracked_in, *names[at:]) for at in range(1, len(names) - 1)]
    return [*map(path_alias, dict.fromkeys(places)), former_alias(root.path, recorded)]


def _former_home(artifact_uri: str | None) -> str | None:
    """The folder that held the store when the run was made."""
    found = _LOCAL_ARTIFACTS.fullmatch(artifact_uri or "")
    if found is None:
        return None
    return unquote(found[1]) if found[0].startswith("file:") else found[1]
