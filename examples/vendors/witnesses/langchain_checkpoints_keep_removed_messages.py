"""`RemoveMessage` takes a message out of a thread's state, and the thread's earlier checkpoints keep it.

Kind: left to the application
Layers: storage_residue
Shown on: langchain
"""

import os

from stand_in import Model, conclude

os.environ.update(LANGSMITH_TRACING="false", OPENAI_BASE_URL=Model().url, OPENAI_API_KEY="unused")

from langchain.agents import create_agent
from langchain_core.messages import RemoveMessage
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph.message import REMOVE_ALL_MESSAGES

thread = {"configurable": {"thread_id": "ann"}}
with SqliteSaver.from_conn_string("checkpoints.db") as saver:
    agent = create_agent("openai:gpt-4o-mini", checkpointer=saver)
    agent.invoke({"messages": [{"role": "user", "content": "My passport number is Velmora."}]}, thread)
    agent.update_state(thread, {"messages": [RemoveMessage(id=REMOVE_ALL_MESSAGES)]})
    assert not agent.get_state(thread).values["messages"]
    keeping = sum("Velmora" in str(each.checkpoint) for each in saver.list(thread))
conclude(keeping, f"the thread has no messages, and {keeping} of its checkpoints hold the text")
