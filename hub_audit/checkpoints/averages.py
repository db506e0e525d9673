"""Find the moving averages that lie inside a state dict, under a prefix such as `model_ema.`.

A word is not enough: some networks have a layer called `ema`, and a quantiser's `ema_w` is part of its model.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hub_audit.artifact.tensors import TensorRecord
from hub_audit.checkpoints.roles import ROLE_WORDS, GroupRole, role_of_key
from hub_audit.checkpoints.tree import name_splits

HINT = re.compile(ROLE_WORDS[GroupRole.EMA], re.IGNORECASE)
_MODEL = "(model|module|u?net|network|generator|gen|g|net_?g)"
CERTAIN = re.compile(rf"\b(_?{_MODEL}_?(ema|swa)|_?(ema|swa)_?{_MODEL}|shadow_params)\b", re.IGNORECASE)
MAX_PREFIXES = 16  # more than this are layers, one in each block


@dataclass(frozen=True)
class Counterpart:
    """A weight that an average may repeat."""

    owner: str  # the prefix of the module that is averaged
    name: str  # within that module
    position: int


def find_averages(tensors: Sequence[TensorRecord]) -> dict[str, dict[str, str]]:
    """For each average's prefix, its tensors' names in the state dict and their names within the average."""
    by_prefix: dict[str, list[TensorRecord]] = defaultdict(list)
    for tensor in tensors:
        by_prefix[_average_prefix(tensor.name)].append(tensor)
    weights = by_prefix.pop("", [])
    largest = sorted(by_prefix, key=lambda prefix: -_numel(by_prefix[prefix]))[:MAX_PREFIXES]
    named = {prefix.rstrip("._"): _as_average(prefix, by_prefix[prefix], weights) for prefix in largest}
    return {prefix: names for prefix, names in named.items() if names}


def _average_prefix(name: str) -> str:
    if not HINT.search(name):
        return ""
    for prefix, rest in name_splits(name):
        if role_of_key(_last_part(prefix)) is GroupRole.EMA:
            return prefix
        if rest.startswith("ema_") and "." not in rest:  # mmcv writes `a.b` as `ema_a_b`
            return f"{prefix}ema_"
    return ""


def _as_average(prefix: str, tensors: list[TensorRecord], weights: list[TensorRecord]) -> dict[str, str]:
    """The tensors' new names, in the order of the weights that they repeat. Empty if they are no average."""
    if all(tensor.numel <= 1 for tensor in tensors):  # pruning often leaves the decay and the count of updates
        return {}
    owner, counterparts = _best_counterparts(prefix, tensors, weights)
    repeated = _numel([tensor for tensor in tensors if tensor.name in counterparts])
    owned = _numel([weight for weight in weights if weight.name.startswith(owner)])
    if 2 * repeated <= max(_numel(tensors), owned) and not any(CERTAIN.search(tensor.name) for tensor in tensors):
        return {}
    own = {tensor.name: tensor.name.removeprefix(prefix) for tensor in tensors}
    names = {
        name: counterparts[name].name for name in sorted(counterparts, key=lambda name: counterparts[name].position)
    }
    names |= {name: within for name, within in own.items() if name not in counterparts}
    return names if len(set(names.values())) == len(names) else own


def _best_counterparts(
    prefix: str, tensors: list[TensorRecord], weights: list[TensorRecord]
) -> tuple[str, dict[str, Counterpart]]:
    """The module beside the prefix whose weights the tensors repeat most, and each tensor's counterpart in it."""
    parent = prefix[: prefix.removesuffix(".").rfind(".") + 1]
    candidates: dict[tuple[str, tuple[int, ...]], list[Counterpart]] = defaultdict(list)
    for position, weight in enumerate(weights):
        if weight.name.startswith(parent):
            for owner, name in _within_modules(weight.name, parent):
                candidates[_letters(name), weight.shape].append(Counterpart(owner, name, position))

    counterparts: dict[str, dict[str, Counterpart]] = defaultdict(dict)
    votes: Counter[str] = Counter()
    for tensor in tensors:
        for name in _unwrapped(tensor.name.removeprefix(prefix)):
            for counterpart in candidates.get((_letters(name), tensor.shape), ()):
                if counterparts[counterpart.owner].setdefault(tensor.name, counterpart) is counterpart:
                    votes[counterpart.owner] += tensor.numel
    owner = max(votes, key=votes.__getitem__, default=parent)
    return owner, counterparts[owner]


def _within_modules(name: str, parent: str) -> Iterator[tuple[str, str]]:
    """The name cut after `parent`, and one and two modules below it, unless those are a loss or the like."""
    for module, within in list(name_splits(name.removeprefix(parent)))[:3]:
        if role_of_key(_last_part(module)) in (GroupRole.OTHER, GroupRole.OPTIMIZER):
            return
        yield parent + module, within


def _unwrapped(name: str) -> Iterator[str]:
    """The name, and the name without each leading `module.`, `shadow.` and the like."""
    for wrappers, within in name_splits(name):
        if wrappers and role_of_key(_last_part(wrappers)) not in (GroupRole.WEIGHTS, GroupRole.EMA):
            return
        yield within


def _last_part(prefix: str) -> str:
    return prefix.removesuffix(".").rpartition(".")[2]


def _letters(name: str) -> str:
    """A buffer's name cannot hold dots, so averages drop them or write underscores."""
    return name.replace(".", "").replace("_", "")


def _numel(tensors: Sequence[TensorRecord]) -> int:
    return sum(tensor.numel for tensor in tensors)
