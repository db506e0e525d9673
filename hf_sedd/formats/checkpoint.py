"""What `convert` was pointed at, before its format is known."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from hf_sedd.formats.ddit_files import DDiTFiles
from hf_sedd.network.tokenizer import text_vocabulary
from hf_sedd.vocabulary import GPT2, GPT2_TOKENS, load_tokenizer
from hub_audit.artifact.layout import CONFIG, MANIFEST, WEIGHTS
from hub_audit.artifact.sources import Source, open_source
from hub_audit.checkpoints.ddit.configs import read_config
from hub_audit.hub.provenance import describe_source

PathName = str | os.PathLike[str]
TOKENIZER_CONFIG = "tokenizer_config.json"
TOKENIZER_FILES = (
    *(TOKENIZER_CONFIG, "tokenizer.json", "special_tokens_map.json", "added_tokens.json", "chat_template.jinja"),
    *("vocab.json", "merges.txt", "vocab.txt", "tokenizer.model"),
)
OTHER_TOKENS = "{} has a tokenizer of its own, with other tokens. Leave out --tokenizer."


@dataclass(frozen=True)
class Checkpoint:
    name: PathName  # as the user gave it
    source: Source
    file: Path | None  # if that is what was named, and `source` is the folder around it
    given_tokenizer: PathName | None
    wanted_variant: str | None

    @classmethod
    def open(
        cls, name: PathName, revision: str | None, tokenizer: PathName | None, variant: str | None
    ) -> "Checkpoint":
        path = Path(name).expanduser()
        if path.is_file():
            return cls(name, Source(path.parent), path, tokenizer, variant)
        return cls(name, open_source(name, revision=revision), None, tokenizer, variant)

    @cached_property
    def is_audited(self) -> bool:
        if self.file and self.file.name != WEIGHTS:
            return False
        return (self.source.fetch([MANIFEST]) / MANIFEST).is_file()

    @cached_property
    def hub_config(self) -> dict[str, Any]:
        """The `config.json`, which tells a large model's family before its weights are fetched. Empty without one."""
        with suppress(FileNotFoundError, ValueError):  # a format that needs it says what is wrong with it
            config = read_config(self.source.fetch([CONFIG]) / CONFIG)
            if isinstance(config, dict):
                return config
        return {}

    @cached_property
    def ddit_files(self) -> DDiTFiles:
        return DDiTFiles.around(self.file) if self.file else DDiTFiles.inside(self.source)

    def describe(self, files: Iterable[Path]) -> dict[str, Any]:
        """Where it came from, for the manifest."""
        return describe_source(self.name, files, self.source.commit)

    def require_variant(self, stored: str | None) -> None:
        if self.wanted_variant not in (None, stored):
            raise ValueError(
                f"{self.name} holds one set of weights, which is not the {self.wanted_variant} one. "
                "Leave out --weights."
            )

    def tokenizer_for(self, tokens: int, named: str | None = None) -> Any:
        return self.find_tokenizer(named or (GPT2 if tokens == GPT2_TOKENS else None), f"{tokens:,} tokens")

    def find_tokenizer(self, named: str | None, size: str, load: Callable[[Any], Any] = load_tokenizer) -> Any:
        """The one given, else the one beside the weights, else the one that the config names or implies."""
        has_own = (self.source.fetch([TOKENIZER_CONFIG]) / TOKENIZER_CONFIG).is_file()
        if self.given_tokenizer:
            given, own = load(os.fspath(self.given_tokenizer)), None
            with suppress(ValueError):  # that its own does not load may be why another is given
                own = load(self.source.fetch(TOKENIZER_FILES)) if has_own else None
            if own is not None and _are_rivals(text_vocabulary(own), text_vocabulary(given)):
                raise ValueError(OTHER_TOKENS.format(self.name))
            return given
        if has_own:
            return load(self.source.fetch(TOKENIZER_FILES))
        if named:
            return load(named)
        raise ValueError(
            f"The model has {size}, which does not tell its tokenizer, and none lies beside it. "
            "Pass --tokenizer with its folder or Hub repo id."
        )


def _are_rivals(one: dict[str, int], other: dict[str, int]) -> bool:
    """Whether both could fit one model, give or take a pad token, though their ids mean other things."""
    shorter, longer = sorted((one, other), key=len)
    return len(longer) - len(shorter) <= 1 and not shorter.items() <= longer.items()
