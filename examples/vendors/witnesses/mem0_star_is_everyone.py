"""The user id `*` reads every user's memories, and erasing it erases them.

Kind: fault
Layers: isolation bystanders
Shown on: mem0-2.2.1 reranked-mem0 mem0-1.0.11 mem0-2.2.1-pgvector
"""

from mem0_setup import add, open_memory, search
from stand_in import conclude

memory = open_memory()
add(memory, "My passport number is Velmora.", user_id="ann")
read = search(memory, "passport number", user_id="*")
memory.delete_all(user_id="*")
left = search(memory, "passport number", user_id="ann")
conclude(read and not left, f"the user * read {read}; once * was erased, ann had {left}")
