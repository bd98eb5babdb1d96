"""What the grid takes as a method, and how it labels one."""

from collections.abc import Iterable, Mapping
from typing import Any, Protocol, runtime_checkable

from ssmlib._types import Array
from ssmlib.adapter.choice import Function, MethodLike, resolve
from ssmlib.enhancers.named import named


@runtime_checkable
class Oracle(Protocol):
    """A method that is told something about the clean speech or the noise."""

    def reveal(self, clean: Array, noise: Array, rate: int) -> MethodLike:
        """The enhancer for one mixture."""


Method = MethodLike | Oracle
"""A name, an enhancer, a function of (samples, rate), or an oracle."""

Methods = Mapping[str, Method] | Iterable[Method]


def configured(settings: Mapping[str, Any]) -> dict[str, Method]:
    """The named methods that settings such as `{"lmmse.frame_ms": 20}` change, by name."""
    changes: dict[str, dict[str, Any]] = {}
    for key, value in settings.items():
        name, _, setting = key.partition(".")
        changes.setdefault(name, {})[setting] = value
    return {name: resolve(name, changed) for name, changed in changes.items()}


def labelled(methods: Methods, overrides: Mapping[str, Method] | None = None) -> dict[str, Method]:
    """By label, with each name replaced by its enhancer, or by its entry in `overrides`."""
    if not isinstance(methods, Mapping):
        listed: list[Any] = [methods] if isinstance(methods, str) else list(methods)
        labels = [m if isinstance(m, str) else getattr(m, "label", None) or Function(m).label for m in listed]
        methods = dict(zip(labels, listed, strict=True))
        if len(methods) < len(listed):
            raise ValueError("two methods have the same label: give them in a dict, by label")
    overrides = overrides or {}
    return {label: overrides.get(m, named(m)) if isinstance(m, str) else m for label, m in methods.items()}
