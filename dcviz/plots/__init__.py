"""Bokeh figures that take a Dataset and update in place. They neither train nor need Panel."""
