"""The workbench: choose or upload a table, assign roles, and switch between the methods."""

from dcviz.app.workbench.setup import sheet_of
from dcviz.app.workbench.viewer import Workbench

__all__ = ["Workbench", "sheet_of"]
