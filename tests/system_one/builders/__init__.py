"""A tiny model for each backend: the module of its name has `build(seed=0, **settings)`.

If the backbone takes only questions in some wording, its `QUESTIONS` replace the usual ones of the same name.
"""

from importlib import import_module

from system_one.backends.registry import MODULES

BUILDER_MODULES = {name: import_module(f"{__name__}.{name}") for name in MODULES}
BUILDERS = {name: module.build for name, module in BUILDER_MODULES.items()}
# One for each way of taking a caller's own options, for tests of what lies above the backends.
OPTION_BUILDERS = {name: BUILDERS[name] for name in ("causal", "seq2seq", "embedding", "nli")}
