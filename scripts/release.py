"""Make this checkout a release: python -m scripts.release VERSION

It records the code that artifacts carry, freezes a sample of all that users store, and moves the version on.
"""

import re
import sys
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

from packaging.version import Version

from hub_audit.modeling.code_review import RELEASES
from tests.end_to_end.samples import write_bundles, write_samples

CHECKOUT = Path(__file__).resolve().parents[1]
FROZEN = CHECKOUT / "tests" / "end_to_end" / "frozen"
PROJECT = CHECKOUT / "pyproject.toml"


def release(version: Version) -> None:
    writers = {RELEASES / f"{version}.zip": write_bundles, FROZEN / f"{version}.zip": write_samples}
    for archive in writers:
        if archive.exists():
            raise SystemExit(f"{archive} exists, and what a release stored is never made again.")
    with TemporaryDirectory() as scratch:
        folders = {archive: Path(scratch, write.__name__) for archive, write in writers.items()}
        for archive, write in writers.items():
            folders[archive].mkdir()
            write(folders[archive])
        for archive, folder in folders.items():
            pack(folder, archive)
    following = f"{version.major}.{version.minor + 1}.0"
    PROJECT.write_text(re.sub(r'(?m)^version = ".*"$', f'version = "{following}"', PROJECT.read_text()))
    print(f"Recorded {version}. The next release is {following}.")


def pack(folder: Path, archive: Path) -> None:
    """Files alone: every entry of a release's archive is taken for a file of code."""
    with zipfile.ZipFile(archive, "x", zipfile.ZIP_DEFLATED) as packed:
        for path in sorted(folder.rglob("*")):
            if path.is_file():
                packed.write(path, path.relative_to(folder))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    release(Version(sys.argv[1]))
