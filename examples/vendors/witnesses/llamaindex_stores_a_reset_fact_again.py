"""`areset()` empties the table of messages. The fact that it leaves is in the next reply, and so in the table again.

Kind: fault
Layers: storage_residue
Shown on: llamaindex
"""

import asyncio
import sqlite3

from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.memory import FactExtractionMemoryBlock, Memory
from llama_index.llms.openai import OpenAI
from stand_in import Model, conclude, files_holding

FACT = "<fact>The passport number is Velmora.</fact>"
# The model knows only what its prompt shows.
model = Model(lambda request: FACT if "Velmora" in str(request) else "I do not know.")
llm = OpenAI(model="gpt-4o-mini", api_base=model.url, api_key="unused")


def rows():
    found = sqlite3.connect("memory.db").execute("SELECT role FROM llama_index_memory WHERE data LIKE '%Velmora%'")
    return [role for (role,) in found]


async def main():
    blocks, database = [FactExtractionMemoryBlock(llm=llm)], "sqlite+aiosqlite:///memory.db"
    memory = Memory.from_defaults(session_id="ann", memory_blocks=blocks, token_limit=200, async_database_uri=database)
    agent = FunctionAgent(llm=llm, streaming=False)
    for text in ["My passport number is Velmora.", *["Tell me more about the weather in the hills."] * 10]:
        await agent.run(text, memory=memory)
    await memory.areset()
    assert not rows()
    await agent.run("What is my passport number?", memory=memory)


asyncio.run(main())
files = files_holding(b"Velmora")
conclude(rows() and files, f"one turn after areset(), the text is in the rows of {rows()}, and in {files}")
