"""`system_one.export`."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from hub_audit.exporting.export import check_export
from hub_audit.hub.card_text import SAME_MODEL_AS
from hub_audit.hub.data_names import without_file_names
from hub_audit.hub.provenance import derived_from
from hub_audit.modeling.graphs import is_exported
from hub_audit.modeling.output import reserved_output, save_artifact
from system_one.api.models import Model, model_of, name_of, sharing_weights
from system_one.exporting.network import after_rounding, require_exportable, with_graphs
from system_one.exporting.texts import plain_tokenizer
from system_one.modeling_system_one import SystemOneModel
from system_one.questions.forms.any_form import Questions, as_questions
from system_one.runtime.exported import AnsweringFiles
from system_one.wrapping.loading import load_model


@dataclass(frozen=True)
class Exported:
    """What `export` gives: the artifact at `path`."""

    path: Path
    manifest_sha256: str
    notes: list[str]
    """What of the calibration did not survive rounding, and how to get it back."""

    @cached_property
    def model(self) -> SystemOneModel:
        """The artifact, loaded when it is first asked for."""
        return load_model(str(self.path), manifest_sha256=self.manifest_sha256)


def export(
    model: Model,
    out: str | os.PathLike[str],
    *,
    quantize: Literal["int8"] | None = None,
    questions: Questions | None = None,
    revision: str | None = None,
    overwrite: bool = False,
) -> Exported:
    """Writes an artifact whose network is an ONNX graph, which onnxruntime runs on a CPU.

    Args:
        model: A loaded model, which stays as it is, or an artifact's folder or Hub repo id.
        out: The folder to write.
        quantize: "int8" multiplies in integers, which is several times faster and changes a few answers.
        questions: In any form that `as_questions` takes. An encoder then gets a graph that ends in their answers, and
            needs only onnxruntime and tokenizers. `model` may be an export already.
        revision: The repo's branch, tag or commit.
        overwrite: Whether to replace what is in `out`.

    Returns:
        The new artifact's `path`, its `model`, and `notes` on what rounding has cost its calibration.

    Raises:
        ValueError: If its kind of backbone cannot be exported, or the graph would not compute what it does.
        ImportError: If the onnx extra is not installed.
        FileExistsError: If `out` is not empty.
    """
    check_export(quantize)
    from system_one.exporting.answers import answering_files  # it needs the extra

    name = name_of(model)
    with reserved_output(out, overwrite):
        given = model_of(model) if name is None else load_model(name, "cpu", "float32", revision)
        require_exportable(given.config)
        asked = None if questions is None else as_questions(questions)
        if asked is not None:
            plain_tokenizer(given.engine, asked)  # refuses before the slow part
        notes: list[str] = []
        if is_exported(given.config):
            _require_more_to_export(given, quantize, asked)
            exported = sharing_weights(given)
        else:
            exported = with_graphs(given, quantize)
            exported.calibration = given.engine.calibration
            if quantize or not exported.calibration.promises_hold_in("float32"):
                rounded = after_rounding(exported.calibration)
                exported.calibration, notes = rounded.calibration, rounded.notes
        if asked is not None:
            files = answering_files(exported.engine, asked)
            exported._answering_files = AnsweringFiles(files, exported._way_of_answering())
        provenance = without_file_names(derived_from(name, given, revision))
        exported.provenance = {key: value for key, value in provenance.items() if key != SAME_MODEL_AS}
        manifest = save_artifact(exported, out, overwrite=overwrite)
    return Exported(Path(out).expanduser(), manifest.sha256, notes)


def _require_more_to_export(model: SystemOneModel, quantize: str | None, questions: object) -> None:
    if questions is None or quantize not in (None, model.backbone.graphs.quantize):
        raise ValueError(
            "This model is an export already, to which only questions can be added. "
            "For anything else, export the model that it was made from."
        )
