"""The commands of `hub-audit`."""

from hub_audit.exports import lazy_exports

__getattr__ = lazy_exports(__name__, dict.fromkeys(("verify", "publish", "sign", "diff"), f"{__name__}.artifacts"))
