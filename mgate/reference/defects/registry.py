"""The table of defects."""

from __future__ import annotations

from typing import Callable, NamedTuple, TypeVar

from mgate.reference.store import ReferenceStore

Mixin = TypeVar("Mixin", bound=type[ReferenceStore])


class Defect(NamedTuple):
    """Each of `layers` must fail or be flagged. The mixin's docstring says what goes wrong."""

    mixin: type[ReferenceStore]
    layers: tuple[str, ...]
    #: It shows only under --python-before.
    needs_upgrade: bool = False


DEFECTS: dict[str, Defect] = {}


def defect(name: str, *layers: str, needs_upgrade: bool = False) -> Callable[[Mixin], Mixin]:
    def register(mixin: Mixin) -> Mixin:
        DEFECTS[name] = Defect(mixin, layers, needs_upgrade)
        return mixin

    return register
