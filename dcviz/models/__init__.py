"""Estimators. All fitted state is one `xarray.Dataset`, the `result_`. Nothing here draws."""
