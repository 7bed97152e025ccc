"""Every defect that `--defects` can switch on. Each is a subclass that gets one of the store's decisions wrong."""

from mgate.reference.defects import change, erasure, handoff, meaning, retrieval, sending
from mgate.reference.defects.registry import DEFECTS, Defect

__all__ = ["DEFECTS", "Defect", "change", "erasure", "handoff", "meaning", "retrieval", "sending"]
