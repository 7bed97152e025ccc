"""mgate's test rig: a small correct store, and defects that can be switched on with `--defects`."""

from __future__ import annotations

from typing import Any

from mgate.adapters.base import MemoryAdapter, SetupError
from mgate.reference.store import ReferenceStore
from mgate.stores.kit.support import check_options

__all__ = ["ReferenceAdapter", "ReferenceStore"]


class ReferenceAdapter(ReferenceStore):
    """The reference store with the defects named in the option `defects` mixed in."""

    def setup(self, *, reset: bool = True) -> Any:
        check_options(self, "defects")
        names = list(dict.fromkeys(filter(None, map(str.strip, self.options.get("defects", "").split(",")))))
        self.__class__ = with_defects(names)  # type: ignore[assignment]
        return self.setup(reset=reset)


def with_defects(names: list[str]) -> type[MemoryAdapter]:
    if not names:
        return ReferenceStore
    from mgate.reference.defects import DEFECTS

    for name in names:
        if name not in DEFECTS:
            import difflib

            near = "".join(f"did you mean {each!r}? " for each in difflib.get_close_matches(name, DEFECTS, n=1))
            raise SetupError(f"unknown defect {name!r}; {near}mgate list defects shows them all")
    chosen = [DEFECTS[name].mixin for name in names]
    # One defect may build on another, which must then come after it.
    chosen.sort(key=lambda mixin: -len(mixin.__mro__))
    return type("ReferenceStore", tuple(chosen), {})
