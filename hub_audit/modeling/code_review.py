"""Compare the code that an artifact carries with what this package bundles, as text. None of it is run."""

import os
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from hub_audit.artifact.contents import Contents, model_files
from hub_audit.artifact.references import is_settings, outside_code
from hub_audit.artifact.roles import Role, role
from hub_audit.hub.differences import Change, code_changes
from hub_audit.hub.families import declared_families
from hub_audit.hub.names import open_named, scratch_cache
from hub_audit.modeling.amalgamation.joining import carried_plugins, joined_code, left_out_modules
from hub_audit.modeling.bundle import entry_name

RELEASES = Path(__file__).with_name("releases")  # VERSION.zip, with a folder for each bundle
INSTALLED = "installed"
MAX_CODE_BYTES = 4 << 20


@dataclass(frozen=True)
class Bundle:
    release: str
    files: dict[str, bytes]


@dataclass(frozen=True)
class CodeReview:
    commit: str | None
    files: list[str]
    lines: int
    release: (
        str | None
    )  # the one that the code is, or is nearest to: a version or "installed". None if none is like it.
    changes: list[Change]  # from that release's code
    outside: list[str]  # classes that the settings name in other repos

    @property
    def known(self) -> bool:
        """Whether `trust_remote_code=True` would run nothing but this package's own code."""
        return not (self.changes or self.outside)


def review_code(artifact: str | os.PathLike[str]) -> CodeReview:
    """Tell whether a model's code is byte for byte what a release of this package, or the installed one, bundles.

    It reads every Python file of a repo, or beside a folder's model, whatever the manifest says, and no weights.

    Args:
        artifact: A folder, a repo or `repo@revision`.

    Raises:
        ValueError: There is more code than `MAX_CODE_BYTES`, or no model.
    """
    with scratch_cache() as cache:
        source = open_named(artifact, cache_dir=cache)
        listed = set(source.listed_names())
        found = model_files(Contents(source, listed), also=[name for name in listed if role(name) is Role.SCRIPT])
        names = found.names | found.unnamed_scripts
        scripts, settings = (
            sorted(name for name in names if name.lower().endswith(".py")),
            {*filter(is_settings, names)},
        )
        if not settings:
            raise ValueError(f"{artifact} has no config that can be read from here, so it is not a model.")
        folder = source.fetch([*scripts, *settings])
        if sum((folder / name).stat().st_size for name in scripts) > MAX_CODE_BYTES:
            raise ValueError(
                f"{artifact} has over {MAX_CODE_BYTES:,} bytes of code, far more than any release bundles."
            )
        code, outside = {name: (folder / name).read_bytes() for name in scripts}, outside_code(folder, settings)
    alike = [bundle for bundle in (*_released(), *_installed(code)) if bundle.files.keys() & code.keys()]
    nearest = min(alike, key=lambda bundle: len(_lines(bundle.files) ^ _lines(code)), default=None)
    return CodeReview(
        commit=source.commit,
        files=scripts,
        lines=sum(len(text.splitlines()) for text in code.values()),
        release=nearest.release if nearest else None,
        changes=code_changes(nearest.files if nearest else {}, code),
        outside=outside,
    )


def _released() -> Iterator[Bundle]:
    for path in sorted(RELEASES.glob("*.zip")):
        bundles = defaultdict[str, dict[str, bytes]](dict)
        with zipfile.ZipFile(path) as archive:
            for member in archive.namelist():
                bundle, _, name = member.partition("/")
                bundles[bundle][name] = archive.read(member)
        yield from (Bundle(path.stem, files) for files in bundles.values())


def _installed(code: dict[str, bytes]) -> Iterator[Bundle]:
    """What saving would write today, for a model that does without the same optional modules."""
    for family in declared_families():
        name = f"{entry_name(family.module)}.py"
        if name in code:
            text = code[name].decode(errors="replace")
            plugins = carried_plugins(family.module, text)
            unused = left_out_modules(family.module, text, plugins)
            yield Bundle(INSTALLED, {name: joined_code(family.module, unused, plugins).encode()})


def _lines(files: dict[str, bytes]) -> set[bytes]:
    return {line for text in files.values() for line in text.splitlines()}
