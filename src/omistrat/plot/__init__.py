"""One function a figure. Each takes a table of a result, and optionally the axes to draw on."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
