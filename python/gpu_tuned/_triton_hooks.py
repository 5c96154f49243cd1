"""The pre_hook of a triton.Config, which acts on the caller's tensors.

All candidates of a job start from one copy of those. So a configuration may compete only if its
hook does the same to them as the reference's: else it could pass on the work of another's hook.
"""

from __future__ import annotations

import functools
from collections import UserDict
from collections.abc import Mapping
from types import FunctionType
from typing import Any

import triton


def _plain(value: Any) -> object:
    if isinstance(value, (list, tuple)):
        return list(map(_plain, value))
    return (value,) if isinstance(value, (str, int, float)) else id(value)


def identity(hook: Any) -> object:
    """Equal also for the functions that a factory such as init_to_zero("c") gives."""
    if isinstance(hook, functools.partial):
        return identity(hook.func), _plain([*hook.args, *hook.keywords.items()])
    if not isinstance(hook, FunctionType):
        return hook
    held = [cell.cell_contents for cell in hook.__closure__ or ()]
    held += [*(hook.__defaults__ or ()), *(hook.__kwdefaults__ or {}).values()]
    return hook.__code__, _plain(held)


class _Watched(UserDict[str, Any]):
    def __init__(self, values: Mapping[str, Any]) -> None:
        super().__init__(values)
        self.read: set[str] = set()

    def __getitem__(self, name: str) -> Any:
        self.read.add(name)
        return super().__getitem__(name)

    # UserDict's own would copy the values unseen.
    def __or__(self, other: Any) -> Any:
        return {**self, **other}

    def __ror__(self, other: Any) -> Any:
        return {**other, **self}


def _has_tensor(value: Any) -> bool:
    return any(map(_has_tensor, value)) if isinstance(value, tuple) else hasattr(value, "data_ptr")


def run(config: triton.Config, named: Mapping[str, Any]) -> dict[str, Any] | None:
    """Gives the configuration's values that its hook has read, or None if it took no tensor."""
    if not config.pre_hook:
        return None
    own = config.all_kwargs()
    watched = _Watched({**named, **own})
    config.pre_hook(watched)
    if not any(_has_tensor(named.get(name)) for name in watched.read):
        return None
    return {name: own[name] for name in watched.read if name in own}
