"""A progress bar that shows in a notebook as in a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm.auto import tqdm

Count = Callable[[int, int], object]  # how much is done, and how much there is
Progress = bool | Count


@contextmanager
def counted(what: str, progress: Progress, unit: str = "row") -> Iterator[Count]:
    if callable(progress):
        yield progress
        return
    with tqdm(desc=what, unit=unit, disable=not progress, leave=False) as bar:

        def count(done: int, total: int) -> None:
            if bar.total != total or done < bar.n:  # another pass has begun
                bar.reset(total)
            bar.update(done - bar.n)

        yield count
