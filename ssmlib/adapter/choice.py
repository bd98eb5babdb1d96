"""From a name, an enhancer or a plain function, and some settings, to an enhancer."""

import ast
import dataclasses
import typing
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ssmlib._types import Array
from ssmlib.enhancers.base import SPEECH, Enhancer, Processor, require, require_choice
from ssmlib.enhancers.named import named

MethodLike = str | Enhancer | Callable[[Array, int], Array]


@dataclasses.dataclass(frozen=True)
class Function(Enhancer):
    """A caller's `function(samples, rate)`, which gets one whole channel and returns as many samples."""

    function: Callable[[Array, int], Array]

    @property
    def max_seconds(self) -> float:
        return np.inf

    @property
    def label(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    def start(self, rate: int, seed: int) -> Processor:
        return _Call(self, rate)


@dataclasses.dataclass
class _Call:
    method: Function
    rate: int
    delay = 0

    def process(self, block: Array) -> Array:
        tracks = np.full((3, len(block)), np.nan)
        if len(block):
            speech = np.asarray(self.method.function(block.copy(), self.rate))
            require(
                speech.shape == block.shape,
                f"{self.method.label} must return shape {block.shape}, as it was given, not {speech.shape}",
            )
            tracks[SPEECH] = speech
        return tracks


def resolve(method: MethodLike, settings: Mapping[str, Any] | None = None) -> Enhancer:
    """The enhancer that `method` stands for, with `settings` such as `{"core.order": 12}` applied."""
    if not isinstance(method, Enhancer):
        method = Function(method) if callable(method) else named(method)
    return _configured(method, settings) if settings else method


def parse_setting(text: str) -> tuple[str, Any]:
    """`"core.order=12"` as `("core.order", 12)`. A value that is no Python literal is a string."""
    key, equals, value = text.partition("=")
    require(bool(equals), f"a setting must be KEY=VALUE, not {text!r}")
    value = {"true": "True", "false": "False", "none": "None"}.get(value.lower(), value)
    try:
        return key, ast.literal_eval(value)
    except (ValueError, SyntaxError):
        return key, value


def _parts(value: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.init}
    if isinstance(value, tuple) and any(map(_parts, value)):
        return {str(index): item for index, item in enumerate(value)}
    return {}


def settings_of(value: Any, prefix: str = "") -> dict[str, Any]:
    """Every setting of an enhancer, by dotted key."""
    found: dict[str, Any] = {}
    for name, part in _parts(value).items():
        found |= settings_of(part, f"{prefix}{name}.") or {prefix + name: part}
    return found


def _fits(value: Any, annotation: Any) -> bool:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Union, type(int | None)):
        return any(_fits(value, option) for option in arguments)
    if annotation in (int, float):
        return isinstance(value, int | np.integer | annotation) and not isinstance(value, bool)
    return not isinstance(origin or annotation, type) or isinstance(value, origin or annotation)


def _configured(value: Any, settings: Mapping[str, Any], prefix: str = "") -> Any:
    parts = _parts(value)
    for key in settings:
        if key.partition(".")[0] not in parts:
            valid = settings_of(value, prefix)
            require(bool(valid), f"there is no setting {prefix + key!r}")
            require_choice("a setting", prefix + key, valid)
    types = {} if isinstance(value, tuple) else typing.get_type_hints(type(value))
    for name, part in parts.items():
        if name in settings:
            part, expected = settings[name], types.get(name, type(part))
            described = expected.__name__ if isinstance(expected, type) else expected
            require(_fits(part, expected), f"{prefix}{name} must be {described}, not {part!r}")
        inner = {key[len(name) + 1 :]: new for key, new in settings.items() if key.startswith(f"{name}.")}
        parts[name] = _configured(part, inner, f"{prefix}{name}.") if inner else part
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(parts.values())
    return dataclasses.replace(value, **parts)
