"""How far a batch has got, kept in `OUT.progress` so that a kill at any moment loses only the chunks being read.

Any process puts a finished chunk there as a file. The first process appends the chunks to OUT in order, and after each
records the size and hash of what is whole. They go to a spool in that folder instead if OUT's format cannot be appended
to, or if OUT holds an earlier result, which then stays until the new one is whole.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from system_one.batch.summary import Summary
from system_one.data.writers import replace_file

SCHEMA = "system_one_batch_progress_v2"
FIRST_SCHEMA = "system_one_batch_progress_v1"
BLOCK_BYTES = 1 << 20


@dataclass(frozen=True, kw_only=True)
class Tally(Summary):
    chunks: int
    size_bytes: int

    @classmethod
    def of_chunks(cls, summary: Summary, chunks: int, size_bytes: int) -> "Tally":
        return cls(summary.rows, summary.errors, summary.questions, chunks=chunks, size_bytes=size_bytes)


class Progress:
    def __init__(self, out: Path, job: dict[str, Any], is_appendable: bool = True) -> None:
        """`job` is all that a resumed batch must share with the one that was cut off."""
        self.out, self.job, self.is_appendable = out, job, is_appendable
        self.folder = out.with_name(f"{out.name}.progress")
        self.record = self.folder / "progress.json"
        self.tally = Tally(chunks=0, size_bytes=0)
        self.is_resumed = False
        self.replaces_out = False
        self.has_first_table = False
        self.is_unverified = False
        """Whether the record is of version 1, which has no hash."""
        self._digest = hashlib.sha256()
        self._stamp: tuple[int, ...] = ()

    @property
    def spool(self) -> Path:
        return self.out if self.is_appendable and not self.replaces_out else self.folder / "spool"

    @property
    def written(self) -> Path:
        """Where the chunks are so far. Release 0.1.0 appended JSON Lines to OUT, whatever its name."""
        was_unspooled = self.is_unverified and not self.spool.exists() and self.starts_with(b'{"line"')
        return self.out if was_unspooled else self.spool

    def check(self, overwrite: bool) -> None:
        """Takes up an unfinished batch, if there is one, without writing anything."""
        if self.out.is_dir():
            raise IsADirectoryError(f"{self.out} is a folder. Name the file to write.")
        if self.out.exists() and not self.out.is_file():
            raise ValueError(f"{self.out} is a device or a pipe. Name the file to write.")
        if self.record.is_file() and not overwrite:
            self._take_up(self._recorded())
        elif self.folder.exists() and not self._holds_only_progress():
            raise FileExistsError(f"{self.folder} holds other files, and the batch needs that name. Move it.")
        else:
            self.replaces_out = overwrite and self.out.exists()
        is_own = self.replaces_out or (self.is_resumed and self.written == self.out)
        if self.out.exists() and not is_own:
            raise FileExistsError(f"{self.out} exists. Choose another file, or pass --overwrite.")

    def starts_with(self, header: bytes) -> bool:
        if not self.out.is_file():
            return False
        with self.out.open("rb") as stream:
            return stream.read(len(header)) == header

    def begin(self, header: bytes) -> None:
        if not self.is_resumed:
            shutil.rmtree(self.folder, ignore_errors=True)
            self.folder.mkdir(parents=True)
        elif self.is_unverified:
            if self.written != self.spool:
                self.written.replace(self.spool)
            for chunk in self.folder.glob("*.chunk"):  # nothing says which rows they hold
                chunk.unlink()
            if self.spool.exists():
                os.truncate(self.spool, self.tally.size_bytes)
            self.is_unverified = False
        self._save()
        if not self.tally.size_bytes:
            self._append(header, Summary(), chunks=0)

    def finished_chunks(self) -> tuple[int, set[int]]:
        """How many are in OUT, and which are waiting for their turn."""
        return self._recorded()["tally"]["chunks"], {int(path.stem) for path in self.folder.glob("*.chunk")}

    def put(self, index: int, lines: bytes, summary: Summary) -> None:
        _replace(self.folder / f"{index}.chunk", json.dumps(asdict(summary)).encode() + b"\n" + lines)

    def collect(self) -> None:
        while self._next_chunk.exists():
            chunk = self._next_chunk
            summary, _, lines = chunk.read_bytes().partition(b"\n")
            self._append(lines, Summary.from_dict(json.loads(summary)), chunks=1)
            chunk.unlink()

    def end(self, convert: Callable[[Path, Path], None]) -> None:
        """`convert` writes the whole spool to a file that is named like OUT, if that cannot be appended to."""
        self.collect()
        self._require_unchanged()
        if self.spool != self.out:
            draft = self.folder / f"draft-{self.out.name}"
            if self.is_appendable:
                shutil.copyfile(self.spool, draft)  # the spool stays for a run that is killed before it has tidied up
            else:
                convert(self.spool, draft)
            self.replaces_out = True  # so that a kill after the next step is got over
            self._save()
            replace_file(draft, self.out)
        self.record.unlink()
        shutil.rmtree(self.folder)

    @property
    def _next_chunk(self) -> Path:
        return self.folder / f"{self.tally.chunks}.chunk"

    def _holds_only_progress(self) -> bool:
        others = (path for path in self.folder.iterdir() if path.suffix not in (".chunk", ".partial"))
        return self.record.is_file() or all(path.name == "spool" for path in others)

    def _take_up(self, before: dict[str, Any]) -> None:
        changed = [name for name in self.job if before["job"].get(name) != self.job[name]]
        if changed:
            raise ValueError(
                f"{self.out} is unfinished, and was begun with other {' and '.join(changed)}. "
                "Repeat that command to finish it, or pass --overwrite to start again."
            )
        self.is_resumed, tally = True, before["tally"]
        self.tally = Tally.of_chunks(Summary.from_dict(tally), tally["chunks"], tally["size_bytes"])
        self.is_unverified = before["schema_version"] == FIRST_SCHEMA
        self.has_first_table = self.is_unverified or before["has_first_table"]
        # Version 1 did not record an --overwrite.
        self.replaces_out = before.get("replaces_out", not self.is_appendable and self.written != self.out)
        self._digest = self._verified(before.get("sha256"))

    def _verified(self, sha256: str | None) -> Any:
        """The hash of the part that is whole. Past that may lie only what a killed run had half written."""
        path, left, digest = self.written, self.tally.size_bytes, hashlib.sha256()
        if (path.stat().st_size if path.exists() else 0) < left:
            raise ValueError(f"{path} was cut or removed while unfinished. Pass --overwrite to start again.")
        if not left:
            return digest
        next_lines = self._next_chunk.read_bytes().partition(b"\n")[2] if self._next_chunk.exists() else b""
        with path.open("rb") as stream:
            for start in range(0, left, BLOCK_BYTES):
                digest.update(stream.read(min(BLOCK_BYTES, left - start)))
            rest = stream.read(len(next_lines) + 1)
        if sha256 and (digest.hexdigest() != sha256 or not next_lines.startswith(rest)):
            raise ValueError(
                f"{path} was changed while unfinished. Put it back as it was, or pass --overwrite to start again."
            )
        return digest

    def _require_unchanged(self) -> None:
        if not self.spool.exists() or file_stamp(self.spool) != self._stamp:
            self._verified(self._digest.hexdigest())

    def _append(self, data: bytes, added: Summary, chunks: int) -> None:
        self._require_unchanged()
        with self.spool.open("ab") as stream:
            stream.truncate(self.tally.size_bytes)
            stream.write(data)
        self._stamp = file_stamp(self.spool)
        self._digest.update(data)
        tally = self.tally
        self.tally = Tally.of_chunks(tally + added, tally.chunks + chunks, tally.size_bytes + len(data))
        self._save()

    def _save(self) -> None:
        record = {
            "schema_version": SCHEMA,
            "job": self.job,
            "tally": asdict(self.tally),
            "sha256": self._digest.hexdigest(),
            "replaces_out": self.replaces_out,
            "has_first_table": self.has_first_table,
        }
        _replace(self.record, json.dumps(record).encode())

    def _recorded(self) -> dict[str, Any]:
        recorded = json.loads(self.record.read_bytes())
        if recorded.get("schema_version") not in (SCHEMA, FIRST_SCHEMA):
            raise ValueError(f"{self.folder} is from a later release. Finish it with that one, or pass --overwrite.")
        return recorded


def unfinished_dtype(out: Path) -> str | None:
    """The type that an unfinished batch was begun in. Another release or processor may have another default."""
    job = _unfinished_job(out)
    return job["weights"][1].removeprefix("torch.") if job else None


def unfinished_chunk_rows(out: Path) -> int | None:
    """The size of an unfinished batch's chunks. Another release may have another default."""
    job = _unfinished_job(out)
    return job["options"]["chunk_rows"] if job else None


def _unfinished_job(out: Path) -> dict[str, Any] | None:
    progress = Progress(out, {})
    return progress._recorded()["job"] if progress.record.is_file() else None


def file_stamp(path: Path) -> tuple[int, ...]:
    """It differs once the file has been touched."""
    stat = path.stat()
    return stat.st_size, stat.st_ctime_ns, stat.st_ino


def _replace(path: Path, data: bytes) -> None:
    draft = path.with_suffix(".partial")
    draft.write_bytes(data)
    draft.replace(path)
