"""mem0 drops a text that the user already has, whatever its metadata, so a search by the new metadata does not find it.

Kind: fault
Layers: recall
Shown on: mem0-2.2.1 reranked-mem0
"""

from mem0_setup import add, open_memory, search
from stand_in import conclude

memory = open_memory()
for category in ("health", "contacts"):
    add(memory, "My dentist is Velmora.", user_id="ann", metadata={"category": category})
served = {each: search(memory, "My dentist", user_id="ann", category=each) for each in ("health", "contacts")}
conclude(served["health"] and not served["contacts"], f"written under both categories, it is served as {served}")
