"""Name a moving average that was saved as `shadow_params`, a bare list in the order of the model's parameters."""

from collections.abc import Iterable

from hub_audit.checkpoints.groups import Group
from hub_audit.checkpoints.roles import GroupRole

# A state dict does not say which of its tensors are buffers, and those have no average.
BUFFERS = {
    *("running_mean", "running_var", "num_batches_tracked"),
    *("inv_freq", "limiting_distribution", "sampling_eps_min", "sampling_eps_max"),
}


def is_teacher(name: str) -> bool:
    """Distillation keeps a frozen copy of the model inside it."""
    return "teacher" in name.split(".")


def averaged_names(names: Iterable[str]) -> list[str]:
    return [name for name in names if name.rpartition(".")[2] not in BUFFERS and not is_teacher(name)]


def as_state_dict(average: Group, groups: Iterable[Group]) -> Group | None:
    """The one state dict whose parameters the list repeats shape for shape, with their averages in their place."""
    is_list = [name for name, _ in average.entries] == [str(index) for index in range(len(average.tensors))]
    if not (is_list and average.path.endswith(".shadow_params")):
        return None
    shapes = [tensor.shape for tensor in average.tensors]
    owners = [
        group for group in groups if group.role is GroupRole.WEIGHTS and list(_parameters(group).values()) == shapes
    ]
    if len(owners) != 1:
        return None
    averages = dict(zip(_parameters(owners[0]), (tensor for _, tensor in average.entries), strict=True))
    entries = [(name, averages.get(name, value)) for name, value in owners[0].entries if not is_teacher(name)]
    return Group(average.path, GroupRole.EMA, tuple(entries))


def _parameters(weights: Group) -> dict[str, tuple[int, ...]]:
    shapes = {tensor.name: tensor.shape for tensor in weights.tensors}
    return {name: shapes[name] for name in averaged_names(shapes)}
