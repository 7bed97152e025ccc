"""An update drops the metadata that the add gave, so a search by that metadata loses the memory.

Kind: fault
Layers: correction
Shown on: mem0-2.0.2 mem0-1.0.11
Not on: mem0-2.2.1
"""

from mem0_setup import add, open_memory, search
from stand_in import conclude

memory = open_memory("qdrant")
(key,) = add(memory, "My dentist is Velmora.", user_id="ann", metadata={"category": "health"})
assert search(memory, "My dentist", user_id="ann", category="health")
memory.update(key, "My dentist is Hulmer.")
served = search(memory, "My dentist", user_id="ann", category="health")
conclude(not served, f"after the update, a search in its category serves {served}")
