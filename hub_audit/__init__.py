"""Audit, sign, compare and publish model artifacts, and read checkpoint files without running them."""

from hub_audit.exports import lazy_exports

_HOMES = {
    "ArtifactError": "hub_audit.errors",
    "verify": "hub_audit.auditing",
    "publish": "hub_audit.publishing",
    "sign": "hub_audit.signing",
    "diff": "hub_audit.differences",
    "inspect_checkpoint": "hub_audit.checkpoints.report",
    "scan": "hub_audit.checkpoints.scan",
    "convert_checkpoint": "hub_audit.checkpoints.convert",
    "NpzWeightLoader": "hub_audit.checkpoints.npz_loader",
    "CheckpointError": "hub_audit.checkpoints.records",
}

__all__ = [name for name in _HOMES if name != "sign"]  # it needs an extra, which `import *` must not
__getattr__ = lazy_exports(__name__, _HOMES)
