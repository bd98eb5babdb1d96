"""The laboratory behind the book. Imports point one way: `report`, `book`, `experiments`, `corpora`.

`__init__.pyi` lists the public names. Each is imported when it is first used, so that the grid's workers
load neither pandas nor matplotlib.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
