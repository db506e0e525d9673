"""The audited v1 layout: weights, a noise file, a nested config and a metadata file that records their hashes."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hf_sedd.configuration_sedd import SEDDConfig
from hf_sedd.formats.original import differences, generation_config, network_config, shape_mismatches
from hf_sedd.formats.v1_schema import ARTIFACT_SCHEMA, FILES, file_records, validate_artifact_config, validate_metadata
from hub_audit.artifact.errors import ArtifactError, Fault, some_of
from hub_audit.artifact.hashing import sha256_file
from hub_audit.artifact.layout import CONFIG, MANIFEST, WEIGHTS
from hub_audit.artifact.sources import Source
from hub_audit.artifact.tensors import CheckpointError
from hub_audit.artifact.verification import unchanged
from hub_audit.artifact.weights import scan_weights
from hub_audit.modeling.loading import config_faults, refuse_other_weights

NOISE = FILES["weights.noise"]


class MissingFile(Fault):
    pass


class ChangedFile(Fault):
    """A size or a hash is not the recorded one."""


@dataclass(frozen=True)
class AuditedV1:
    config: dict[str, Any]
    metadata: dict[str, Any]

    def provenance(self) -> dict[str, Any]:
        # How v1 computed vocab_sha256 is not known, so it is carried and not checked.
        files = {name: record["sha256"] for name, record in file_records(self.metadata).items()}
        return {"files": files, "license": None, "vocab_sha256": self.config["tokenizer"]["vocab_sha256"]}


def holds_v1(source: Source) -> bool:
    folder = source.fetch([MANIFEST])
    with suppress(OSError, ValueError, AttributeError):  # whatever is wrong, the current format's audit will say it
        return json.loads((folder / MANIFEST).read_bytes()).get("schema_version") == ARTIFACT_SCHEMA
    return False


def audit_v1(folder: Path, verify: bool = True) -> AuditedV1:
    """Every check of the format. `verify=False` skips only the hashing. Raises ArtifactError."""
    if (folder / "adapter_config.json").exists():
        _refuse([Fault("adapter_config.json", "an adapter would change the audited weights; move it elsewhere")])
    metadata = _read_json(folder, MANIFEST, validate_metadata)
    records = file_records(metadata)
    _refuse([fault for name, record in records.items() for fault in _file_faults(folder / name, record, verify)])
    config = _read_json(folder, CONFIG, validate_artifact_config)
    try:
        network = network_config(config)
    except ValueError as error:
        raise ArtifactError([Fault(CONFIG, str(error))]) from error
    causes = {name: list(_tensor_faults(folder / name, records[name], network)) for name in (WEIGHTS, NOISE)}
    _refuse([Fault(name, cause) for name in causes for cause in causes[name]])
    return AuditedV1(config, metadata)


def load_v1(
    model_class: Any,
    source: Source,
    *args: Any,
    verify: bool = True,
    manifest_sha256: str | None = None,
    **options: Any,
) -> Any:
    """`from_pretrained` for this layout, in which the metadata file stands for the manifest."""
    refuse_other_weights(options)
    options.pop("destination", None)  # its weights are float32, which suits any device
    wants_loading_info = options.pop("output_loading_info", False)
    folder = source.fetch([MANIFEST, *FILES.values()])
    with unchanged(folder, [MANIFEST, *FILES.values()]):
        digest = sha256_file(folder / MANIFEST)
        if manifest_sha256 is not None and manifest_sha256.strip().lower().removeprefix("sha256:") != digest:
            _refuse([Fault(MANIFEST, "its SHA-256 is not the pinned one", manifest_sha256, digest)])
        audited = audit_v1(folder, verify)
        config = network_config(audited.config)
        settings = config.to_dict()
        in_hand = (options.pop("config", None) or config).to_dict() | {
            key: options[key] for key in settings.keys() & options
        }
        _refuse(list(config_faults(settings, in_hand)))
        model, loading_info = model_class._load_weights(folder, *args, config=config, **options)
    model.generation_config = generation_config(audited.config)
    model.provenance, model.weights_variant, model.manifest_sha256 = audited.provenance(), "online", digest
    return (model, loading_info) if wants_loading_info else model


def _refuse(faults: list[Fault]) -> None:
    if faults:
        raise ArtifactError(faults)


def _read_json(folder: Path, name: str, validate: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
    if not (folder / name).is_file():
        raise ArtifactError([MissingFile(name, "the file is missing")])
    try:
        return validate(json.loads((folder / name).read_bytes()))
    except ValueError as error:
        raise ArtifactError([Fault(name, str(error))]) from error


def _file_faults(path: Path, record: Mapping[str, Any], verify: bool) -> Iterator[Fault]:
    if not path.is_file():
        yield MissingFile(path.name, "the file is missing")
    elif (size := path.stat().st_size) != record["size_bytes"]:
        yield ChangedFile(path.name, "its size in bytes is not the recorded one", record["size_bytes"], size)
    elif verify and (sha256 := sha256_file(path)) != record["sha256"]:
        yield ChangedFile(path.name, "its SHA-256 is not the recorded one", record["sha256"], sha256)


def _tensor_faults(path: Path, record: Mapping[str, Any], network: SEDDConfig) -> Iterator[str]:
    try:
        scan = scan_weights(path, hashed=False)
    except CheckpointError as error:
        yield error.cause
        return
    if len(scan.tensors) != record["tensor_count"]:
        yield f"it holds {len(scan.tensors)} tensors, and the recorded tensor_count is {record['tensor_count']}"
    shapes = {tensor.name: tensor.shape for tensor in scan.tensors}
    yield from shape_mismatches(network, shapes) if path.name == WEIGHTS else differences({"empty": ()}, shapes)
    if others := [tensor.name for tensor in scan.tensors if tensor.dtype != "float32"]:
        yield f"tensors are not float32: {some_of(others)}"
    if scan.non_finite:
        yield f"NaN or infinite values in {some_of(scan.non_finite)}"
