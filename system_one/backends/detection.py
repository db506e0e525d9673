"""Which backend reads a checkpoint, and what its card says. An artifact stores both, so it does not carry this."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

from transformers import PreTrainedConfig

from system_one.backends.base import GENERALIST, Backend
from system_one.backends.checkpoint import Checkpoint, LoadedCheckpoint
from system_one.backends.registry import MODULES, backend_class, stored_backend
from system_one.questions.registry import in_words


def all_backends() -> list[type[Backend]]:
    return list(map(backend_class, MODULES))


def backend_for(checkpoint: Checkpoint) -> type[Backend]:
    for name in MODULES:
        backend = backend_class(name)
        if backend.recognises(checkpoint):
            return backend
    *others, last = (backend.description for backend in all_backends())
    raise ValueError(
        f"{checkpoint.name} is a {checkpoint.architecture}, and its head answers none of System One's questions. "
        f"A backbone must be {', '.join(others)} or {last}. Try {GENERALIST}."
    )


def backend_for_model(model: Any) -> type[Backend]:
    return backend_for(LoadedCheckpoint(model))


def card_values(folder: Path) -> dict[str, Any]:
    """What the card of the artifact in `folder` says about its backend."""
    config, _ = PreTrainedConfig.get_config_dict(folder)  # plain JSON would leave an infinity encoded
    backend = stored_backend(SimpleNamespace(settings=config.get("settings")))
    backbone = backend.backbone_config(config["backbone_config"])
    answerable = in_words(backend.answers_of(backbone))
    return {"backend": backend, "answerable": answerable, "sample_questions": backend.sample_questions(backbone)}
