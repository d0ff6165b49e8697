"""Public tables that come with dcviz, each with its credit and suggested column roles."""

from dcviz.io.bundled import Description, describe, load, names

__all__ = ["Description", "describe", "load", "names"]
