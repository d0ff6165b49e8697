"""Views as PDF, SVG or PNG, with no browser: one adapter from Bokeh's models to Matplotlib.

`layouts` turns figures and panes into blocks, which lay themselves out in a view's own pixels and
draw on a `Sheet`. Only `saving`, `paper` and `views` can be imported without Matplotlib. Whatever
the adapter cannot draw raises `UndrawableError`, and is never left out.
"""
