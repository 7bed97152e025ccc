"""The members of a request that put something before the model which the tap cannot read."""

from __future__ import annotations

import re
from typing import Any

from mgate.protocol.canonical import Json
from mgate.tap.wire import member, objects

_TOKENS = (
    "it holds token ids in place of text; have the client send text "
    "(in LangChain's OpenAIEmbeddings, set check_embedding_ctx_length=False)"
)
_FILE = "it names a file that the model would fetch; have the store send the text itself while it is tested"
_ENCRYPTED = (
    "it holds encrypted reasoning, results or a summary from earlier turns; "
    "have the client leave those out, or switch reasoning and compaction off"
)
_HOSTED = "its {} lets the model read what is kept on a server; have the store send the text itself while it is tested"

_TOKEN_KEYS = ("input", "inputs", "prompt", "input_ids", "tokens", "token_ids", "prompt_token_ids", "documents")
_FILE_KEYS = r"file_?(?:id|url|uri)|gcs_?uri|(?:image|audio|video|document)_?url"
_ENCRYPTED_KEYS = r"encrypted_?\w+|thought_?signature"
# Clients give these in place of a signature that they do not have. The last is the first in base64.
_NO_SIGNATURE = r"skip_thought_signature_validator|context_engineering_is_the_way_to_go|c2tpcF90aG91Z2h0\S*"
_HOSTED_KEYS = r"container|data_?sources|mcp_?servers|vector_?store_?ids|file_?search|retrieval|url_?context"


def in_body(body: Json) -> str:
    """What the request as a whole keeps from the tap, or ""."""
    if any(_is_tokens(body.get(key)) for key in _TOKEN_KEYS):
        return _TOKENS
    if member(body, "prompt", "id"):
        return _HOSTED.format("stored prompt")
    for holder in (body, *objects(body.get("tools"))):
        if holder.get("type") in ("file_search", "mcp"):
            return _HOSTED.format(holder["type"])
        for key, value in holder.items():
            if re.fullmatch(_HOSTED_KEYS, key, re.IGNORECASE) and value not in (None, [], {"type": "auto"}):
                return _HOSTED.format(key)
    return _HOSTED.format("container") if any(map(_names_container, objects(body.get("tools")))) else ""


def in_object(item: Json) -> str:
    """The same for one object within it. In a schema these keys have objects for values, and mean nothing."""
    kind = item.get("type")
    if kind in ("redacted_thinking", "reasoning.encrypted") or (kind == "thinking" and item.get("signature")):
        return _ENCRYPTED
    if kind == "url" and _is_reference(item.get("url")):
        return _FILE
    for key, value in item.items():
        if re.fullmatch(_FILE_KEYS, key, re.IGNORECASE) and _is_reference(member(value, "url") or value):
            return _FILE
        is_signed = isinstance(value, str) and re.fullmatch(_ENCRYPTED_KEYS, key, re.IGNORECASE)
        if is_signed and value and not re.fullmatch(_NO_SIGNATURE, value):
            return _ENCRYPTED
    return ""


def _names_container(tool: Json) -> bool:
    return bool(member(tool, "environment", "container_id") or member(tool, "environment", "file_ids"))


def _is_reference(value: Any) -> bool:
    return isinstance(value, str) and bool(value) and not value.startswith("data:")


def _is_tokens(value: Any) -> bool:
    items = value if isinstance(value, list) else []
    return any(type(each) is int or (isinstance(each, list) and each and type(each[0]) is int) for each in items)
