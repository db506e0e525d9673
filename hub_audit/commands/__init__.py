"""The commands of `hub-audit`."""

from hub_audit.exports import lazy_exports

_HOMES = dict.fromkeys(("verify", "publish", "sign"), f"{__name__}.artifacts") | {"diff": f"{__name__}.review"}
__getattr__ = lazy_exports(__name__, _HOMES)
