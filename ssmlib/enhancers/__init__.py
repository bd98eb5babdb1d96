"""Cores, the structures that hold them, and the baselines.

`__init__.pyi` lists the names. Each is imported when first used, so that a method loads only its own kernels.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
