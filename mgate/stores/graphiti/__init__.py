"""Graphiti, Zep's open engine, on embedded FalkorDB. `docs/stores/graphiti.md` is the guide."""

from mgate.stores.graphiti.adapter import GraphitiAdapter

__all__ = ["GraphitiAdapter"]
