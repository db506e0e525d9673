"""Write what follows from the declarations in `system_one/settings.py`: python -m scripts.generate_settings"""

from collections.abc import Iterator
from dataclasses import Field, fields
from pathlib import Path
from typing import Any

from system_one.backends.detection import all_backends
from system_one.settings import Settings

CHECKOUT = Path(__file__).resolve().parents[1]
NOTICE = "Written by `python -m scripts.generate_settings` from system_one/settings.py. Edit that."

PAGE = f"""\
<!-- {NOTICE} -->
# Settings

Settings decide how a model reads a request. `wrap` picks good ones for your backbone, so most people change only
`locale` or `windows`. They are stored in the artifact.

```python
import system_one

system_one.wrap("google/flan-t5-large", "reader", locale="de-DE", windows=True)
print(system_one.load("reader").engine.settings.locale)  # de-DE
```

| To | Do this |
|---|---|
| See a model's settings | Print `model.engine.settings` |
| Try one without saving it | Ask through `system_one.SystemOne(model, locale="en-US")`, its [engine](engine.md) |
| Store one | Wrap the backbone again, with the keyword. Then calibrate it again, if it was calibrated. |
| Store one from a terminal | See `system-one wrap --help`, which has flags for the commonest, such as `--locale` |

A setting that does not apply to the model's [backend](backbones.md) is refused, and the message lists those that do.
In the table, `causal` and `seq2seq` are language models, and `embedding` is a sentence encoder. The *state* is the
text that is asked about. *Log-odds* are log(p / (1 - p)): adding 0.7 doubles the odds.

An artifact keeps the settings that it was made with, so wrap its backbone again to get today's defaults. One from
release 0.1.0 reads as with `multiple="yes_no"`, `criteria="prompt"`, `empty_state="read"` and `prior_names=255`.
LiquidAI's d1 decision models name some of these in their configs, as in `d1_attention`, and those are obeyed.

| Setting | Meaning | Values | Default | Backends |
|---|---|---|---|---|
"""
OPTIONS = f'''\
"""The keywords of `wrap`, for editors and type checkers.

{NOTICE}
"""

from collections.abc import Mapping, Sequence
from typing import TypedDict

import torch

from system_one.wording import Wording


class WrapOptions(TypedDict, total=False):
    """How to load the backbone, and then any field of `Settings`."""

    revision: str | None
    """The repo's branch, tag or commit."""
    dtype: str | torch.dtype
    """The type to store the weights in. By default their own."""
    quantize: str | None
    """`int8` rounds the weights to a byte each. `dtype` is then the type that the model computes in."""
    split_images: bool
    """Whether the processor may tile pictures, which is finer and far slower."""

'''
GIVEN_AS = {"tuple[str, ...]": "Sequence[str]", "Wording": "Wording | Mapping[str, str]"}


def generated() -> dict[Path, str]:
    settings = fields(Settings)
    rows = "".join(f"| {' | '.join(_cells(each))} |\n" for each in sorted(settings, key=_widest_first))
    keywords = "".join(f"    {each.name}: {_annotation(each)}\n" for each in settings)
    return {
        CHECKOUT / "docs/settings.md": PAGE + rows,
        CHECKOUT / "system_one/wrapping/options.py": OPTIONS + keywords,
    }


def _backends(setting: Field[Any]) -> list[str]:
    return sorted(backend.name for backend in all_backends() if setting.name in backend.settings_read)


def _widest_first(setting: Field[Any]) -> tuple[int, list[str], str]:
    return -len(_backends(setting)), _backends(setting), setting.name


def _cells(setting: Field[Any]) -> Iterator[str]:
    yield from (f"`{setting.name}`", setting.metadata["meaning"], setting.metadata["bounds"].in_words)
    yield _defaults(setting)
    yield "all" if len(_backends(setting)) == len(all_backends()) else ", ".join(_backends(setting))


def _defaults(setting: Field[Any]) -> str:
    if setting.name in ("backend", "wording"):
        return "The backbone's"
    others: dict[Any, list[str]] = {}
    for backend in all_backends():
        if setting.name in backend.defaults:
            others.setdefault(backend.defaults[setting.name], []).append(backend.name)
    exceptions = (f"`{value!r}` for {', '.join(names)}" for value, names in others.items())
    return "; ".join([f"`{setting.default!r}`", *exceptions])


def _annotation(setting: Field[Any]) -> str:
    name = setting.type.__name__ if isinstance(setting.type, type) else str(setting.type)
    return GIVEN_AS.get(name, name)


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8")
