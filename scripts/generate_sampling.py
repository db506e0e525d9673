"""Write what follows from `hf_sedd/generation/settings.py`: python -m scripts.generate_sampling"""

from dataclasses import Field, fields
from pathlib import Path
from typing import Any, Literal, Union, get_args, get_origin

from hf_sedd.generation.settings import SamplingSettings

CHECKOUT = Path(__file__).resolve().parents[1]
NOTICE = "Written by `python -m scripts.generate_sampling` from hf_sedd/generation/settings.py. Edit that."

PAGE = f"""\
<!-- {NOTICE} -->
# Sampling options

These options decide how a [diffusion model](sedd.md) writes. It starts from a row of *masks*, which stand for
tokens that are not written yet, and fills some at each *step*. Most people change only `max_new_tokens`, `steps`,
`temperature` and `unmasking`. [Samplers](sedd.md#samplers) explains each `unmasking` and `schedule`.

```sh
hf-sedd generate sedd-small "Once" --max-new-tokens 16 --steps 8 --unmasking confidence --seed 0
```

```python
import hf_sedd

model = hf_sedd.load("sedd-small")
print(model.generate_text("Once", max_new_tokens=16, steps=8, unmasking="confidence", seed=0))

model.generation_config.steps = 8
model.save_pretrained("quicker")  # its default is now 8 steps
```

`generate`, `infill`, `generate_text` and the pipeline take the options as keywords.
The first of these that has one decides:

1. The keyword, or its flag.
2. A `generation_config=` of the call.
3. The model's own `generation_config`. Print it to see what the model stores.
4. The default below.

A *block* is the new tokens that are written together: all that the context holds, or `block_length` of them.
`cache` needs a network that keeps keys and values, as [LLaDA and Dream](large-models.md) do.
Any other option of transformers, such as `num_beams=4`, is refused, in a `GenerationConfig` too.
For `seed`, `streamer` and `callback`, see [Following and stopping](sedd.md#following-and-stopping).

| Option | Meaning | Default | Flag |
|---|---|---|---|
"""
OPTIONS = f'''\
"""The keywords of `generate`, `infill` and `generate_text`, for editors and type checkers.

{NOTICE}
"""

from collections.abc import Callable, Sequence
from typing import Any, TypedDict

from torch import Tensor
from transformers import GenerationConfig

from hf_sedd.diffusion.draws import Generators
from hf_sedd.generation.request import Callback


class GenerationOptions(TypedDict, total=False):
    """How to sample. What is left out, or None, comes from the model's `generation_config.json`."""

    seed: int | None
    generator: Generators
    """In place of `seed`: one, or one for each sequence."""
    callback: Callback | None
    """Gets `step`, `steps` and `sequences` after each pass of the network."""
    streamer: Any
    """One of transformers' streamers. It gets each block as that is finished."""
    stopping_criteria: Sequence[Callable[..., Any]] | None
    """They see the tokens of each finished block, one by one."""
    generation_config: GenerationConfig | None
    token_type_ids: Tensor | None
    """Accepted from a tokenizer, and not read."""
'''


def generated() -> dict[Path, str]:
    settings = fields(SamplingSettings)
    keywords = "".join(f'    {each.name}: {_annotation(each)}\n    """{_meaning(each)}"""\n' for each in settings)
    return {
        CHECKOUT / "docs/sedd-options.md": PAGE + "".join(map(_row, settings)),
        CHECKOUT / "hf_sedd/generation/options.py": OPTIONS + keywords,
    }


def _row(setting: Field[Any]) -> str:
    default = "" if setting.default is None else f"`{setting.default!r}`"
    flag = f"`{setting.metadata['flag']}`" if setting.metadata["flag"] else ""
    return f"| `{setting.name}` | {_meaning(setting)} | {default} | {flag} |\n"


def _choices(setting: Field[Any]) -> tuple[str, ...]:
    kind = get_args(setting.type)[0] if get_origin(setting.type) is Union else setting.type
    return get_args(kind) if get_origin(kind) is Literal else ()


def _meaning(setting: Field[Any]) -> str:
    if not _choices(setting):
        return setting.metadata["meaning"]
    *others, last = (f"`{each}`" for each in _choices(setting))
    return f"{setting.metadata['meaning']} Either {', '.join(others)} or {last}."


def _annotation(setting: Field[Any]) -> str:
    if _choices(setting):
        return "str | None"
    name = setting.type.__name__ if isinstance(setting.type, type) else str(setting.type)
    return f"{name.removesuffix(' | None')} | None"


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8")
