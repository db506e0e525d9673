"""The layouts of SEDD's own code, and the audited v1 layout that was made from them."""

import math
import shutil
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from transformers import GenerationConfig

from hf_sedd.configuration_sedd import SEDDConfig
from hf_sedd.formats.audited_v1 import audit_v1, holds_v1
from hf_sedd.formats.base import Format
from hf_sedd.formats.checkpoint import Checkpoint
from hf_sedd.formats.original import generation_config, network_config, shape_mismatches
from hf_sedd.formats.v1_schema import FILES
from hf_sedd.formats.weights import Weight
from hf_sedd.network.ddit import tensor_shapes
from hub_audit.artifact.errors import CHANGED_WHILE_READ, ArtifactError, Fault
from hub_audit.artifact.hashing import sha256_file
from hub_audit.artifact.layout import MANIFEST, WEIGHTS
from hub_audit.checkpoints.reader import read_checkpoint
from hub_audit.hub.provenance import describe_source


class SEDDFormat(Format):
    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__(checkpoint)
        self.files = checkpoint.ddit_files
        self.original = self.files.read_config()
        self.records, self.variant = self.files.read_records(checkpoint.wanted_variant)

    @classmethod
    def detect(cls, checkpoint: Checkpoint) -> bool:
        return checkpoint.ddit_files.successor_family() is None

    @cached_property
    def config(self) -> SEDDConfig:
        return network_config(self.original)

    @cached_property
    def tokenizer(self) -> Any:
        return self.checkpoint.tokenizer_for(self.config.tokens)

    def generation_config(self) -> GenerationConfig:
        return generation_config(self.original)

    def tensors(self) -> Iterator[tuple[str, Weight]]:
        records = dict(self.records)
        expected = tensor_shapes(self.config) if self.config.num_hidden_layers <= len(records) else {}
        for name, shape in expected.items():
            if name in records and records[name].shape == (math.prod(shape),):  # an NPZ may store each tensor flat
                records[name] = replace(records[name], shape=shape)
        shapes = {name: record.shape for name, record in records.items()}
        self.files.refuse_mismatches(shape_mismatches(self.config, shapes))
        return iter(records.items())

    def provenance(self) -> dict[str, Any]:
        return self.checkpoint.describe({self.files.config, self.files.weights})


class AuditedV1Format(Format):
    """Its weights file is kept byte for byte."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__(checkpoint)
        self.folder = checkpoint.source.fetch([MANIFEST, *FILES.values()])
        self.audited = audit_v1(self.folder)
        checkpoint.require_variant(self.variant)

    @classmethod
    def detect(cls, checkpoint: Checkpoint) -> bool:
        return checkpoint.is_audited and holds_v1(checkpoint.source)

    @cached_property
    def config(self) -> SEDDConfig:
        return network_config(self.audited.config)

    @cached_property
    def tokenizer(self) -> Any:
        return self.checkpoint.tokenizer_for(self.config.tokens, self.audited.config["tokenizer"]["identifier"])

    def generation_config(self) -> GenerationConfig:
        return generation_config(self.audited.config)

    def tensors(self) -> Iterator[tuple[str, Weight]]:
        return iter(read_checkpoint(self.folder / WEIGHTS).tree.items())

    def provenance(self) -> dict[str, Any]:
        source, recorded = self.checkpoint.source, self.audited.provenance()
        origin = describe_source(source.repo_id or source.folder, [], source.commit)
        return recorded | origin | {"files": recorded["files"]}

    def write_weights(self, folder: Path) -> None:
        copy = shutil.copyfile(self.folder / WEIGHTS, folder / WEIGHTS)
        if sha256_file(copy) != self.audited.provenance()["files"][WEIGHTS]:
            raise ArtifactError([Fault(WEIGHTS, CHANGED_WHILE_READ)])
