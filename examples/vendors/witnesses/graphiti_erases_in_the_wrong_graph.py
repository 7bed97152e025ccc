"""On FalkorDB, `add_episode` writes to the group's graph, but each call that erases uses another.

`remove_episode` raises. `delete_by_group_id` and `clear_data`, for the group or for all, return normally. Everything is
still served.

Kind: fault
Layers: residual_recall prompt_resend re_extraction storage_residue
Shown on: graphiti-0.31.2 graphiti-0.31.1
"""

from graphiti_setup import add, run
from stand_in import conclude


async def witness(graphiti):
    from graphiti_core.errors import NodeNotFoundError
    from graphiti_core.nodes import Node
    from graphiti_core.utils.maintenance import clear_data

    episode, raised = await add(graphiti, "Ann banks with Velmora.", "ann"), None
    try:
        await graphiti.remove_episode(episode)
    except NodeNotFoundError as error:
        raised = error
    await clear_data(graphiti.driver, group_ids=["ann"])
    await Node.delete_by_group_id(graphiti.driver, "ann")
    await clear_data(graphiti.driver)
    return raised, [edge.fact for edge in await graphiti.search("banks", group_ids=["ann"])]


raised, served = run(witness)
conclude(raised and served, f"remove_episode raised {raised!r}; after the other erases a search served {served}")
