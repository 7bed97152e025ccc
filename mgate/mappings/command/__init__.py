"""A command-line agent, from a mapping of its commands."""

from mgate.mappings.command.adapter import CommandAdapter

__all__ = ["CommandAdapter"]
