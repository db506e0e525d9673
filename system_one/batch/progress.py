"""How far a batch has got, kept in `OUT.progress` so that a kill at any moment loses only the chunks being read.

Any process puts a finished chunk there as a file. The first process appends the chunks to OUT in order, and after each
records how much of OUT is whole. For a format that cannot be appended to, they go to a spool in that folder instead.
"""

import json
import shutil
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

SCHEMA = "system_one_batch_progress_v1"


@dataclass
class Tally:
    chunks: int = 0
    rows: int = 0
    errors: int = 0
    size_bytes: int = 0


class Progress:
    def __init__(self, out: Path, job: dict[str, Any], convert: Callable[[Path, Path], None] | None = None) -> None:
        """`job` is all that a resumed batch must share with the one that was cut off.

        `convert` writes the whole spool to a file that is named like OUT.
        """
        self.out, self.job, self.convert = out, job, convert
        self.folder = out.with_name(f"{out.name}.progress")
        self.record = self.folder / "progress.json"
        self.spool = self.folder / "spool" if convert else out
        self.tally = Tally()

    def check(self, overwrite: bool) -> None:
        if self.out.is_dir():
            raise IsADirectoryError(f"{self.out} is a folder. Name the file to write.")
        if overwrite:
            return
        if self.record.is_file():
            before = self._recorded()
            if changed := [name for name in self.job if before["job"].get(name) != self.job[name]]:
                raise ValueError(
                    f"{self.out} is unfinished, and was begun with other {' and '.join(changed)}. "
                    "Repeat that command to finish it, or pass --overwrite to start again."
                )
            self._require_whole(self.out if self._was_unspooled() else self.spool, before["tally"]["size_bytes"])
        elif self.out.exists():
            raise FileExistsError(f"{self.out} exists. Choose another file, or pass --overwrite.")

    def starts_with(self, header: bytes) -> bool:
        if not self.out.is_file():
            return False
        with self.out.open("rb") as stream:
            return stream.read(len(header)) == header

    def begin(self, header: bytes, overwrite: bool) -> None:
        if overwrite or not self.record.is_file():
            shutil.rmtree(self.folder, ignore_errors=True)
            self.folder.mkdir(parents=True)
            self._save()
        elif self._was_unspooled():
            self.out.rename(self.spool)
        self.tally = Tally(**self._recorded()["tally"])
        if not self.tally.size_bytes:
            self._append(header)

    def finished_chunks(self) -> tuple[int, set[int]]:
        """How many are in OUT, and which are waiting for their turn."""
        return self._recorded()["tally"]["chunks"], {int(path.stem) for path in self.folder.glob("*.chunk")}

    def put(self, index: int, lines: bytes, rows: int, errors: int) -> None:
        _replace(self.folder / f"{index}.chunk", f"{rows} {errors}\n".encode() + lines)

    def collect(self) -> None:
        while (chunk := self.folder / f"{self.tally.chunks}.chunk").exists():
            counts, _, lines = chunk.read_bytes().partition(b"\n")
            rows, errors = map(int, counts.split())
            self.tally.chunks += 1
            self.tally.rows += rows
            self.tally.errors += errors
            self._append(lines)
            chunk.unlink()

    def end(self) -> None:
        self.collect()
        if self.convert:
            self.convert(self.spool, draft := self.folder / f"draft-{self.out.name}")
            draft.replace(self.out)
        self.record.unlink()
        shutil.rmtree(self.folder)

    def _was_unspooled(self) -> bool:
        """Release 0.1.0 appended JSON Lines to OUT, whatever its name."""
        return not self.spool.exists() and self.starts_with(b'{"line"')

    def _require_whole(self, path: Path, size_bytes: int) -> None:
        if (path.stat().st_size if path.exists() else 0) < size_bytes:
            raise ValueError(f"{path} was cut or removed while unfinished. Pass --overwrite to start again.")

    def _append(self, data: bytes) -> None:
        self._require_whole(self.spool, self.tally.size_bytes)
        with self.spool.open("ab") as stream:
            stream.truncate(self.tally.size_bytes)  # past it lies what a killed run had half written
            stream.write(data)
        self.tally.size_bytes += len(data)
        self._save()

    def _save(self) -> None:
        _replace(
            self.record, json.dumps({"schema_version": SCHEMA, "job": self.job, "tally": asdict(self.tally)}).encode()
        )

    def _recorded(self) -> dict[str, Any]:
        recorded = json.loads(self.record.read_bytes())
        if recorded.get("schema_version") != SCHEMA:
            raise ValueError(f"{self.folder} is from a later release. Finish it with that one, or pass --overwrite.")
        return recorded


def unfinished_dtype(out: Path) -> str | None:
    """The type that an unfinished batch was begun in. Another release or processor may have another default."""
    progress = Progress(out, {})
    return progress._recorded()["job"]["weights"][1].removeprefix("torch.") if progress.record.is_file() else None


def _replace(path: Path, data: bytes) -> None:
    draft = path.with_suffix(".partial")
    draft.write_bytes(data)
    draft.replace(path)
