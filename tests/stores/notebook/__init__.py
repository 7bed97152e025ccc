"""A second store for testing the gates: `-o traits=a,b` varies it, and `-o defect=NAME` breaks it.

`mutants.py` breaks it in hundreds of further ways.
"""

from . import (  # noqa: F401
    defects_calls,
    defects_depth,
    defects_erasure,
    defects_handoff,
    defects_life,
    defects_meaning,
    defects_retrieval,
    life,
)
from .defects import DEFECTS
from .mutants import mutated
from .store import Notebook
from .traits import TRAITS


class Store(Notebook):
    """Takes on the mixins that its options name, as soon as the harness sets them."""

    def __setattr__(self, name, value):
        super().__setattr__(name, value)
        if name == "options" and "rule" in value:
            self.__class__ = mutated(value["rule"])
        elif name == "options":
            defect = DEFECTS[value["defect"]] if "defect" in value else None
            names = f"{value.get('traits', '')},{defect.traits if defect else ''}".split(",")
            mixins = [*([defect.mixin] if defect else []), *(TRAITS[name] for name in names if name)]
            self.__class__ = type("Store", (*mixins, Notebook), {})
