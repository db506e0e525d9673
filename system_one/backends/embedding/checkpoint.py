"""A folder whose first module is a Transformer, as settings and a backbone. No artifact carries this."""

from functools import cached_property
from typing import Any

from jinja2 import TemplateError

from system_one.backends.checkpoint import Checkpoint, Loaded
from system_one.backends.embedding.folder import Module, SentenceFolder, refusal, refuse_other_keys
from system_one.backends.embedding.head_files import HeadFiles
from system_one.backends.embedding.known_prompts import known_prompt
from system_one.backends.embedding.prompt import TextPrompt, as_chat
from system_one.backends.encoder import NO_LIMIT
from system_one.settings import Settings

_POOLING_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
_POOLING_KEYS = (*_POOLING_FLAGS, "pooling_mode", "include_prompt", "embedding_dimension", "word_embedding_dimension")

# Early releases named the file after the architecture.
_ARCHITECTURES = ("bert", "roberta", "distilbert", "camembert", "albert", "xlm-roberta", "xlnet")
_LOADER_KEYS = ("model_args", "model_kwargs", "config_args", "config_kwargs")
_TOKENIZER_KEYS = ("tokenizer_args", "processor_kwargs")
_TRANSFORMER_KEYS = (
    *("max_seq_length", "do_lower_case", "modality_config", "processing_kwargs", *_LOADER_KEYS, *_TOKENIZER_KEYS),
    *("transformer_task", "module_output_name"),
    *("unpad_inputs", "query_length", "document_length"),  # `encode` gives the same vectors whatever these are
)
_PLAIN_PASS = {"method": "forward", "method_output_name": "last_hidden_state"}
_CUTTING_KEYS = ("max_length", "truncation", "restore_suffix")  # a text that would be cut is refused
_CHAT_OPTIONS = ("add_generation_prompt", "enable_thinking")
# Where no format is recorded, sentence-transformers takes any of these in a template to mean a list of parts.
_SIGNS_OF_PARTS = ("content[0]", "message.content[", ".type", "'type'", '"type"')
_AWKWARD_TEXT = 'Où  is <b>"Ana\'s"</b> card & {PIN}?\n\n\tIt cost 5% \\ $1,250. ' * 200 + "Thanks!"


def is_sentence_encoder(checkpoint: Checkpoint) -> bool:
    """A cross-encoder may list its modules too, but has only the transformer."""
    return SentenceFolder(checkpoint).kinds not in ([], ["Transformer"])


class EncoderFiles:
    """A checkpoint that lists no modules is a bare transformer."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._folder = SentenceFolder(checkpoint)
        self._head: HeadFiles | None = None
        self._pooling: dict[str, Any] = {}
        self._options: dict[str, Any] = {}
        self.transformer = checkpoint
        if self._folder.modules:
            self._head = HeadFiles(self._folder, ["Transformer", "Pooling"])
            transformer, pooling = self._folder.modules[:2]
            self.transformer = transformer.files
            self._pooling = pooling.config(_POOLING_KEYS)
            self._options = _transformer_options(transformer)

    def settings(self) -> dict[str, Any]:
        prefix = self._folder.prompt or known_prompt(self._folder.checkpoint)
        if not self._folder.modules:
            return {"text_prefix": prefix}
        flagged = [mode for flag, mode in _POOLING_FLAGS.items() if self._pooling.get(flag)]
        return {
            "pooling": self._pooling.get("pooling_mode") or flagged or "mean",
            "pool_prefix": self._pooling.get("include_prompt", True),
            "text_prefix": prefix,
            "lower_case": self._options.get("do_lower_case", False),
            "context": self._context(),
        }

    def load(self, model_class: Any, settings: Settings, dtype: Any) -> Loaded:
        config = self.transformer.config
        if self._head is None and getattr(config, "sentence_head", None):
            raise ValueError("This backbone was saved out of an artifact, and would lose its head. Use the artifact.")
        if config.is_encoder_decoder:
            config.is_encoder_decoder = False  # T5Gemma's encoder is not built otherwise
        # A sentence encoder is often saved without BERT's pooler, which it never uses.
        loaded = self.transformer.load(model_class, dtype, may_lack=["pooler."], config=config)
        if self._head is not None:
            width = self._pooling.get("embedding_dimension") or self._pooling.get("word_embedding_dimension") or 0
            self._head.attach(loaded.backbone, width * len(settings.pooling))
        loaded.backbone.config.sentence_prompt = self._prompt_layout(loaded.tokenizer)
        if self._is_chat:
            _require_verbatim_chat(loaded, settings)
        return loaded

    @property
    def _is_chat(self) -> bool:
        return "message" in (self._options.get("modality_config") or {})

    @cached_property
    def _processing(self) -> dict[str, Any]:
        """The arguments of each call of the tokenizer or its template."""
        given = self._options.get("processing_kwargs") or {}
        merged: dict[str, Any] = {}
        for part in ("common", "text", "chat_template") if self._is_chat else ("text", "common"):
            arguments = dict(given.get(part) or {})
            if arguments.get("padding") in (True, "longest"):
                del arguments["padding"]
            known = (*_CUTTING_KEYS, *_CHAT_OPTIONS) if part == "chat_template" else _CUTTING_KEYS
            refuse_other_keys(arguments, known, f"processing_kwargs.{part}")
            merged |= arguments
        return merged

    def _context(self) -> int | None:
        """None leaves it to the limits of the tokenizer and the network."""
        limits = [
            self._processing.get("max_length"),
            *((self._options.get(key) or {}).get("model_max_length") for key in _TOKENIZER_KEYS),
            self._options.get("max_seq_length"),
        ]
        return next((limit for limit in limits if limit and limit < NO_LIMIT), None)

    def _prompt_layout(self, tokenizer: Any) -> dict[str, Any]:
        if not self._is_chat:
            return {"chat": None}
        template = tokenizer.chat_template
        if not template:
            raise ValueError("The backbone's modality_config asks for a chat template, and its tokenizer has none.")
        form = self._options["modality_config"]["message"].get("format", "auto")
        if form == "auto":
            has_parts = not isinstance(template, str) or any(sign in template for sign in _SIGNS_OF_PARTS)
            form = "structured" if has_parts else "flat"
        options = {key: self._processing[key] for key in _CHAT_OPTIONS if key in self._processing}
        return {"chat": "flat" if form == "flat" else "structured", "options": options}


def _transformer_options(module: Module) -> dict[str, Any]:
    if module.files.has("adapter_config.json"):
        raise refusal("has an adapter that is not merged into its weights")
    names = (f"sentence_{architecture}_config.json" for architecture in _ARCHITECTURES)
    name = next(filter(module.files.has, names), None)
    options = module.config(_TRANSFORMER_KEYS, name, required=False) if name else {}
    for key in _LOADER_KEYS:
        refuse_other_keys(options.get(key) or {}, ["trust_remote_code"], key)
    for key in _TOKENIZER_KEYS:
        refuse_other_keys(options.get(key) or {}, ["trust_remote_code", "model_max_length"], key)
    for key, usual in {"transformer_task": "feature-extraction", "module_output_name": "token_embeddings"}.items():
        if options.get(key) not in (None, usual):
            raise refusal(f"has the {key} {options[key]!r}")
    for modality, how in (options.get("modality_config") or {}).items():
        if modality not in ("text", "message"):
            raise refusal(f"has a processor for {modality} input")
        refuse_other_keys(how, [*_PLAIN_PASS, "format"], f"modality_config.{modality}")
        for key, usual in _PLAIN_PASS.items():
            if how.get(key, usual) not in (usual, [usual]):
                raise refusal(f"has the {key} {how[key]!r}")
    return options


def _require_verbatim_chat(loaded: Loaded, settings: Settings) -> None:
    """The template is rendered once and each text put into it, so that no text can pass for a special token."""
    config, tokenizer = loaded.backbone.config, loaded.tokenizer
    try:
        prompt = TextPrompt.of(config, tokenizer, settings)
        rendered = as_chat(_AWKWARD_TEXT, settings.text_prefix, tokenizer, config.sentence_prompt)
    except (TemplateError, TypeError) as error:
        raise refusal(f"has a chat template that fails on a text ({error})") from None
    if rendered != prompt.opening.text + _AWKWARD_TEXT + prompt.closing.text:
        raise refusal("has a chat template that rewrites its message")
