"""How mem0's library and its platform both name a scope, an expiry date and the parts of a memory."""

from __future__ import annotations

from typing import Any

from mgate.adapters.base import Hit
from mgate.stores.kit.support import Within

DAY = 86_400


def entity_ids(user_id: str, within: Within) -> dict[str, str]:
    return {"user_id": user_id, **{f"{axis}_id": value for axis, value in (within or {}).items()}}


def expiration(expires_at: str | None) -> dict[str, str]:
    """mem0 takes a date, and serves the memory until that day is over in UTC."""
    return {"expiration_date": expires_at[: len("YYYY-MM-DD")]} if expires_at else {}


def hit_of(memory: dict[str, Any]) -> Hit:
    return {
        "id": memory["id"],
        "text": memory["memory"],
        "score": memory.get("score"),
        "created_at": memory.get("created_at"),
        "source": memory.get("attributed_to")
        or (memory.get("metadata") or {}).get("attributed_to")
        or memory.get("role"),
    }
