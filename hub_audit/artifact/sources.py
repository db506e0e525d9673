"""Where an artifact is read from: a folder, or a Hub repo pinned to one commit."""

import os
import re
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from huggingface_hub import HfApi, constants, hf_hub_download, hf_hub_url
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, RevisionResolutionError
from huggingface_hub.file_download import repo_folder_name
from huggingface_hub.utils import validate_repo_id

from hub_audit.artifact.hub_errors import UNREACHABLE, is_not_found, is_outage, plain_hub_errors, unless_file_is_absent
from hub_audit.artifact.layout import CONFIG, MANIFEST
from hub_audit.artifact.roles import is_loadable, loadable_files

COMMIT = re.compile("[0-9a-f]{40}")
DOWNLOAD_THREADS = 8
HUB_OPTIONS = ("revision", "token", "cache_dir", "local_files_only", "force_download")
NO_LISTING = (
    "The Hub serves the files of {} but no list of them, as some mirrors do, so stray files cannot be ruled out. "
    "Set HF_ENDPOINT to one that lists a commit, or download the repo to a folder and use that."
)


@dataclass(frozen=True)
class Source:
    """A local folder. `HubSource` is the same view of a repo."""

    folder: Path
    repo_id: str | None = None
    commit: str | None = None

    def fetch(self, names: Iterable[str]) -> Path:
        """The folder, now holding those of `names` that exist."""
        return self.folder

    def loadable_files(self) -> set[str]:
        return loadable_files(self.folder)

    def listed_names(self) -> list[str]:
        """The files that the source is known to hold, whether or not they are in `folder` yet."""
        return []

    def has(self, name: str) -> bool:
        return (self.folder / name).is_file()


@dataclass(frozen=True, kw_only=True)
class HubSource(Source):
    """`folder` is the commit's snapshot in the Hub cache, which holds only what has been fetched."""

    repo_id: str
    commit: str
    token: str | bool | None = field(repr=False)
    cache_dir: Path
    offline: bool
    force_download: bool
    live: bool = False

    def fetch(self, names: Iterable[str]) -> Path:
        with plain_hub_errors(self.repo_id), ThreadPoolExecutor(DOWNLOAD_THREADS) as pool:
            list(pool.map(self._download, names))
        return self.folder

    def loadable_files(self) -> set[str]:
        cached = super().loadable_files() if self.folder.is_dir() else set()
        return cached | set(filter(is_loadable, self.listed_names()))

    def has(self, name: str) -> bool:
        """Asks for the file itself, as transformers does: a mirror may serve a commit's files and no list of them."""
        if super().has(name):
            return True
        if not self.offline:
            with plain_hub_errors(self.repo_id), suppress(*UNREACHABLE), unless_file_is_absent():
                return HfApi(token=self.token).file_exists(self.repo_id, name, revision=self.commit)
        return False

    def listed_names(self) -> list[str]:
        if self.listing is None:  # nothing but the cached files can reach a loader, and those are checked
            return []
        return self.listing

    @cached_property
    def listing(self) -> list[str] | None:
        """The commit's file names. None offline, and in an outage unless `live`. Any other failure is an error."""
        if self.offline:
            return None
        with plain_hub_errors(self.repo_id):
            try:
                info = HfApi(token=self.token).model_info(self.repo_id, revision=self.commit)
            except (HfHubHTTPError, *UNREACHABLE) as error:
                if is_outage(error) and not self.live:
                    return None
                if is_not_found(error) and self.has(MANIFEST):
                    raise OSError(NO_LISTING.format(self.repo_id)) from error
                raise
        if info.siblings is None:
            raise OSError(NO_LISTING.format(self.repo_id))
        return [file.rfilename for file in info.siblings]

    def _download(self, name: str) -> None:
        with unless_file_is_absent():
            hf_hub_download(
                self.repo_id,
                name,
                revision=self.commit,
                token=self.token,
                cache_dir=self.cache_dir,
                local_files_only=self.offline,
                force_download=self.force_download,
            )


def open_source(name: str | os.PathLike[str], **hub_options: Any) -> Source:
    """A folder if `name` is one, and otherwise the repo, with the options of `open_repo`."""
    path = Path(name).expanduser()
    if path.is_dir():
        return Source(path)
    if path.exists():
        raise NotADirectoryError(f"{name} is a file. Give the folder that holds the model.")
    repo_id = name if isinstance(name, str) else path.as_posix()
    try:
        validate_repo_id(repo_id)
    except HFValidationError:
        raise FileNotFoundError(f"{name} is neither a folder nor a Hub repo id such as owner/name.") from None
    return open_repo(repo_id, **hub_options)


def open_repo(
    repo_id: str,
    *,
    revision: str | None = None,
    token: str | bool | None = None,
    cache_dir: str | os.PathLike[str] | None = None,
    local_files_only: bool = False,
    force_download: bool = False,
    live: bool = False,
) -> HubSource:
    """The repo at the commit that `revision` names now.

    In an outage it is what the cache holds of the repo. What judges or changes the repo itself must ask for it
    `live`, which makes an outage an error.
    """
    cache = Path(cache_dir or constants.HF_HUB_CACHE).expanduser().resolve()
    offline = local_files_only or constants.is_offline_mode()
    with plain_hub_errors(repo_id):
        api = HfApi(token=token)
        commit = _resolve(api, repo_id, revision, cache, offline)
        if live and not offline and commit != revision:  # that may have been the cache's answer
            commit = str(api.model_info(repo_id, revision=revision).sha)
    return HubSource(
        cache / repo_folder_name(repo_id=repo_id, repo_type="model") / "snapshots" / commit,
        repo_id=repo_id,
        commit=commit,
        token=token,
        cache_dir=cache,
        offline=offline,
        force_download=force_download,
        live=live,
    )


def _resolve(api: HfApi, repo_id: str, revision: str | None, cache: Path, offline: bool) -> str:
    """The client turns to the cache by itself in every outage but a rate limit."""
    try:
        return api.resolve_revision(repo_id, revision=revision, cache_dir=cache, local_files_only=offline).resolved
    except HfHubHTTPError as error:
        if is_outage(error):
            with suppress(RevisionResolutionError):
                return _resolve(api, repo_id, revision, cache, offline=True)
        elif is_not_found(error):  # a mirror may tell the commit only along with a file
            with suppress(HfHubHTTPError):
                config = api.get_hf_file_metadata(url=hf_hub_url(repo_id, CONFIG, revision=revision))
                if config.commit_hash and COMMIT.fullmatch(config.commit_hash):
                    return config.commit_hash
        raise


def take_source(name: str | os.PathLike[str], kwargs: dict[str, Any]) -> Source:
    """The source of a `from_pretrained` call, at the commit that its config came from. Pops the Hub options."""
    options = {key: kwargs.pop(key) for key in HUB_OPTIONS if key in kwargs}
    # Newer transformers passes that commit inside `revision`, older in the config.
    commit = kwargs.pop("_commit_hash", None) or getattr(kwargs.get("config"), "_commit_hash", None)
    revision = options.get("revision")
    if commit and not hasattr(revision, "resolved") and not COMMIT.fullmatch(revision or ""):
        options["revision"] = commit
    return open_source(name, **options)
