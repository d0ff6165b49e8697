"""The workbench, which jupyter-panel-proxy serves at `panel/dashboard`."""

import dcviz

dcviz.explore().servable(title="dcviz")
