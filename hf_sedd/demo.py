"""The small character-level Shakespeare model that ships in this package."""

from pathlib import Path
from typing import Any

from hf_sedd.modeling_sedd import SEDDModel

DEMO_FOLDER = Path(__file__).with_name("demo-model")


def load_demo(**options: Any) -> SEDDModel:
    """Audits and loads the package's small Shakespeare model. Nothing is downloaded.

    Args:
        **options: Those of `from_pretrained`.

    Returns:
        A model that writes characters.
    """
    return SEDDModel.from_pretrained(DEMO_FOLDER, **options)


def locate(model: str) -> str:
    """What to load for a name. A folder that happens to be called demo is meant before the demo model."""
    if model == "demo" and not Path(model).is_dir():
        return str(DEMO_FOLDER)
    return model
