"""One writer to an output at a time. The operating system holds the lock, so it ends with its process."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

FOLDER_LOCK = ".writer.lock"  # inside the folder, whose parent may be read-only

_holders: dict[Path, tuple[int, int]] = {}  # the process and thread behind each lock file


class OutputInUseError(OSError):
    """Another process or thread is writing the output."""


@contextmanager
def sole_writer(path: Path) -> Iterator[None]:
    """Keeps other processes and threads from writing a file or folder, and refuses at once if one is writing it.

    The thread that holds `path` may enter again. Missing parents are made, and removed again if they stay empty.
    """
    place = Path(os.path.realpath(path.expanduser()))
    beside = place.parent / f".{place.name}.lock"
    with ExitStack() as stack:
        for parent in reversed(place.parents):
            if not parent.exists():
                parent.mkdir(exist_ok=True)
                stack.callback(_remove_if_possible, parent)
            elif not parent.is_dir():
                raise NotADirectoryError(f"{parent} is a file, where a folder must go. Choose another path.")
        if not place.is_dir() or beside.exists():  # whoever made the folder may still hold the lock beside it
            stack.enter_context(_held(beside, path))
        if place.is_dir():
            stack.enter_context(_held(place / FOLDER_LOCK, path))
        yield


@contextmanager
def _held(file: Path, output: Path) -> Iterator[None]:
    writer = (os.getpid(), threading.get_ident())
    with ExitStack() as stack:
        if _holders.get(file) != writer:
            try:
                stack.enter_context(FileLock(file, timeout=0))
            except Timeout:
                remedy = "Wait for it, end it (it may be suspended), or choose another path."
                raise OutputInUseError(f"Another run is writing {output}. {remedy}") from None
            except PermissionError as error:
                raise PermissionError(f"{file.parent} cannot be written to. Choose another path.") from error
            stack.callback(_remove_if_possible, file)  # while it is held, or it might be the next writer's
            _holders[file] = writer
            stack.callback(_holders.pop, file)
        yield


def _remove_if_possible(path: Path) -> None:
    with suppress(OSError):
        path.rmdir() if path.is_dir() else path.unlink()
