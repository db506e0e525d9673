"""Many inputs to a pipeline, taken in batches. The stock collation would need a padding token, and tensors."""

from collections.abc import Callable, Iterable, Iterator, Sized
from dataclasses import dataclass
from itertools import islice
from typing import Any

from torch.utils.data import Dataset, IterableDataset

RunBatch = Callable[[list[Any]], list[Any]]


def run_many(inputs: Any, run_batch: RunBatch, batch_size: int) -> Iterable[Any]:
    """An output for each input. Those of an iterator or a Dataset come on demand, and the others as a list."""
    if type(batch_size) is not int or batch_size < 1:
        raise ValueError(f"batch_size must be a whole number from 1, not {batch_size!r}.")
    if isinstance(inputs, Dataset) and isinstance(inputs, Sized):
        return DatasetOutputs(inputs, run_batch, batch_size)
    outputs = _in_batches(iter(inputs), run_batch, batch_size)
    return outputs if isinstance(inputs, Iterator | Dataset) else list(outputs)


@dataclass(frozen=True)
class DatasetOutputs:
    """It has a length, for progress bars."""

    dataset: Any
    run_batch: RunBatch
    batch_size: int

    def __len__(self) -> int:
        return len(self.dataset)

    def __iter__(self) -> Iterator[Any]:
        indexed = (self.dataset[index] for index in range(len(self)))
        inputs = iter(self.dataset) if isinstance(self.dataset, IterableDataset) else indexed
        return _in_batches(inputs, self.run_batch, self.batch_size)


def _in_batches(inputs: Iterator[Any], run_batch: RunBatch, size: int) -> Iterator[Any]:
    while batch := list(islice(inputs, size)):
        yield from run_batch(batch)
