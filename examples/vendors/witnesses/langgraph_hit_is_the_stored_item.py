"""InMemoryStore hands out the very value that it keeps, so a caller who edits a hit changes the memory.

Kind: fault
Layers: recall
Shown on: langgraph
"""

from langgraph.store.memory import InMemoryStore
from stand_in import conclude

store = InMemoryStore()
store.put(("ann",), "dentist", {"text": "My dentist is Velmora."})
store.search(("ann",))[0].value["text"] = ""
kept = store.get(("ann",), "dentist").value
conclude(not kept["text"], f"after a hit was emptied, the store holds {kept}")
