"""Put converted files in place: all of them or none, and never over something unasked."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from hub_audit.artifact.writers import sole_writer
from hub_audit.checkpoints.sizes import format_bytes

FOLDER_WEIGHTS = re.compile(r"model(-\d+-of-\d+)?\.safetensors(\.index\.json)?")


@dataclass(frozen=True)
class Output:
    """`path` is one `.safetensors` file, or a folder in which only the weights are touched."""

    path: Path
    overwrite: bool
    sources: Sequence[Path]

    @property
    def is_single_file(self) -> bool:
        return self.path.suffix.lower() == ".safetensors" and not self.path.is_dir()

    @property
    def folder(self) -> Path:
        return self.path.parent if self.is_single_file else self.path

    @contextmanager
    def staging(self, size_bytes: int) -> Iterator[Path]:
        """An empty folder on the output's disk. Its files are moved into place if the block succeeds."""
        nearest = next(folder for folder in (self.folder, *self.folder.parents) if os.path.lexists(folder))
        if not nearest.is_dir():
            raise NotADirectoryError(f"{nearest} is not a folder. Name a folder, or a file ending in .safetensors.")
        # A file that a loader takes for its folder's weights belongs to that folder's writer.
        with sole_writer(self.folder if FOLDER_WEIGHTS.fullmatch(self.path.name) else self.path):
            self._files_to_replace()
            if size_bytes > (free := shutil.disk_usage(nearest).free):
                needed = format_bytes(size_bytes)
                raise OSError(f"The result needs {needed}, but {nearest} has {format_bytes(free)} free.")
            with TemporaryDirectory(dir=nearest, prefix=".converting-") as scratch:
                new, old = Path(scratch, "new"), Path(scratch, "old")
                new.mkdir()
                old.mkdir()
                yield new
                self._swap(new, old)

    def _swap(self, new: Path, old: Path) -> None:
        with ExitStack() as undo:
            for folder in (*reversed(self.folder.parents), self.folder):
                if not folder.exists():
                    folder.mkdir()
                    undo.callback(folder.rmdir)
            moves = [(file, old / file.name) for file in self._files_to_replace()]
            moves += [(file, self.folder / file.name) for file in sorted(new.iterdir())]  # an index sorts last
            for source, target in moves:
                source.rename(target)
                undo.callback(target.rename, source)
            undo.pop_all()

    def _files_to_replace(self) -> list[Path]:
        if self.is_single_file:
            found = [self.path] if os.path.lexists(self.path) else []
        else:
            found = sorted(file for file in self.path.glob("model*") if FOLDER_WEIGHTS.fullmatch(file.name))
        for file in found:
            if file.is_dir():
                raise IsADirectoryError(f"{file} is a folder, where a file must go. Choose another output.")
            if file.exists() and any(file.samefile(source) for source in self.sources):
                raise FileExistsError(f"{file} is the checkpoint being converted. Choose another output.")
        if found and not self.overwrite:
            raise FileExistsError(f"{found[0]} already exists. Pass --overwrite to replace it.")
        return found
