"""Find the models on a disk, offline and from headers alone."""

import errno
import os
import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from hub_audit.artifact.layout import MANIFEST
from hub_audit.artifact.tensors import CheckpointError
from hub_audit.checkpoints.ddit import configs
from hub_audit.checkpoints.ddit.tensors import find_ddit
from hub_audit.checkpoints.finding.candidates import Candidate, find_candidates
from hub_audit.checkpoints.finding.sidecars import NO_CONFIG, Config, find_config, find_tokenizer
from hub_audit.checkpoints.finding.walk import Folder, hub_repo_id, identity, walk
from hub_audit.checkpoints.groups import Group, find_groups
from hub_audit.checkpoints.profiles.sedd import family_of
from hub_audit.checkpoints.roles import GroupRole

DEFAULT_DEPTH = 4
TEXT_SETTINGS = {"vocab_size", "text_config"}
TOKEN_EMBEDDING = re.compile(r"\b(embed_tokens|wte|word_embeddings|tok_embeddings|vocab_embed|lm_head)\b")


@dataclass(frozen=True)
class FoundModel:
    name: str
    path: Path
    size_bytes: int
    params: int | None  # None, like `tensor_count`, when the weights are broken
    tensor_count: int | None
    dtypes: dict[str, int]
    family: str | None
    tokenizer: str | None
    has_manifest: bool
    base_model: str | None  # of an adapter
    runnable: bool
    blocked: str | None  # the first reason why it is not runnable


def scan(
    *roots: str | os.PathLike[str], depth: int = DEFAULT_DEPTH, warn: Callable[[str], object] = warnings.warn
) -> Iterator[FoundModel]:
    """Find the models on this machine, and what stops each from running.

    Args:
        *roots: Folders to search. By default the Hub cache.
        depth: Levels of folders to enter. A Hub cache is read whole.
        warn: Hears of folders that cannot be read.

    Yields:
        Each model, as it is found.
    """
    paths = [Path(root).expanduser() for root in roots] or [_hub_cache()]
    if depth < 0:
        raise ValueError(f"The depth must be zero or more, not {depth}.")
    for path in paths:
        if not path.exists():
            raise FileNotFoundError(errno.ENOENT, "There is no such folder to scan", str(path))
    return _scan(paths, depth, warn)


def _hub_cache() -> Path:
    from huggingface_hub.constants import HF_HUB_CACHE

    return Path(HF_HUB_CACHE)


def _scan(roots: list[Path], depth: int, warn: Callable[[str], object]) -> Iterator[FoundModel]:
    seen = set()
    for folder, candidate in _candidates(roots, depth, warn):
        if (key := tuple(map(identity, candidate.files or [candidate.path]))) not in seen:
            seen.add(key)
            if model := _describe(folder, candidate):
                yield model


def _candidates(roots: list[Path], depth: int, warn: Callable[[str], object]) -> Iterator[tuple[Folder, Candidate]]:
    for file in (root for root in roots if not root.is_dir()):
        for folder in walk([file.parent], 0, warn):
            if folder.path == file.parent:
                holding = (found for found in find_candidates(folder) if file in (found.path, *found.files))
                yield folder, next(holding, Candidate(file, (file,), file.name))
    for folder in walk([root for root in roots if root.is_dir()], depth, warn):
        yield from ((folder, candidate) for candidate in find_candidates(folder))


def _describe(folder: Folder, candidate: Candidate) -> FoundModel | None:
    """None for a sound file that holds no model, such as an optimizer's state."""
    weights, broken = None, None
    try:
        checkpoint = candidate.read()
        groups = find_groups(checkpoint.tree)
    except CheckpointError as error:
        broken = f"broken weights: {error.cause}"
    except OSError as error:
        broken = f"broken weights: {error.strerror}."
    else:
        if not groups or groups[0].role not in (GroupRole.WEIGHTS, GroupRole.EMA):
            return None
        weights = groups[0]

    config = find_config(folder, candidate.stem)
    family = _family(config)
    if weights and find_ddit([weights]):
        run_config = configs.find_config(checkpoint)  # a training run keeps it elsewhere
        if config is NO_CONFIG and isinstance(run_config, dict):
            config = Config(run_config)
        family = family or family_of(weights, run_config).name.lower()
    tokenizer = find_tokenizer(folder, candidate.stem)
    blocked = broken or config.problem
    if not blocked and not tokenizer and weights and _needs_tokenizer(config, weights):
        blocked = "no tokenizer"
    own_name = folder.path.resolve().name if candidate.is_named_by_folder else candidate.stem
    return FoundModel(
        name=hub_repo_id(folder.path) or own_name,
        path=candidate.path,
        size_bytes=sum(file.stat().st_size for file in candidate.files if os.path.isfile(file)),  # noqa: PTH113
        params=weights.numel if weights else None,
        tensor_count=len(weights.tensors) if weights else None,
        dtypes=weights.dtypes if weights else {},
        family=family,
        tokenizer=tokenizer,
        has_manifest=MANIFEST in folder.files,
        base_model=config.text("base_model_name_or_path") if config.is_adapter else None,
        runnable=blocked is None,
        blocked=blocked,
    )


def _needs_tokenizer(config: Config, weights: Group) -> bool:
    if config.is_adapter:  # it uses its base model's
        return False
    has_vocabulary = not TEXT_SETTINGS.isdisjoint(config.values)
    return has_vocabulary or any(TOKEN_EMBEDDING.search(tensor.name) for tensor in weights.tensors)


def _family(config: Config) -> str | None:
    if config.is_adapter:
        return (config.text("peft_type") or "adapter").lower()
    return config.text("model_type") or config.text("_class_name")
