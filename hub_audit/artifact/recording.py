"""Hash a folder's files into the records of a manifest."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from hub_audit.artifact.errors import ArtifactError, Fault
from hub_audit.artifact.hashing import sha256_file
from hub_audit.artifact.layout import is_weights
from hub_audit.artifact.manifest import FileRecord
from hub_audit.artifact.tensors import CheckpointError
from hub_audit.artifact.verification import HASH_THREADS, non_finite_fault
from hub_audit.artifact.weights import scan_weights


def record_files(
    folder: Path, names: Iterable[str], *, allow_non_finite: bool = False, non_finite_remedy: str = ""
) -> dict[str, FileRecord]:
    """Reads each file once. Raises ArtifactError for weights that are damaged or, unless allowed, not finite."""

    def record(name: str) -> FileRecord:
        path = folder / name
        if not is_weights(name):
            return FileRecord(path.stat().st_size, sha256_file(path))
        try:
            scan = scan_weights(path)
        except CheckpointError as error:
            raise ArtifactError([Fault(name, error.cause)]) from error
        fault = non_finite_fault(name, scan)
        if fault and not allow_non_finite:
            raise ArtifactError([Fault(name, fault.cause + non_finite_remedy)])
        non_finite = len(scan.non_finite) or None
        return FileRecord(path.stat().st_size, str(scan.sha256), len(scan.tensors), scan.dtypes, non_finite)

    ordered = sorted(names)
    with ThreadPoolExecutor(HASH_THREADS) as pool:
        return dict(zip(ordered, pool.map(record, ordered), strict=True))
