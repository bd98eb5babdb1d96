"""Executing the chapters, and turning them into a site and an export."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, [], {"execution": ["ChapterError", "report"], "notebooks": ["copy_notebooks"]}
)
