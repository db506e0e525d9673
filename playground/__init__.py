"""A page on which to try System One and diffusion artifacts. It needs the `playground` extra."""

from typing import TYPE_CHECKING

from hub_audit.common.exports import lazy_exports

if TYPE_CHECKING:
    from playground.page import launch as launch

__all__ = ["launch"]
__getattr__ = lazy_exports(__name__, {"launch": "playground.page"})
