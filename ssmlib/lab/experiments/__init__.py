"""The grid and its jobs, the cache and its keys, timing, oracles, peers and statistics."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["peers"])
