"""models.lock: the commit and the hashes of each Hub model that a project uses."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

from hub_audit.artifact.files import replace_file
from hub_audit.hub.pins import Pin, parse_pin

LOCK_FILE = "models.lock"
LOCK_SCHEMA = "hub_audit_lock_v1"


@dataclass(frozen=True)
class Locked:
    repo_id: str
    revision: str  # the branch or tag that an update follows
    pin: Pin


@dataclass
class LockFile:
    path: Path
    models: dict[str, Locked]  # by the repo's id in lower case, since the Hub ignores case

    def get(self, repo_id: str) -> Locked | None:
        return self.models.get(repo_id.lower())

    def require(self, repo_id: str) -> Locked:
        if (locked := self.get(repo_id)) is None:
            raise ValueError(f"{repo_id} is not in {self.path}. Add it with `hub-audit lock {repo_id}`.")
        return locked

    def put(self, locked: Locked) -> None:
        self.models[locked.repo_id.lower()] = locked

    def write(self) -> None:
        entries = (self.models[key] for key in sorted(self.models))
        models = {each.repo_id: {"revision": each.revision, **asdict(each.pin)} for each in entries}
        document = {"schema_version": LOCK_SCHEMA, "models": models}
        replace_file(self.path.resolve(), json.dumps(document, indent=2).encode() + b"\n")


def lock_path(given: str | os.PathLike[str] | None) -> Path:
    """The given file, else the nearest one in or above the working folder, else a new one in it."""
    if given is not None:
        return Path(given).expanduser()
    nearby = (folder / LOCK_FILE for folder in (Path.cwd(), *Path.cwd().parents))
    return next(filter(Path.exists, nearby), Path(LOCK_FILE))


def read_lock(path: Path, *, missing_ok: bool = False) -> LockFile:
    lock_file = LockFile(path, {})
    if not path.exists():
        if missing_ok:
            return lock_file
        raise FileNotFoundError(f"There is no {path}. Write one with `hub-audit lock REPO`.")
    try:
        document = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not valid JSON ({error}). Is a merge unfinished?") from error
    match document:
        case {"schema_version": schema, "models": dict(models)} if schema == LOCK_SCHEMA:
            for repo_id, entry in models.items():
                lock_file.put(_locked(path, repo_id, entry))
            return lock_file
    raise ValueError(f"{path} is not in the format {LOCK_SCHEMA}. A later format needs a newer hf-sedd.")


def _locked(path: Path, repo_id: str, entry: object) -> Locked:
    match entry:
        case {"revision": str(revision), "commit": str(commit), "files": files} if pin := parse_pin(commit, files):
            return Locked(repo_id, revision, pin)
    raise ValueError(f"The entry of {repo_id} in {path} is malformed. Restore it, or remove it and lock again.")
