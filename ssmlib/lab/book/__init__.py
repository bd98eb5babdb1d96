"""What a chapter calls: tables, figures, players, claims and the published figures."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["plots", "published", "summary", "tables"])
