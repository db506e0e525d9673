"""A data set on the Hub, read through `datasets` at one commit."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

from huggingface_hub import HfApi
from huggingface_hub.errors import OfflineModeIsEnabled

PREFIX = "hf://datasets/"


@dataclass(frozen=True)
class HubDataset:
    repo_id: str
    revision: str | None
    subset: str | None
    split: str
    is_public: bool

    @classmethod
    def find(cls, address: str, subset: str | None, split: str) -> Self:
        """`address` is hf://datasets/OWNER/NAME, with @REVISION if it is not the main branch."""
        repo_id, _, revision = address.removeprefix(PREFIX).rstrip("/").partition("@")
        try:
            found = HfApi().dataset_info(repo_id, revision=revision or None)
        except OfflineModeIsEnabled:  # `datasets` may still have it in its cache
            return cls(repo_id, revision or None, subset, split, is_public=False)
        return cls(repo_id, found.sha, subset, split, is_public=not found.private)

    @property
    def record(self) -> dict[str, Any]:
        """For the manifest. A private repo's name could give away what it is about."""
        place = {"id": self.repo_id, "revision": self.revision, "subset": self.subset, "split": self.split}
        return {"dataset": self.repo_id, "data_repo": place} if self.is_public else {}

    def rows(self) -> Iterable[Mapping[str, Any]]:
        try:
            import datasets
        except ImportError as error:
            raise ImportError("A Hub data set needs `datasets`: pip install 'hf-sedd[train]'") from error
        with _hub_alone(datasets.config):
            return datasets.load_dataset(PREFIX + self.repo_id, self.subset, split=self.split, revision=self.revision)


@contextmanager
def _hub_alone(config: Any) -> Iterator[None]:
    """By default `datasets` reports each load to a counter, and asks a second service about the data."""
    earlier = config.HF_UPDATE_DOWNLOAD_COUNTS, config.USE_PARQUET_EXPORT
    config.HF_UPDATE_DOWNLOAD_COUNTS = config.USE_PARQUET_EXPORT = False
    try:
        yield
    finally:
        config.HF_UPDATE_DOWNLOAD_COUNTS, config.USE_PARQUET_EXPORT = earlier
