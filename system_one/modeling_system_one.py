"""System One as a transformers model. This is the entry file of every System One artifact."""

import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import torch
from transformers import PreTrainedModel

from hub_audit.artifact.manifest import Manifest
from hub_audit.modeling.graphs import is_exported
from hub_audit.modeling.model import AuditedModel, WeightWriter
from system_one.backends.registry import backend_class, stored_backend
from system_one.calibration import CALIBRATION_FILE, Calibration
from system_one.configuration_system_one import SystemOneConfig
from system_one.engine import SystemOne, settings_for
from system_one.pipeline import SystemOneDecisionPipeline, SystemOnePipeline
from system_one.questions.base import QuestionError
from system_one.questions.stored import default_questions
from system_one.runtime.exported import AnsweringFiles, ExportedBackbone, graphs_of
from system_one.runtime.int8 import (
    adopt_quantizer,
    finish_loading,
    reopen_buffers,
    require_storable,
    require_torchao,
    tied_copies,
)
from system_one.runtime.weight_samples import sample_weights, weights_differ

if TYPE_CHECKING:
    from system_one.questions.replies import Reply

# What only the installed package needs: an artifact knows its backend, and takes questions as a mapping.
INSTALLED_ONLY = frozenset({"system_one.backends.detection", "system_one.questions.forms.any_form"})


class SystemOneModel(AuditedModel):
    """A model that answers typed questions. Get one from `system_one.load` or `AutoModel`.

    Attributes:
        backbone: The wrapped transformers model.
        manifest_sha256: The digest of the artifact that it was loaded from or saved to.
    """

    config_class = SystemOneConfig
    family = "system_one"
    pipelines: ClassVar[dict[str, type]] = {"system-one": SystemOnePipeline, "decision": SystemOneDecisionPipeline}
    base_model_prefix = "backbone"
    supports_gradient_checkpointing = True
    _supports_sdpa = _supports_flash_attn = True
    _keys_to_ignore_on_save: Any

    def __init__(self, config: SystemOneConfig, backbone: PreTrainedModel | None = None) -> None:
        requested = config._attn_implementation
        super().__init__(config)
        for module in () if backbone is None else backbone.modules():
            vars(module)["_is_hf_initialized"] = True  # or `post_init` draws new weights for any that was added by hand
        if backbone is None and is_exported(config):
            backbone = ExportedBackbone.from_layout(config.backbone_config, config.graphs)
        elif backbone is None:
            # Unless one was asked for, the backbone chooses its attention: not every architecture has sdpa.
            options = {"attn_implementation": requested, "trust_remote_code": False}
            backbone = stored_backend(config).build(config.backbone_config, **options)
        elif graphs_of(backbone):
            config.graphs = backbone.layout
        elif (
            backbone.config.is_encoder_decoder
            and backbone.get_output_embeddings()
            and backbone.config.tie_word_embeddings
        ):
            head, embeddings = backbone.get_output_embeddings().weight, backbone.get_input_embeddings().weight
            config.own_output_layer = head is not embeddings
        if config.own_output_layer:
            _untie_output_layer(backbone)
        self.backbone = backbone
        config.backbone_config = backbone.config
        self.calibration = Calibration()
        self._engine: tuple[tuple[Any, ...], SystemOne] | None = None
        self._answering_files: AnsweringFiles | None = None
        self.post_init()

    @classmethod
    def from_backbone(cls, backbone: PreTrainedModel, tokenizer: Any, **settings: Any) -> "SystemOneModel":
        """Wraps a loaded backbone and its tokenizer or processor. `settings` are the fields of `Settings`.

        What could never answer is refused here, with a ValueError.
        """
        resolved = settings_for(backbone, **settings)
        backend = backend_class(resolved.backend)
        backend.require_transformers()
        backend.auto_class(backbone.config)
        backend.adopt(backbone)
        model = cls(SystemOneConfig(backbone_config=backbone.config, settings=resolved.to_dict()), backbone)
        adopt_quantizer(model, backbone)
        model.tokenizer = getattr(tokenizer, "tokenizer", tokenizer)
        model.processor = None if tokenizer is model.tokenizer else tokenizer
        if tokenizer is not None:
            _require_answerable(SystemOne(model))
        return model.eval()

    @property
    def calibration(self) -> Calibration:
        """What turns its readings into probabilities. It is dropped, with a warning, once the weights are trained."""
        return self._calibration

    @calibration.setter
    def calibration(self, calibration: Calibration) -> None:
        self._calibration = calibration
        self._calibrated_weights = {} if calibration == Calibration() else sample_weights(self.backbone)

    @property
    def engine(self) -> SystemOne:
        """Kept between calls until something that it was made from changes. It watches the weights itself."""
        if self._engine is None:  # as it is after `train`
            self._drop_calibration_of_other_weights()
        parts = (
            self.backbone,
            self.tokenizer,
            self.processor,
            repr(getattr(self.processor or self.tokenizer, "chat_template", None)),
            len(getattr(self.tokenizer, "added_tokens_decoder", ())),
            self.backbone.config._attn_implementation,
            self.calibration,
            self.dtype,
            repr(self.config.settings),
        )
        if self._engine is None or self._engine[0] != parts:
            self._engine = parts, SystemOne(self)
        return self._engine[1]

    @property
    def questions(self) -> dict[str, Any]:
        """Those that it was calibrated on, by name and without their examples. They are asked when none are given."""
        return default_questions(self.calibration)

    def system_one(
        self,
        state: Any,
        questions: Any = None,
        media: Any = None,
        score_readout: str = "median",
        set_size: int | None = None,
        abstain_below: float | None = None,
        windows: bool | None = None,
        calibrated: bool = True,
        locale: str | None = None,
    ) -> "Reply":
        """Answers named questions about one state, without decoding.

        Args:
            state: A text, any JSON value, a frame's row, or None.
            questions: From each name to a question's `type`, `instructions` and further fields. By default, the
                model's own `questions`.
            media: Pictures, sounds or videos that go with the state.
            score_readout: Which level a score reports: "median", "mean" or "argmax".
            set_size: Questions a row, for a model that was trained with set attention.
            abstain_below: The confidence below which an answer says `abstained`.
            windows: Whether to read a state past the context in overlapping windows. By default, as it is set.
            calibrated: False answers as if the model had no calibration.
            locale: How the state writes numbers and dates, such as "de-DE". By default, as the model is set.

        Raises:
            QuestionError: If a question is unfit, or its prompt is past the context. Also if it has the name or
                instructions of a calibrated one but differs from it, unless `abstain_below` is given.
        """
        return self.engine.system_one(
            state, questions, media, score_readout, set_size, abstain_below, windows, calibrated, locale
        )

    def system_one_batch(self, requests: Iterable[Sequence[Any]], *args: Any, **options: Any) -> list["Reply"]:
        """A reply to each `(state, questions)`, with the options of `system_one`.

        A request may add its `media`, and then its own `locale`: `(state, questions, None, "de-DE")`.
        """
        return self.engine.system_one_batch(requests, *args, **options)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """The backbone's own."""
        return self.backbone(*args, **kwargs)

    def compile(self, mode: str | None = None) -> None:
        """Runs the backbone through `torch.compile` in this `mode`."""
        self.engine.compile(mode)

    def train(self, mode: bool = True) -> "SystemOneModel":
        if mode or self.training:
            self._engine = None  # its priors are those of the weights before training
        return super().train(mode)

    def initialize_weights(self) -> None:
        """As the stock model that it is: under remote code, Falcon-H1's unsaved buffers would stay uninitialised."""
        reopen_buffers(self.backbone)
        self.backbone.initialize_weights()

    def get_input_embeddings(self) -> Any:
        return self.backbone.get_input_embeddings()

    def get_output_embeddings(self) -> Any:
        return self.backbone.get_output_embeddings()

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_engine": None}

    def _unused_modules(self) -> frozenset[str]:
        unused = stored_backend(self.config).unused_modules(settings_for(self), self.processor is not None)
        return INSTALLED_ONLY | unused

    def _plugin_modules(self) -> tuple[str, ...]:
        return (stored_backend(self.config).__module__,)

    @classmethod
    def _load_weights(cls, folder: Path, *model_args: Any, **kwargs: Any) -> tuple[Any, dict[str, Any]]:
        stored = cls.config_class.get_config_dict(folder)[0].get("quantization_config") or {}
        if quantized := stored.get("quant_method") == "torchao":
            require_torchao()
        model, loading_info = super()._load_weights(folder, *model_args, **kwargs)
        if quantized:
            finish_loading(model)
        return model, loading_info

    def _write_artifact(self, folder: Path, write_weights: WeightWriter | None, options: dict[str, Any]) -> Manifest:
        require_storable(self)
        self._drop_calibration_of_other_weights()
        if getattr(self, "is_quantized", False):
            self._keys_to_ignore_on_save = {*(self._keys_to_ignore_on_save or ()), *tied_copies(self)}
            options = options | {"save_original_format": False}  # torchao's record of the tensors is not renamed
        return super()._write_artifact(folder, write_weights, options)

    def _save_companions(self, folder: Path) -> None:
        if self.tokenizer is None:
            raise ValueError("A System One artifact needs a tokenizer. Make the model with from_backbone().")
        if self.calibration != Calibration():
            self.calibration.save(folder)
        if self._answering_files and self._answering_files.made_for == self._way_of_answering():
            self._answering_files.write(folder)

    def _way_of_answering(self) -> object:
        return self.calibration, repr(self.config.settings)

    def _fitted(self) -> Calibration:
        return self.calibration

    def _has_fitted_dtype(self) -> bool:
        return self.calibration.dtype is not None

    @classmethod
    def _fitted_dtype(cls, folder: Path) -> torch.dtype | None:
        name = Calibration.load(folder / CALIBRATION_FILE).dtype if (folder / CALIBRATION_FILE).exists() else None
        return getattr(torch, name) if name else None

    def _narrow(self, dtype: torch.dtype, kept: set[str]) -> None:
        super()._narrow(dtype, kept)
        if getattr(self, "is_quantized", False):
            finish_loading(self)

    def _drop_fitted(self) -> None:
        if self.calibration != Calibration(seen=self.calibration.seen):
            warnings.warn(
                "The weights have changed since the calibration was fitted, so the model goes on without it and "
                "without its promises. Calibrate it again.",
                stacklevel=5,
            )
        self._answering_files = None
        seen = self.calibration.seen
        self.calibration = Calibration(seen=seen if seen and seen.trained else None)  # weights keep what they learnt
        self.provenance = {key: value for key, value in self.provenance.items() if key != "calibration"}

    def _drop_fitted_to_finer_weights(self) -> None:
        calibration = self.calibration
        made_in = getattr(torch, calibration.dtype) if calibration.dtype else self.dtype
        if calibration.promises and torch.promote_types(made_in, self.dtype) != self.dtype:
            warnings.warn("A promise does not survive rounding the weights. Calibrate the model again.", stacklevel=5)
            self.calibration = calibration.without_promises()

    def _drop_calibration_of_other_weights(self) -> None:
        if self._calibrated_weights and weights_differ(self._calibrated_weights, self.backbone):
            self._drop_fitted()

    def _load_companions(self, folder: Path) -> None:
        if (folder / CALIBRATION_FILE).exists():
            self.calibration = Calibration.load(folder / CALIBRATION_FILE)
        if is_exported(self.config):
            self._answering_files = AnsweringFiles.read(folder, self._way_of_answering())


def _require_answerable(engine: SystemOne) -> None:
    try:
        engine.prepare(
            max(engine.settings.wording.blanks, key=len), engine.backend.sample_questions(engine.model.config)
        )
    except QuestionError as error:
        raise ValueError(f"With these settings the model could answer nothing: {error.problem}") from None


def _untie_output_layer(backbone: PreTrainedModel) -> None:
    """T5's config always claims a tied output layer. Offloading or tying again would then replace flan-t5's own."""
    head = backbone.get_output_embeddings()
    if head.weight is backbone.get_input_embeddings().weight:
        head.weight = torch.nn.Parameter(head.weight.detach().clone())
    backbone._tied_weights_keys = {
        key: to for key, to in backbone._tied_weights_keys.items() if key != "lm_head.weight"
    }
    backbone.all_tied_weights_keys.pop("lm_head.weight", None)
