"""Progress bars, which show in a notebook as in a terminal."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from tqdm.auto import tqdm

from hub_audit.common.terminal import stderr

Count = Callable[[int, int], object]
"""Is told how much is done, and how much there is: 0 if that is not known."""
Progress = bool | Count


@contextmanager
def progress_bar(what: str, progress: Progress, unit: str = "row", leave: bool = False) -> Iterator[Count]:
    """What to report progress to: the caller's own function, a bar, or nothing."""
    if callable(progress):
        yield progress
    elif not progress:
        yield lambda done, total: None
    else:
        with tqdm(desc=what, unit=unit, leave=leave) as bar:

            def count(done: int, total: int) -> None:
                if (bar.total or 0) != total or done < bar.n:  # another pass has begun
                    bar.reset(total)
                bar.update(done - bar.n)

            yield count


def terminal_bar(what: str, unit: str = "row") -> AbstractContextManager[Count]:
    """A command's bar, which stays out of logs and pipes."""
    return progress_bar(what, stderr.is_terminal, unit)


@contextmanager
def training_progress() -> Iterator[Callable[[int, int, float | None], None]]:
    with terminal_bar("Training", "step") as count:

        def report(step: int, steps: int, loss: float | None) -> None:
            count(step, steps)
            if loss is not None:
                with tqdm.external_write_mode():
                    stderr.print(f"step {step:,} of {steps:,}: loss {loss:.4f}")

        yield report
