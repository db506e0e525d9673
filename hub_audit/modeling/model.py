"""The base class of both families: a transformers model that checks its files on loading and lists them on saving."""

import logging
import os
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, overload

import torch
from transformers import AutoProcessor, AutoTokenizer, PreTrainedConfig, PreTrainedModel

from hub_audit.artifact.errors import ArtifactError, Fault, some_of
from hub_audit.artifact.layout import MANIFEST, WEIGHTS
from hub_audit.artifact.manifest import Manifest
from hub_audit.artifact.roles import loadable_files
from hub_audit.artifact.sources import take_source
from hub_audit.artifact.verification import check_files, open_manifest, unchanged
from hub_audit.hub.publishing import Publication, publish
from hub_audit.modeling.baseline import Baseline, lineage_of, noting_same_model
from hub_audit.modeling.bundle import entry_name, write_bundle
from hub_audit.modeling.dtypes import dtype_name, fast_dtype, narrow_exactly, runs_on_cpu
from hub_audit.modeling.graphs import EXPORT_ONLY_MODULES, graphs_in, import_onnxruntime, refuse_other_placement
from hub_audit.modeling.loading import check_loaded_keys, config_faults, refuse_other_weights, running_code_faults
from hub_audit.modeling.saving import finish_config, list_saved_files, rename_dtype, write_errors_as_os_errors
from hub_audit.modeling.staging import staged

PathName = str | os.PathLike[str]
WeightWriter = Callable[[Path], None]
PUSH_OPTIONS = ("repo_id", "private", "token", "revision", "commit_message", "create_pr", "tags")


class AuditedModel(PreTrainedModel):
    """The module whose class sets `family` is the artifact's entry file. It must expose the config and pipelines."""

    family: ClassVar[str]
    pipelines: ClassVar[dict[str, type]] = {}
    auto_classes: ClassVar[dict[str, str]] = {}  # for each Auto class but AutoModel, a class of the entry file

    def __init__(self, config: PreTrainedConfig, *args: Any, **kwargs: Any) -> None:
        super().__init__(config, *args, **kwargs)
        self.tokenizer: Any = None
        self.processor: Any = None
        self.provenance: dict[str, Any] = {}
        self.weights_variant: str | None = None
        self.manifest_sha256: str | None = None
        self._baseline: Baseline | None = None
        self._stored_dtype: torch.dtype | None = None  # set while it is in another, which nobody asked for

    @overload
    @classmethod
    def from_pretrained(
        cls, pretrained_model_name_or_path: PathName, *, output_loading_info: Literal[True], **kwargs: Any
    ) -> tuple[Self, dict[str, Any]]: ...
    @overload
    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: PathName, *model_args: Any, **kwargs: Any) -> Self: ...
    @classmethod
    def from_pretrained(
        cls,
        pretrained_model_name_or_path: str | os.PathLike[str],
        *model_args: Any,
        verify: bool = True,
        manifest_sha256: str | None = None,
        destination: torch.device | str | None = None,
        **kwargs: Any,
    ) -> Any:
        """Audits a folder or Hub repo, then loads it.

        Args:
            pretrained_model_name_or_path: The folder or repo id.
            *model_args: For the constructor.
            verify: False skips the SHA-256 of the weight files, and nothing else.
            manifest_sha256: The digest that its manifest must have.
            destination: The device that it will be moved to, if it has no `device_map`.
            **kwargs: Those of transformers, such as `device_map`. `use_kernels` is off unless it is asked for. With
                no `dtype`, or "auto", it is in the type that it was calibrated in, or else the fast one for its device.

        Raises:
            ArtifactError: With every fault that was found.
        """
        refuse_other_weights(kwargs)
        wants_loading_info = kwargs.pop("output_loading_info", False)
        source = take_source(pretrained_model_name_or_path, kwargs)
        manifest = open_manifest(source, manifest_sha256)
        if manifest.family != cls.family:
            raise ArtifactError(
                [Fault(MANIFEST, "it describes a model of another family", cls.family, manifest.family)]
            )
        if manifest.graph_files:
            refuse_other_placement(kwargs)
            import_onnxruntime()

        with unchanged(source.folder, () if source.repo_id else manifest.files):
            check_files(source, manifest, hash_weights=verify)
            if faults := [*running_code_faults(manifest), *cls._config_faults(source.folder, kwargs)]:
                raise ArtifactError(faults)
            stored_dtype = None if manifest.graph_files else cls._choose_dtype(source.folder, destination, kwargs)
            model, loading_info = cls._load_weights(source.folder, *model_args, **kwargs)
            model._stored_dtype = stored_dtype
            if graphs := graphs_in(model):
                graphs.read_graph_files(source.folder, manifest)
            model._load_preprocessors(source.folder, manifest)
            model._load_companions(source.folder)
            model.provenance, model.weights_variant = manifest.provenance, manifest.weights_variant
            model._baseline = Baseline.of(model, source.folder, manifest, lineage_of(source, manifest))

        model.name_or_path = model.config.name_or_path = os.fspath(pretrained_model_name_or_path)
        model.config.update(cls._code_references())  # pipeline() leaves classes in the config, which no JSON can hold
        model.manifest_sha256 = manifest.sha256
        return (model, loading_info) if wants_loading_info else model

    def save_pretrained(
        self,
        save_directory: str | os.PathLike[str],
        is_main_process: bool = True,
        *,
        write_weights: WeightWriter | None = None,
        **kwargs: Any,
    ) -> None:
        """Write an artifact, replacing the one that is there and leaving other files alone.

        If the weights have changed since the model was loaded or saved, the figures, the recipe and the calibration of
        the earlier ones leave the model, its manifest and its card. If they have not, and no `dtype` was asked for,
        they are written in the type that they were stored in.

        `write_weights` puts the weight files into a folder, for a model that holds no values itself.
        """
        if kwargs.get("variant") or kwargs.get("distributed_checkpoint"):
            raise ValueError("An artifact has one set of weights, in one layout.")
        is_pushed = kwargs.pop("push_to_hub", False)
        hub_options = {option: kwargs.pop(option) for option in PUSH_OPTIONS if option in kwargs}
        if getattr(self, "_hf_peft_config_loaded", False):
            raise ValueError("An artifact cannot hold an adapter. Merge it into the weights, then save.")
        target = Path(save_directory).expanduser()
        if not self.should_save_on_this_rank(is_main_process):
            # It writes nothing, but takes part in gathering sharded weights.
            super().save_pretrained(target, is_main_process=False, **kwargs)
            return
        attributes = dict(vars(self))
        try:
            self._before_saving(target)
            with staged(target) as folder, write_errors_as_os_errors():
                manifest = self._write_artifact(folder, write_weights, kwargs)
        except BaseException:
            self.__dict__.update(attributes)  # the records that it had dropped
            raise
        self.provenance, self.manifest_sha256 = manifest.provenance, manifest.sha256
        self._baseline = Baseline.of(self, target, manifest, self._baseline.lineage if self._baseline else {})
        if strays := loadable_files(target) - manifest.files.keys():
            warnings.warn(f"{target} will not load until you move {some_of(strays)} out of it.", stacklevel=2)
        self._after_saving()
        if is_pushed:
            self._publish(target, **{"repo_id": target.resolve().name} | hub_options)

    def push_to_hub(self, repo_id: str, *, max_shard_size: int | str = "50GB", **options: Any) -> str | None:
        """Save, then publish with the options of `hub_audit.publish`. Returns the URL of the commit or pull request."""
        with tempfile.TemporaryDirectory() as folder:
            earlier = self._baseline
            self.save_pretrained(folder, max_shard_size=max_shard_size)
            if self._stored_dtype and earlier and self._baseline:  # these files will go, and the earlier ones stay
                self._baseline = replace(self._baseline, weight_files=earlier.weight_files)
            published = self._publish(Path(folder), repo_id, **options)
        return published.pull_request or published.url

    def _publish(self, folder: Path, repo_id: str, tags: str | list[str] | None = None, **options: Any) -> Publication:
        given = [tags] if isinstance(tags, str) else tags or []
        return publish(folder, repo_id, tags=[*given, *(self.model_tags or ())], **options)

    def __reduce_ex__(self, protocol: Any) -> Any:
        """AutoModel makes a subclass of the same name for remote code with a `generate`, and pickle cannot find it."""
        own, base = type(self), type(self).__bases__[0]
        is_stand_in = (own.__module__, own.__name__) == (base.__module__, base.__name__)
        return (object.__new__, (base,), self.__getstate__()) if is_stand_in else super().__reduce_ex__(protocol)

    def _apply(self, fn: Callable[[torch.Tensor], torch.Tensor], recurse: bool = True) -> Self:
        """Behind `to`, `cuda` and `float`. A model that was widened for the CPU leaves it in its stored type."""
        if self._stored_dtype and self._baseline:
            probes = [torch.empty(0, dtype=dtype, device="cpu") for dtype in (torch.float16, torch.float32)]
            if any(fn(probe).dtype != probe.dtype for probe in probes):
                self._stored_dtype = None  # the type is the caller's own choice
            elif not fn(probes[0]).is_cpu and self.dtype == torch.float32 and not self._has_fitted_dtype():
                self._narrow(self._stored_dtype, self._baseline.names_stored_in(torch.float32))
        return super()._apply(fn, recurse)

    def _narrow(self, dtype: torch.dtype, kept: set[str]) -> None:
        if narrow_exactly(self, dtype, kept):
            self._stored_dtype = None

    def _record_training(self, record: dict[str, Any]) -> None:
        """The recipe of the weights as they are now, even if it reads the same as that of their base."""
        self.provenance = self.provenance | {"training": record}
        if self._baseline:
            self._baseline = replace(self._baseline, provenance=self._baseline.provenance | {"training": {}})

    def _unused_modules(self) -> frozenset[str]:
        """Modules that this model never imports, and that its artifact therefore leaves out."""
        return frozenset()

    def _plugin_modules(self) -> tuple[str, ...]:
        """Modules that this model finds through a registry, and that its artifact must therefore carry too."""
        return ()

    def _before_saving(self, target: Path) -> None:
        """Look at the folder while it still holds what was there."""

    def _after_saving(self) -> None:
        """The artifact is in place, and `manifest_sha256` is its digest."""

    def _save_companions(self, folder: Path) -> None:
        """Write the family's own files. All that is in `folder` afterwards goes into the manifest."""

    def _check_companions(self) -> None:
        """Raise a ValueError if the tokenizer or the family's own settings do not suit the weights."""

    def _load_companions(self, folder: Path) -> None:
        """Read the family's own files from the verified folder."""

    def _fitted(self) -> object:
        """What the family has fitted to these very weights, and stores beside them. It is replaced, never changed."""
        return None

    def _drop_fitted(self) -> None:
        """Do without `_fitted`, since the weights have changed."""

    def _drop_fitted_to_finer_weights(self) -> None:
        """The weights may have been rounded, and are being saved so. Do without what does not survive that."""

    def _has_fitted_dtype(self) -> bool:
        """Whether `_fitted` holds for one type alone."""
        return False

    @classmethod
    def _fitted_dtype(cls, folder: Path) -> torch.dtype | None:
        """The type that the verified folder's `_fitted` was made in, if it says."""
        return None

    @classmethod
    def _choose_dtype(cls, folder: Path, destination: Any, kwargs: dict[str, Any]) -> torch.dtype | None:
        """Puts the default in `kwargs` if they ask for none. Returns the stored type if that is another."""
        stored, config = cls.config_class.from_pretrained(folder).dtype, kwargs.get("config")
        is_asked = any(kwargs.get(option) not in (None, "auto") for option in ("dtype", "torch_dtype"))
        if is_asked or not isinstance(stored, torch.dtype) or (config is not None and config.dtype != stored):
            return None
        device_map = destination if kwargs.get("device_map") is None else kwargs["device_map"]
        default = cls._fitted_dtype(folder) or fast_dtype(stored, runs_on_cpu(device_map))
        if default == stored:
            return None
        kwargs["dtype"] = default
        return stored

    @classmethod
    def _load_weights(cls, folder: Path, *model_args: Any, **kwargs: Any) -> tuple[Any, dict[str, Any]]:
        """The stock load of a folder that has been checked, refusing any missing, unexpected or misshapen tensor."""
        # Mismatches are "ignored" so that they are reported with the other faults, and then refused.
        kwargs |= {"output_loading_info": True, "ignore_mismatched_sizes": True, "use_safetensors": True}
        # Hub kernels are code from outside the manifest, which newer releases fetch for a GPU unless told not to.
        if kwargs.get("use_kernels") is None:
            kwargs["use_kernels"] = kwargs.get("kernel_config") is not None
        model, loading_info = super().from_pretrained(os.fspath(folder), *model_args, **kwargs)
        check_loaded_keys(folder, loading_info)
        return model, loading_info

    @classmethod
    def _config_faults(cls, folder: Path, kwargs: dict[str, Any]) -> list[Fault]:
        verified = cls.config_class.from_pretrained(folder).to_dict()
        config = kwargs.get("config")
        if isinstance(config, str | os.PathLike):
            config = kwargs["config"] = cls.config_class.from_pretrained(config)
        if config is not None:
            return list(config_faults(verified, config.to_dict()))
        return list(config_faults(verified, verified | {key: kwargs[key] for key in kwargs.keys() & verified.keys()}))

    def _load_preprocessors(self, folder: Path, manifest: Manifest) -> None:
        options = {"config": self.config, "trust_remote_code": False}
        if manifest.files.keys() & {"processor_config.json", "preprocessor_config.json"}:
            with _without_config_warnings():  # a processor's tokenizer looks at config.json, and finds our type odd
                self.processor = AutoProcessor.from_pretrained(folder, **options)
            self.tokenizer = getattr(self.processor, "tokenizer", None)
        if self.tokenizer is None and "tokenizer_config.json" in manifest.files:
            self.tokenizer = AutoTokenizer.from_pretrained(folder, **options)

    def _write_code(self, folder: Path) -> None:
        unused = self._unused_modules()
        if not graphs_in(self):
            unused |= EXPORT_ONLY_MODULES
        write_bundle(self._entry_class().__module__, folder, unused, self._plugin_modules())

    def _write_artifact(self, folder: Path, write_weights: WeightWriter | None, options: dict[str, Any]) -> Manifest:
        self._write_code(folder)
        super().save_pretrained(folder, **options | ({"state_dict": {}} if write_weights else {}))
        if write_weights:
            (folder / WEIGHTS).unlink(missing_ok=True)
            write_weights(folder)
        self._restore_stored_dtype(folder)
        if graphs := graphs_in(self):
            graphs.write_graph_files(folder)
        # Through their own methods: a Trainer writes them again after the model, and must get the same bytes.
        for preprocessor in (self.tokenizer, self.processor):
            if preprocessor is not None:
                preprocessor.save_pretrained(os.fspath(folder))
        same_model = self._drop_stale_records(folder)
        self._check_companions()
        self._save_companions(folder)
        finish_config(folder, **self._code_references())
        manifest = list_saved_files(
            folder, family=self.family, weights_variant=self.weights_variant, provenance=self.provenance
        )
        return noting_same_model(folder, manifest, same_model) if same_model else manifest

    def _restore_stored_dtype(self, folder: Path) -> None:
        """The default type is a way to run the weights, and no change to them."""
        if not (self._stored_dtype and self._baseline):
            return
        if self._baseline.compare(folder) == "changed":
            self._stored_dtype = None
        else:
            self._baseline.restore_types(folder)
            rename_dtype(folder, dtype_name(self.dtype), dtype_name(self._stored_dtype))

    def _drop_stale_records(self, folder: Path) -> set[str]:
        """Judges by the weights that were saved in `folder`. Returns the baseline's digests if the model is as then."""
        baseline = self._baseline
        if baseline is None:
            self._drop_fitted_to_finer_weights()
            return set()
        weights, refitted = baseline.compare(folder), self._fitted() != baseline.fitted
        self.provenance = baseline.still_true(self.provenance, weights, refitted)
        if weights == "rounded":
            self._drop_fitted_to_finer_weights()
        if weights == "changed":
            if self._fitted() is baseline.fitted:
                self._drop_fitted()
            if self.weights_variant == baseline.weights_variant and "training" not in self.provenance:
                self.weights_variant = None
        return baseline.digests if weights == "same" and not refitted else set()

    @classmethod
    def _entry_class(cls) -> type:
        return next(base for base in cls.__mro__ if "family" in vars(base))

    @classmethod
    def _code_references(cls) -> dict[str, Any]:
        """Every class is named in the entry file: through a second file, transformers would import it twice."""
        model = cls._entry_class()

        def reference(target: type) -> str:
            return f"{entry_name(model.__module__)}.{target.__name__}"

        tasks = {task: {"impl": reference(impl), "pt": ["AutoModel"]} for task, impl in cls.pipelines.items()}
        auto_map = {"AutoConfig": reference(cls.config_class), "AutoModel": reference(model)}
        auto_map |= {auto: f"{entry_name(model.__module__)}.{name}" for auto, name in cls.auto_classes.items()}
        return {"auto_map": auto_map, "custom_pipelines": tasks}


@contextmanager
def _without_config_warnings() -> Iterator[None]:
    logger = logging.getLogger("transformers.configuration_utils")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)
