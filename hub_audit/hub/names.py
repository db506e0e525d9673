"""Models as commands name them: a folder, `owner/name` or `owner/name@revision`."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from huggingface_hub import constants
from huggingface_hub.errors import HFValidationError
from huggingface_hub.utils import validate_repo_id

from hub_audit.artifact.references import read_settings
from hub_audit.artifact.sources import Source, open_source


def is_repo_id(name: str) -> bool:
    with suppress(HFValidationError):
        validate_repo_id(name)
        return True
    return False


def named_base(adapter_config: Path) -> str | None:
    """The base that an adapter's config names, as `name` or `name@revision`."""
    match read_settings(adapter_config):
        case {"base_model_name_or_path": str(name), "revision": str(revision)} if name:
            return f"{name}@{revision}"
        case {"base_model_name_or_path": str(name)} if name:
            return name
    return None


def name_and_revision(name: str | os.PathLike[str]) -> tuple[str | os.PathLike[str], str | None]:
    """A folder's name may hold an @ too."""
    repo_id, _, revision = os.fspath(name).partition("@")
    if not revision or Path(name).expanduser().exists():
        return name, None
    if Path(repo_id).expanduser().is_dir():
        raise ValueError(f"{repo_id} is a folder, and only a Hub repo has revisions. Leave @{revision} out.")
    return repo_id, revision


def open_named(name: str | os.PathLike[str], **hub_options: Any) -> Source:
    """A folder, a repo or `repo@revision`, as it is now: an outage is an error."""
    name, revision = name_and_revision(name)
    return open_source(name, revision=revision, live=True, **hub_options)


@contextmanager
def scratch_cache() -> Iterator[str | None]:
    """A cache for a look at a repo's small files, or offline the user's own.

    A snapshot without weights in the user's cache would hide an older, whole one from offline loads.
    """
    with tempfile.TemporaryDirectory() as scratch:
        yield None if constants.is_offline_mode() else scratch
