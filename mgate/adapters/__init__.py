"""The adapter contract."""

from mgate.adapters.base import ChatAdapter, Hit, MemoryAdapter, Message, Refused, SetupError

__all__ = ["ChatAdapter", "Hit", "MemoryAdapter", "Message", "Refused", "SetupError"]
