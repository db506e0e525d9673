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
def sole_writer(path: Path, *, folder: bool = False) -> Iterator[None]:
    """Keeps other processes and threads from writing `path`, and refuses at once if one of them is writing it.

    The thread that holds `path` may enter again. `folder` says that `path` is to be a folder, if it is not one yet.
    Missing folders are made, and removed again if they stay empty.
    """
    place = Path(os.path.realpath(path.expanduser()))
    file = place / FOLDER_LOCK if folder or place.is_dir() else place.with_name(f".{place.name}.lock")
    writer = (os.getpid(), threading.get_ident())
    if _holders.get(file) == writer:
        yield
        return
    with ExitStack() as stack:
        for parent in reversed(file.parents):
            if not parent.exists():
                parent.mkdir(exist_ok=True)
                stack.callback(_remove_if_possible, parent)
            elif not parent.is_dir():
                raise NotADirectoryError(f"{parent} is a file, where a folder must go. Choose another path.")
        try:
            stack.enter_context(FileLock(file, timeout=0))
        except Timeout:
            raise OutputInUseError(
                f"Another run is writing {path}. Wait for it, end it (it may be suspended), or choose another path."
            ) from None
        stack.callback(_remove_if_possible, file)  # while it is held, or it might be the next writer's
        _holders[file] = writer
        stack.callback(_holders.pop, file)
        yield


def _remove_if_possible(path: Path) -> None:
    with suppress(OSError):
        path.rmdir() if path.is_dir() else path.unlink()
