"""The containers that torch saves: a zip archive (also TorchScript's), and before version 1.6 a row of pickles."""

from io import BytesIO
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

from hub_audit.artifact.tensors import DTYPES, Location, check_limit, cut_off, damaged
from hub_audit.checkpoints.formats.torch_tensors import Storage, TensorBuilder, parse_reference
from hub_audit.checkpoints.formats.torch_tree import TreeBuilder, type_name
from hub_audit.checkpoints.formats.unpickler import MAX_PICKLE_BYTES, Pickle, read_pickle
from hub_audit.checkpoints.tree import CheckpointFile, holds_tensors

LEGACY_MAGIC = (0x1950A86A20F9469CFC6C).to_bytes(10, "little")
COUNT_BYTES = 8


def torch_folder(archive: ZipFile) -> str | None:
    """The folder in which a torch archive keeps everything, or None if this is another kind of archive."""
    pickles = (name.partition("/") for name in archive.namelist())
    return next((folder for folder, _, rest in pickles if rest == "data.pkl"), None)


def read_torch_zip(file: Path, archive: ZipFile, folder: str) -> CheckpointFile:
    entries = {entry.filename.removeprefix(f"{folder}/"): entry for entry in archive.infolist()}
    big_endian = False
    if "byteorder" in entries:
        with archive.open(entries["byteorder"]) as stream:
            big_endian = stream.read(8) == b"big"

    def read_part(part: str) -> tuple[Pickle, Any]:
        size = entries[f"{part}.pkl"].file_size
        check_limit(file, "the pickle's size in bytes", size, MAX_PICKLE_BYTES)
        with archive.open(entries[f"{part}.pkl"]) as stream:
            pickle = read_pickle(file, BytesIO(stream.read(size)), size)
        storages = {
            name.removeprefix(f"{part}/"): Storage(Location(file, 0, entry.filename, None, big_endian), entry.file_size)
            for name, entry in entries.items()
            if name.startswith(f"{part}/")
        }
        return pickle, _tree(file, pickle, storages)

    pickle, tree = read_part("data")
    if "constants.pkl" not in entries:
        return CheckpointFile(
            "torch zip", (file,), tree, type_name(pickle.root), pickle.globals, pickled=(pickle.root,)
        )
    constants_pickle, constants = read_part("constants")
    if holds_tensors(constants) and isinstance(tree, dict):  # a frozen module keeps its weights here
        tree["CONSTANTS"] = constants
    named = tuple(sorted({*pickle.globals, *constants_pickle.globals}))
    roots = (pickle.root, constants_pickle.root)
    return CheckpointFile("TorchScript", (file,), tree, type_name(pickle.root), named, pickled=roots)


def read_legacy_torch(file: Path, stream: IO[bytes]) -> CheckpointFile:
    """Five pickles (magic number, version, system, contents, storage keys), then each storage after its length."""
    size = file.stat().st_size
    pickles = [read_pickle(file, stream, size - stream.tell()) for _ in range(5)]
    contents, keys = pickles[3], pickles[4].root
    references = (parse_reference(file, reference) for reference in contents.references)
    dtypes = {reference.key: reference.dtype for reference in references}
    if not isinstance(keys, list) or not all(isinstance(key, str) and key in dtypes for key in keys):
        raise damaged(file, "its list of storages does not match its tensors")

    storages = {}
    end = stream.tell()
    for key in keys:
        stream.seek(end)
        size_bytes = int.from_bytes(stream.read(COUNT_BYTES), "little") * DTYPES[dtypes[key]].bits // 8
        storages[key] = Storage(Location(file, end + COUNT_BYTES), size_bytes)
        end += COUNT_BYTES + size_bytes
        if end > size:
            raise cut_off(file, "it ends inside its tensors")
    # torch.load runs all five pickles, so a name in any of them counts.
    named = tuple(sorted({name for pickle in pickles for name in pickle.globals}))
    tree = _tree(file, contents, storages)
    return CheckpointFile("legacy torch", (file,), tree, type_name(contents.root), named, pickled=(contents.root,))


def _tree(file: Path, pickle: Pickle, storages: dict[str, Storage]) -> Any:
    return TreeBuilder(pickle, TensorBuilder(file, storages)).build(pickle.root)
