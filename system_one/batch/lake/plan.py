"""What a run has to do: it compares the files of rows with the parts that are there. Nothing is written here."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import pyarrow

from hub_audit.artifact.errors import some_of
from hub_audit.common.records.data_file import column_name
from hub_audit.common.records.header import PANDAS_INDEX
from hub_audit.common.records.parquet import check_columns, column_names, open_parquet
from system_one.batch.lake.parts import OWN_COLUMNS, PART_ROWS, BadFile, Job, Part, PartRecord, blaming, row_file
from system_one.batch.lake.sources import Folder, Listing, is_hidden
from system_one.batch.predictor import Predictor
from system_one.batch.summary import Summary
from system_one.data.arrow import TEXT, common_type
from system_one.data.results import kept_names

READING_THREADS = 16  # footers are small, so an object store's time is all waiting

Found = TypeVar("Found")


@dataclass(frozen=True)
class Source:
    """What is known of a file of rows before any is answered."""

    version: str | None
    parts: list[Part] = field(default_factory=list)
    columns: Mapping[str, Any] = field(default_factory=dict)
    """Each one's type, by its name."""
    problem: str | None = None


@dataclass(frozen=True)
class StoredPart:
    record: PartRecord | None
    """None for a file that `batch` did not write, or that is damaged."""
    schema: Any = None


@dataclass(frozen=True)
class Plan:
    job: Job
    sources: Mapping[str, Source]
    to_write: list[Part]
    finished: Mapping[Part, Summary]
    to_widen: list[Part]
    """Finished ones, whose schema is not the job's."""
    to_delete: list[str]
    """The names of parts whose rows are answered again."""
    to_set_aside: list[str]
    """Those of parts whose rows are gone."""


def make_plan(predictor: Predictor, listing: Listing, out: Folder, keep_columns: bool, overwrite: bool) -> Plan:
    _check_places(listing, out)
    sources = _each(lambda name: _source(predictor, listing, name, keep_columns), listing.names)
    job = _job(predictor, listing, out, sources, keep_columns)
    parts = _by_name(job, [part for source in sources.values() for part in source.parts])
    stored = _each(lambda name: _stored_part(out, name), (name for name in out.sizes() if not is_hidden(name)))
    foreign = [name for name, each in stored.items() if each.record is None]
    if foreign:
        raise FileExistsError(
            f"{out.root} holds files that are no whole parts of a batch: {some_of(foreign)}. "
            "Move them, or choose another folder."
        )

    finished, to_widen, to_delete, to_set_aside = {}, [], [], []
    for name, each in stored.items():
        assert each.record
        part, source = each.record.part, sources.get(each.record.part.source)
        if overwrite:
            to_delete.append(name)
            continue
        _require_same_job(job, each.record)
        is_only_out_of_reach = source and source.problem and source.version in (None, part.version)
        if parts.get(name) == part or is_only_out_of_reach:
            finished[part] = each.record.summary
            if each.schema != job.schema and not is_only_out_of_reach:
                to_widen.append(part)
        elif source and not source.problem:
            to_delete.append(name)
        else:
            to_set_aside.append(name)
    to_write = [part for part in parts.values() if part not in finished]
    return Plan(job, sources, to_write, finished, to_widen, to_delete, to_set_aside)


def versions(folder: Folder, names: Iterable[str]) -> dict[str, str | None]:
    folder.fs.invalidate_cache()
    return _each(lambda name: _version(folder, name), names)


def _each(look: Callable[[str], Found], names: Iterable[str]) -> dict[str, Found]:
    names = list(names)
    with ThreadPoolExecutor(READING_THREADS) as pool:
        return dict(zip(names, pool.map(look, names), strict=True))


def _version(folder: Folder, name: str) -> str | None:
    try:
        return str(folder.fs.checksum(folder.path(name)))
    except OSError:
        return None


def _check_places(listing: Listing, out: Folder) -> None:
    rows = listing.folder
    if out.fs.isfile(out.root):
        raise NotADirectoryError(f"{out.root} is a file, and these answers are a folder of Parquet files.")
    is_inside = f"{out.url}/".startswith(f"{rows.url.rstrip('/')}/") and not is_hidden(rows.name(out.root))
    picks_files_alone = "." in listing.pattern and "/" not in listing.pattern and "**" not in listing.pattern
    if is_inside and not picks_files_alone:
        raise ValueError(
            f"{out.root} is among the rows, so its answers would be read as rows. Choose a folder outside."
        )


def _source(predictor: Predictor, listing: Listing, name: str, keep_columns: bool) -> Source:
    folder, version = listing.folder, _version(listing.folder, name)
    try:
        with blaming(name):
            if version is None:
                raise ValueError("it is gone, or out of reach")
            if listing.is_parquet:
                return _parquet_source(predictor, folder, name, version)
            columns: dict[str, Any] = {}
            if keep_columns:
                with folder.local_copy(name) as path:
                    columns = {key: TEXT for record in row_file(predictor, path).records() for key in record.cells}
            return Source(version, [Part(name, version)], columns)
    except BadFile as error:
        return Source(version, problem=str(error))


def _parquet_source(predictor: Predictor, folder: Folder, name: str, version: str) -> Source:
    with folder.fs.open(folder.path(name)) as stream:
        file = open_parquet(stream)
    names, rows = column_names(file.schema_arrow), file.metadata.num_rows
    if not rows:
        return Source(version)
    check_columns(names, row_file(predictor, Path(name)).data_file)
    starts = enumerate(range(0, rows, PART_ROWS))
    parts = [Part(name, version, index, min(PART_ROWS, rows - start)) for index, start in starts]
    return Source(version, parts, dict(zip(names, file.schema_arrow.types, strict=True)))


def _job(predictor: Predictor, listing: Listing, out: Folder, sources: Mapping[str, Source], keep_columns: bool) -> Job:
    """One schema serves all the files. A column is spelt as in the first that has it."""
    spellings: dict[str, str] = {}
    types = defaultdict(set)
    for source in sources.values():
        for name, column_type in source.columns.items():
            spellings.setdefault(column_name(name), name)
            types[column_name(name)].add(column_type)
    id_key = column_name(predictor.meaning["id_column"] or "id")
    own = [name for key, name in spellings.items() if not (key == id_key == "id" or name.startswith(PANDAS_INDEX))]
    kept = kept_names(own if keep_columns else [], [*OWN_COLUMNS, *predictor.table.kinds])
    copied = {"id": id_key} | {new: column_name(name) for name, new in kept.items()}
    fields = {"file": TEXT, "line": pyarrow.int64()}
    fields |= {new: common_type(sorted(types[key], key=str) or [TEXT]) for new, key in copied.items()}
    schema = pyarrow.schema([*fields.items(), *predictor.schema()])

    options = [predictor.asking, predictor.options, predictor.calibrated, list(predictor.table.kinds), keep_columns]
    shared = {
        "rows": [listing.folder.url, listing.pattern],
        "questions": predictor.questions,
        "weights": [predictor.model.manifest_sha256, predictor.model.dtype],
        "options": options,
    }
    identity = {
        key: hashlib.sha256(json.dumps(value, default=repr).encode()).hexdigest() for key, value in shared.items()
    }
    return Job(predictor, listing.folder, out, identity, copied, schema)


def _by_name(job: Job, parts: Iterable[Part]) -> dict[str, Part]:
    named: dict[str, Part] = {}
    for part in parts:
        other = named.setdefault(job.name_of(part), part)
        if other is not part:
            raise ValueError(f"The answers to {other.source} and {part.source} would have one name. Rename either.")
    return named


def _stored_part(out: Folder, name: str) -> StoredPart:
    try:
        with out.fs.open(out.path(name)) as stream:
            file = open_parquet(stream)
    except pyarrow.ArrowInvalid:
        return StoredPart(None)
    return StoredPart(PartRecord.of(file), file.schema_arrow)


def _require_same_job(job: Job, record: PartRecord) -> None:
    changed = [name for name in job.identity if record.job.get(name) != job.identity[name]]
    if changed:
        raise ValueError(
            f"{job.out.root} holds answers that were made with other {' and '.join(changed)}. "
            "Choose another folder, or pass --overwrite to delete them."
        )
