"""A sentence-transformers folder: its list of modules, and their configs. No artifact carries this.

Whatever could change a folder's vectors is either followed or refused.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from transformers.utils.versions import require_version

from system_one.backends.checkpoint import Checkpoint

MODULES = "modules.json"
GENERAL = "config_sentence_transformers.json"
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

_GENERAL_KEYS = (
    *("model_type", "requirements", "prompts", "default_prompt_name", "truncate_dim"),
    *("__version__", "similarity_fn_name"),  # these change no vector
)
_OTHER_MODELS = {
    "SparseEncoder": "is a sparse encoder",
    "MultiVectorEncoder": "is a multi-vector encoder",
    "CrossEncoder": "is a cross-encoder with modules of its own",
}


def refusal(what: str) -> ValueError:
    """`what` goes on from "This model"."""
    return ValueError(
        f"This sentence-transformers model {what}, which System One does not read. Wrap a sentence encoder such as "
        f"{ENCODER}."
    )


def refuse_other_keys(config: Mapping[str, Any], known: Collection[str], place: str) -> None:
    for key, value in config.items():
        if key not in known and value is not None and value != {}:
            raise refusal(f"has {key!r} in {place}")


@dataclass(frozen=True)
class Module:
    kind: str
    """The bare name of a class of sentence-transformers, or the full name of any other."""
    files: Checkpoint

    def config(self, known: Collection[str], name: str = "config.json", required: bool = True) -> dict[str, Any]:
        """Refuses any key but the `known` ones."""
        config = self.files.json_object(name)
        if required and not config:
            raise FileNotFoundError(f"The backbone has no {self.files.full_name(name)}, which its {self.kind} needs.")
        refuse_other_keys(config, known, self.files.full_name(name))
        return config


class SentenceFolder:
    """It has no `modules` if the checkpoint is no such folder."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        listed = checkpoint.json(MODULES) or []
        if not isinstance(listed, list) or not all(map(_is_entry, listed)):
            raise ValueError(f"The backbone's {MODULES} must be a list of modules, each with a type and a path.")
        self.modules = [Module(_kind(each["type"]), checkpoint.within(each["path"])) for each in listed]

    @property
    def kinds(self) -> list[str]:
        return [module.kind for module in self.modules]

    @cached_property
    def general(self) -> dict[str, Any]:
        general = self.checkpoint.json_object(GENERAL) if self.modules else {}
        kind = general.get("model_type", "SentenceTransformer")
        if kind != "SentenceTransformer":
            raise refusal(_OTHER_MODELS.get(kind, f"is a {kind}"))
        refuse_other_keys(general, _GENERAL_KEYS, GENERAL)
        needed = (general.get("requirements") or {}).get("transformers")
        specifier = needed.get("specifier") if isinstance(needed, dict) else needed
        if specifier:
            require_version(f"transformers{specifier}".replace(" ", ""), f"The backbone's {GENERAL} asks for it.")
        return general

    @property
    def prompt(self) -> str:
        """States and options are texts of one kind, and encoders with two prompts want the query's for that."""
        return (self.general.get("prompts") or {}).get(self.general.get("default_prompt_name") or "query") or ""


def _is_entry(entry: Any) -> bool:
    return isinstance(entry, dict) and isinstance(entry.get("type"), str) and isinstance(entry.get("path"), str)


def _kind(reference: str) -> str:
    if reference.startswith("sentence_transformers."):
        return reference.rpartition(".")[2]
    return f"{reference} (code of its own)"
