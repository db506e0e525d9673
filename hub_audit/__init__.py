"""Audit, sign, compare and publish model artifacts, and read checkpoint files without running them."""

from typing import TYPE_CHECKING

from hub_audit.common.exports import lazy_exports

if TYPE_CHECKING:  # for editors and type checkers, which cannot follow a lazy export
    from hub_audit.artifact.errors import ArtifactError as ArtifactError
    from hub_audit.artifact.manifest import Manifest as Manifest
    from hub_audit.artifact.tensors import CheckpointError as CheckpointError
    from hub_audit.checkpoints.convert import convert_checkpoint as convert_checkpoint
    from hub_audit.checkpoints.npz_loader import NpzWeightLoader as NpzWeightLoader
    from hub_audit.checkpoints.report import inspect_checkpoint as inspect_checkpoint
    from hub_audit.checkpoints.scan import scan as scan
    from hub_audit.hub.auditing import Audit as Audit
    from hub_audit.hub.auditing import verify as verify
    from hub_audit.hub.bom import bom as bom
    from hub_audit.hub.describing import Description as Description
    from hub_audit.hub.describing import describe as describe
    from hub_audit.hub.differences import diff as diff
    from hub_audit.hub.gate import verified as verified
    from hub_audit.hub.gate import verified_base as verified_base
    from hub_audit.hub.locks import check_lock as check_lock
    from hub_audit.hub.locks import lock as lock
    from hub_audit.hub.publishing import Publication as Publication
    from hub_audit.hub.publishing import publish as publish
    from hub_audit.hub.sealing import seal as seal
    from hub_audit.hub.signing import sign as sign
    from hub_audit.hub.spaces import publish_space as publish_space
    from hub_audit.modeling.code_review import review_code as review_code
    from hub_audit.modeling.refresh import refresh as refresh

_HOMES = {
    "ArtifactError": "hub_audit.artifact.errors",
    "seal": "hub_audit.hub.sealing",
    "verified": "hub_audit.hub.gate",
    "verified_base": "hub_audit.hub.gate",
    "lock": "hub_audit.hub.locks",
    "check_lock": "hub_audit.hub.locks",
    "review_code": "hub_audit.modeling.code_review",
    "refresh": "hub_audit.modeling.refresh",
    "bom": "hub_audit.hub.bom",
    "verify": "hub_audit.hub.auditing",
    "publish": "hub_audit.hub.publishing",
    "sign": "hub_audit.hub.signing",
    "diff": "hub_audit.hub.differences",
    "inspect_checkpoint": "hub_audit.checkpoints.report",
    "scan": "hub_audit.checkpoints.scan",
    "convert_checkpoint": "hub_audit.checkpoints.convert",
    "NpzWeightLoader": "hub_audit.checkpoints.npz_loader",
    "CheckpointError": "hub_audit.artifact.tensors",
    "Description": "hub_audit.hub.describing",
    "describe": "hub_audit.hub.describing",
    "publish_space": "hub_audit.hub.spaces",
    "Manifest": "hub_audit.artifact.manifest",
    "Audit": "hub_audit.hub.auditing",
    "Publication": "hub_audit.hub.publishing",
}

if not TYPE_CHECKING:  # or a misspelt name would pass for one
    __all__ = [name for name in _HOMES if name != "sign"]  # it needs an extra
    __getattr__ = lazy_exports(__name__, _HOMES)
