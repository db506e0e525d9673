"""Static embeddings as sentence-transformers and model2vec save them. No artifact carries this."""

import json
from typing import Any

import torch
from tokenizers import Tokenizer
from transformers import PreTrainedTokenizerFast

from hub_audit.artifact.layout import CONFIG
from system_one.backends.checkpoint import Checkpoint, Loaded, LoadedCheckpoint
from system_one.backends.embedding.folder import Module, SentenceFolder, refuse_other_keys
from system_one.backends.embedding.head_files import HeadFiles, read_tensors
from system_one.backends.static.model import StaticConfig, StaticModel

_KIND = "StaticEmbedding"
_TOKENIZER = "tokenizer.json"


def is_static(checkpoint: Checkpoint) -> bool:
    """model2vec's early releases listed no modules."""
    if isinstance(checkpoint, LoadedCheckpoint):
        return checkpoint.config.model_type == StaticConfig.model_type
    kinds = SentenceFolder(checkpoint).kinds
    if kinds:
        return kinds[0] == _KIND
    return checkpoint.json_object(CONFIG).get("model_type") == "model2vec"


class StaticFiles:
    def __init__(self, checkpoint: Checkpoint) -> None:
        if not is_static(checkpoint):
            raise ValueError(f"{checkpoint.name} holds no static embeddings. Leave out `backend`, and it is found.")
        self._folder = SentenceFolder(checkpoint)
        if not self._folder.modules:
            self._folder.modules = [Module(_KIND, checkpoint)]
        self._module = self._folder.modules[0]
        self._head = HeadFiles(self._folder, [_KIND])

    def settings(self) -> dict[str, Any]:
        return {"text_prefix": self._folder.prompt}

    def load(self, dtype: Any) -> Loaded:
        tokenizer = self._tokenizer()
        table = self._table()
        if max(tokenizer.get_vocab().values(), default=0) >= len(table):
            raise ValueError(f"The backbone's tokenizer has more tokens than its table has vectors, {len(table)}.")
        if dtype not in ("auto", None):
            table = table.to(dtype if isinstance(dtype, torch.dtype) else getattr(torch, dtype))
        config = StaticConfig(vocab_size=len(table), hidden_size=table.shape[1], dtype=table.dtype)
        config.sentence_prompt = {"chat": None}
        config.max_position_embeddings = min(config.max_position_embeddings, tokenizer.model_max_length)
        with torch.device("meta"):
            backbone = StaticModel(config)
        backbone.load_state_dict({"embed_tokens.weight": table}, assign=True)
        self._head.attach(backbone.eval(), config.hidden_size)
        return Loaded(backbone, tokenizer)

    def _tokenizer(self) -> Any:
        """Where its file would cut a text, that length is its limit."""
        name, path = self._module.files.full_name(_TOKENIZER), self._module.files.path(_TOKENIZER)
        if path is None:
            raise FileNotFoundError(f"The backbone has no {name}, which its {_KIND} needs.")
        try:
            tokenizer = Tokenizer.from_file(str(path))
        except Exception as error:  # the library raises no narrower type
            raise ValueError(f"The backbone's {name} is no tokenizer: {error}.") from None
        options = {"model_max_length": tokenizer.truncation["max_length"]} if tokenizer.truncation else {}
        tokenizer.no_truncation()
        tokenizer.no_padding()
        model = json.loads(tokenizer.to_str())["model"]
        unknown = model.get("unk_token") if model.get("unk_id") is None else tokenizer.id_to_token(model["unk_id"])
        if unknown and tokenizer.token_to_id(unknown) is not None:
            options["unk_token"] = unknown
        return PreTrainedTokenizerFast(tokenizer_object=tokenizer, **options)

    def _table(self) -> torch.Tensor:
        """In model2vec's layout, tokens may share a vector through `mapping`, and each scales it by its weight."""
        tensors = read_tensors(self._module)
        known = ["embedding.weight"] if "embedding.weight" in tensors else ["embeddings", "mapping", "weights"]
        refuse_other_keys(dict.fromkeys(tensors, True), known, "its weights")
        table = tensors.get(known[0])
        if table is None or table.ndim != 2:
            raise ValueError("The backbone's weights hold no table of embeddings.")
        if "weights" in tensors or table.dtype not in (torch.float16, torch.bfloat16):
            table = table.float()
        try:
            if "mapping" in tensors:
                table = table[tensors["mapping"].long()]
            if "weights" in tensors:
                table = table * tensors["weights"].float().view(len(table), 1)
        except (IndexError, RuntimeError) as error:
            raise ValueError(f"The backbone's mapping or weights do not fit its embeddings: {error}") from None
        return table
