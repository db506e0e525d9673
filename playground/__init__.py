"""A page on which to try System One and diffusion artifacts. It needs the `playground` extra."""

from playground.page import launch

__all__ = ["launch"]
