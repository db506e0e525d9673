"""The backends by name. Each is imported when it is asked for, and an artifact carries only its own."""

from typing import Any

from hub_audit.artifact.running import import_if_installed
from system_one.backends.base import DEFINED, Backend

# In the order in which they are asked whether a checkpoint is theirs: the most particular first.
MODULES = {
    # These three come first: transformers may be unable to read their config, which the others ask for.
    "decision": "system_one.backends.decision.backend",
    "static": "system_one.backends.static.backend",
    "embedding": "system_one.backends.embedding.backend",
    "nli": "system_one.backends.nli",
    "classifier": "system_one.backends.classifier",
    "qa": "system_one.backends.qa",
    "tagger": "system_one.backends.tagger",
    "seq2seq": "system_one.backends.seq2seq.backend",
    "causal": "system_one.backends.causal.backend",
}


def stored_backend(config: Any) -> type[Backend]:
    """That of an artifact's config. The first release had only one, and did not name it."""
    backend = backend_class((config.settings or {}).get("backend", "causal"))
    backend.require_transformers()
    return backend


def backend_class(name: str) -> type[Backend]:
    if isinstance(name, str) and name in MODULES:
        import_if_installed(MODULES[name])
    if not isinstance(name, str) or name not in DEFINED:
        raise ValueError(f"Setting 'backend' must be one of {', '.join(map(repr, MODULES))}, not {name!r}.")
    return DEFINED[name]
