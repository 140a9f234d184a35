"""Heat in a plate."""

try:
    from heatflow._compiled.diffuse import diffuse
except ModuleNotFoundError:  # in a checkout, where nothing has been exported
    from heatflow.kernels import diffuse

__all__ = ["diffuse"]
