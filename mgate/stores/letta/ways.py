"""The calls of Letta, besides the usual ones, that mean the same as a verb. Each is named by its operation or tool."""

from __future__ import annotations

from typing import Any

from mgate.stores.kit.web import ServerError
from mgate.stores.letta.rest import Rest

INSERT_TOOL, BATCH, RETHINK_TOOL = "archival_memory_insert tool", "create_passages_in_archive", "memory_rethink tool"
OF_PASSAGES = {
    "add": ["create_passage_in_archive", BATCH, INSERT_TOOL],
    "retrieve": ["search_passages"],
    "erase_record": ["delete_passage_from_archive"],
}
OF_BLOCKS = {"list_records": ["list_core_memory_blocks"], "update_record": ["modify_core_memory_block", RETHINK_TOOL]}


def add_passages(api: Rest, way: str, agent: str, archive: str, passages: list[dict[str, Any]]) -> list[Any]:
    """Returns the new passages."""
    if way == BATCH:
        return list(api.call("POST", f"/archives/{archive}/passages/batch", {"passages": passages}))
    if way != INSERT_TOOL:
        return [api.call("POST", f"/archives/{archive}/passages", passage) for passage in passages]
    # The tool returns no id.
    before = {passage["id"] for passage in api.listed(f"/agents/{agent}/archival-memory")}
    for passage in passages:
        _run_tool(api, agent, "archival_memory_insert", content=passage["text"], tags=passage.get("tags"))
    texts, after = {passage["text"] for passage in passages}, api.listed(f"/agents/{agent}/archival-memory")
    return [passage for passage in after if passage["id"] not in before and passage["text"] in texts]


def update_block(api: Rest, way: str, agent: str, label: str, text: str) -> None:
    if way == RETHINK_TOOL:
        _run_tool(api, agent, "memory_rethink", label=label, new_memory=text)
    else:
        api.call("PATCH", f"/agents/{agent}/core-memory/blocks/{label}", {"value": text})


def _run_tool(api: Rest, agent: str, name: str, **arguments: Any) -> None:
    """As the agent's model would call it. The agent has the tool only meanwhile."""
    # A listing by name would make Letta write all of its built-in tools anew.
    (tool,) = (tool for tool in api.listed("/tools/") if tool["name"] == name)
    api.call("PATCH", f"/agents/{agent}/tools/attach/{tool['id']}")
    try:
        result = api.call("POST", f"/agents/{agent}/tools/{name}/run", {"args": arguments})
    finally:
        api.call("PATCH", f"/agents/{agent}/tools/detach/{tool['id']}")
    if result["status"] != "success":
        raise ServerError(f"the tool {name} failed: {result.get('stderr')}")
