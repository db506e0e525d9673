"""A part: some rows of one file, and the Parquet file of their answers, which appears whole or not at all."""

import json
import posixpath
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from uuid import uuid4

import pyarrow
from pyarrow import parquet

from hub_audit.common.records.data_file import column_name
from hub_audit.common.records.parquet import column_names, open_parquet
from system_one.batch.lake.sources import Folder
from system_one.batch.predictor import Answered, Predictor
from system_one.batch.summary import Summary
from system_one.data.arrow import ArrowRows, conformed, read_columns, text_array
from system_one.data.rows import RowFile

SCHEMA = "system_one_batch_part_v1"
RECORD_KEY = b"system_one"
DRAFT = ".draft"
PART_ROWS = 32_768
BATCH_ROWS = 4096
OWN_COLUMNS = ("file", "line", "id")

Columns = Mapping[str, Any]


class BadFile(ValueError):
    """One file of rows cannot be read. The others go on."""


class _FileBatch(ArrowRows):
    STATE_OPTION, NO_MEDIA_OPTION = RowFile.STATE_OPTION, RowFile.NO_MEDIA_OPTION


@dataclass(frozen=True)
class Part:
    source: str
    version: str
    """The filesystem's checksum of the source. It may differ for the same content, but never the other way round."""
    index: int = 0
    rows: int | None = None
    """Of Parquet. Any other file is one part, of a length that is not known beforehand."""

    @property
    def stem(self) -> str:
        return f"{self.source.removesuffix('.parquet')}-{self.index:05}"


@dataclass(frozen=True)
class PartRecord:
    """What a part's footer says of it, so that a rerun needs no other record."""

    job: Mapping[str, str]
    part: Part
    summary: Summary

    def encode(self) -> str:
        return json.dumps({"schema_version": SCHEMA, **asdict(self)})

    @classmethod
    def of(cls, file: Any) -> "PartRecord | None":
        stored = json.loads((file.metadata.metadata or {}).get(RECORD_KEY, b"{}"))
        if stored.get("schema_version") != SCHEMA:
            return None
        return cls(stored["job"], Part(**stored["part"]), Summary.from_dict(stored["summary"]))


@dataclass(frozen=True)
class Job:
    """All that a process needs to write any part. It pickles."""

    predictor: Predictor
    rows: Folder
    out: Folder
    identity: Mapping[str, str]
    """Digests of all that its parts must share."""
    copied: Mapping[str, str]
    """From each output column that is copied from the rows, to the `column_name` that it has there."""
    schema: Any

    def name_of(self, part: Part) -> str:
        """A partition that is named like one of the output's columns gets "input." before it, as a column would."""
        *folders, stem = part.stem.split("/")
        taken = set(map(column_name, [*OWN_COLUMNS, *self.predictor.table.kinds]))
        folders = [f"input.{each}" if "=" in each and _partition(each)[0] in taken else each for each in folders]
        return "/".join([*folders, f"{stem}.parquet"])

    def rows_in(self, source: str, batch: Any, **changes: Any) -> ArrowRows:
        path = self.rows.path(source)
        beside = Path(path if self.rows.is_local else self.rows.fs.unstrip_protocol(path)).parent
        return _FileBatch(batch, self.predictor.questions, **self.predictor.meaning | changes, media_folder=beside)

    def write(self, part: Part, count: Callable[[int], object] = lambda rows: None) -> Summary:
        """Answers its rows. `count` is told how many are done."""
        self.predictor.check()  # so that no fault of the model's passes for the file's
        summary = Summary()
        with self._writing(part) as writer:
            for columns, more in self._read(part):
                writer.write_batch(self._conformed(part, columns, more.rows))
                summary += more
                count(summary.rows)
            writer.add_key_value_metadata({RECORD_KEY: PartRecord(self.identity, part, summary).encode()})
        return summary

    def widen(self, part: Part) -> None:
        """Gives a finished part the job's schema, which other files have changed since."""
        with self.out.fs.open(self.out.path(self.name_of(part))) as stream:
            file = open_parquet(stream)
            with self._writing(part) as writer:
                for batch in file.iter_batches(BATCH_ROWS):
                    writer.write_batch(self._conformed(part, _columns(batch), len(batch)))
                writer.add_key_value_metadata({RECORD_KEY: file.metadata.metadata[RECORD_KEY]})

    def _conformed(self, part: Part, columns: Columns, rows: int) -> Any:
        try:
            return conformed(columns, rows, self.schema)
        except pyarrow.ArrowException as error:
            raise BadFile(
                f"{part.source} has a column that does not fit the other files' type for it: {error}"
            ) from None

    @contextmanager
    def _writing(self, part: Part) -> Iterator[Any]:
        """Each attempt has a hidden draft of its own, since a worker that was given up on may still be writing."""
        fs, target = self.out.fs, self.out.path(self.name_of(part))
        folder = posixpath.dirname(target)
        draft = f"{folder}/.{uuid4().hex}{DRAFT}"
        fs.makedirs(folder, exist_ok=True)
        try:
            with fs.open(draft, "wb") as stream, parquet.ParquetWriter(stream, self.schema) as writer:
                yield writer
            move(fs, draft, target)
        finally:
            with suppress(FileNotFoundError):
                fs.rm_file(draft)

    def _read(self, part: Part) -> Iterator[tuple[Columns, Summary]]:
        """The output's columns, a chunk of rows at a time."""
        partitions = dict(_partition(each) for each in part.source.split("/")[:-1] if "=" in each)
        locale = partitions.get("locale", self.predictor.meaning["locale"])
        read = self._read_whole if part.rows is None else self._read_parquet
        with blaming(part.source):
            for own, answered in read(part, locale):
                file = pyarrow.repeat(part.source, len(answered.rows))
                yield {"file": file, **own, **_columns(answered.answers)}, answered.summary

    def _read_parquet(self, part: Part, locale: str | None) -> Iterator[tuple[Columns, Answered]]:
        path, meaning, line = self.rows.path(part.source), self.predictor.meaning, part.index * PART_ROWS + 1
        with self.rows.fs.open(path) as stream:
            file = open_parquet(stream)
            keys = list(map(column_name, column_names(file.schema_arrow)))
            read = set(read_columns(keys, meaning["state_columns"], meaning["id_column"]))
            written = dict(zip(keys, file.schema_arrow.names, strict=True))
            copied = {new: written[key] for new, key in self.copied.items() if key in written}
            wanted = [name for place, name in enumerate(written.values()) if place in read or name in copied.values()]
            for batch in _batches(file, part, wanted):
                for answered in self.predictor.answer(self.rows_in(part.source, batch, locale=locale)):
                    own = batch.slice(answered.rows[0].line, len(answered.rows))
                    lines = pyarrow.arange(line, line + len(own))
                    yield {"line": lines} | {new: own[name] for new, name in copied.items()}, answered
                    line += len(own)

    def _read_whole(self, part: Part, locale: str | None) -> Iterator[tuple[Columns, Answered]]:
        with self.rows.local_copy(part.source) as path:
            for answered in self.predictor.answer(row_file(self.predictor, path, locale=locale)):
                records = [{column_name(name): cell for name, cell in row.record.items()} for row in answered.rows]
                own = {new: text_array(record.get(key) for record in records) for new, key in self.copied.items()}
                yield {"line": pyarrow.array([row.line for row in answered.rows])} | own, answered


def row_file(predictor: Predictor, path: Path, **changes: Any) -> RowFile:
    reading: dict[str, Any] = {"encoding": predictor.options.get("encoding"), "sheet": predictor.options.get("sheet")}
    return RowFile(path, predictor.questions, **reading | predictor.meaning | changes)


def move(fs: Any, source: str, target: str) -> None:
    """fsspec's `mv` would take brackets in a name for a glob on an object store, where a copy appears whole."""
    if Folder(fs, "").is_local:
        fs.mv(source, target)
    else:
        fs.cp_file(source, target)
        fs.rm_file(source)


def _partition(folder: str) -> tuple[str, str]:
    key, _, value = folder.partition("=")
    return column_name(unquote(key)), unquote(value)


def _batches(file: Any, part: Part, columns: list[str]) -> Iterator[Any]:
    """Only the row groups that hold the part's rows are read."""
    assert part.rows is not None
    start, groups, skip, passed = part.index * PART_ROWS, list[int](), 0, 0
    for group in range(file.num_row_groups):
        size = file.metadata.row_group(group).num_rows
        if passed + size > start and passed < start + part.rows:
            skip = skip if groups else start - passed
            groups.append(group)
        passed += size
    left = part.rows
    for batch in file.iter_batches(BATCH_ROWS, groups, columns, use_threads=False):
        taken = batch.slice(min(skip, len(batch)), left)
        skip, left = max(skip - len(batch), 0), left - len(taken)
        if len(taken):
            yield taken
        if not left:
            return
    raise ValueError("it has fewer rows than it had when the job began")


def _columns(batch: Any) -> Columns:
    return dict(zip(batch.schema.names, batch.columns, strict=True))


@contextmanager
def blaming(source: str) -> Iterator[None]:
    """Within it, what goes wrong in reading is that file's fault."""
    try:
        yield
    except (ValueError, OSError, pyarrow.ArrowException) as error:
        cause = str(error).rpartition(" cannot be read: ")[2].rstrip(".")
        raise BadFile(f"{source} cannot be read: {cause}.") from None
