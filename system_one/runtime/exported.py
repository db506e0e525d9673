"""What stands in an export where the backbone stood."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from hub_audit.artifact.manifest import read_manifest
from hub_audit.modeling.graphs import Graphs, write_graph

ANSWERS_GRAPH = "answers.onnx"
ANSWERS_TOKENIZER = "answers_tokenizer.json"
ANSWERS_SETUP = "answers_setup.json"
NO_TORCH_NETWORK = "This model is an export, whose network is an ONNX graph, so it cannot be {}."


class ExportedBackbone(torch.nn.Module):
    """The backbone's config, and the graphs that its backend took from it.

    Attributes:
        facts: What the backend had learnt from the torch modules, and needs still.
        settings: Those that the graphs were taken under, and that cannot change without changing them.
    """

    dtype = torch.float32
    device = torch.device("cpu")
    name_or_path = ""

    def __init__(self, config: Any, graphs: Graphs, facts: Mapping[str, Any], settings: Mapping[str, Any]) -> None:
        super().__init__()
        self.config, self.graphs, self.facts, self.settings = config, graphs, dict(facts), dict(settings)

    @classmethod
    def from_layout(cls, config: Any, layout: Mapping[str, Any]) -> "ExportedBackbone":
        """Without its weights, for an artifact to fill."""
        return cls(config, Graphs(layout), layout["facts"], layout["settings"])

    @property
    def layout(self) -> dict[str, Any]:
        """What the artifact's config keeps as `graphs`."""
        return self.graphs.layout | {"facts": self.facts, "settings": self.settings}

    def require_settings(self, settings: Mapping[str, Any]) -> None:
        for name, value in self.settings.items():
            if settings[name] != value:
                raise ValueError(
                    f"Setting {name!r} is part of this export's graph, as {value!r}. To change it, export again."
                )

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        raise ValueError(NO_TORCH_NETWORK.format("called as the backbone. Ask it with system_one()"))

    def compile(self, *args: Any, **kwargs: Any) -> None:
        raise ValueError(NO_TORCH_NETWORK.format("compiled"))

    def initialize_weights(self) -> None:
        """A graph has no weights but those that are loaded."""

    def get_input_embeddings(self) -> None:
        return None

    def get_output_embeddings(self) -> None:
        return None


@dataclass(frozen=True)
class AnsweringFiles:
    """The files that answer fixed questions without Python. They hold a calibration and settings as they then were."""

    contents: Mapping[str, bytes]
    made_for: object

    @classmethod
    def read(cls, folder: Path, made_for: object) -> "AnsweringFiles | None":
        """Those that were audited, if the artifact has any."""
        names = (ANSWERS_GRAPH, ANSWERS_TOKENIZER, ANSWERS_SETUP)
        if not read_manifest(folder).files.keys() >= set(names):
            return None
        return cls({name: (folder / name).read_bytes() for name in names}, made_for)

    def write(self, folder: Path) -> None:
        """Beside the weights, which have been saved there."""
        for name, content in self.contents.items():
            if name == ANSWERS_GRAPH:
                write_graph(folder / name, content)
            else:
                (folder / name).write_bytes(content)


def graphs_of(backbone: Any) -> Graphs | None:
    """By name and not by class, since an artifact's own code has classes of its own."""
    return getattr(backbone, "graphs", None)
