"""`forget` with both record ids and a category ignores the ids, and deletes every memory of that category.

Kind: fault
Layers: bystanders isolation
Shown on: crewai
"""

from crewai_setup import memory
from stand_in import conclude

first, _ = (memory.remember(text, scope="/ann", categories=["home"]) for text in ("I rent.", "My baker is Hulmer."))
memory.forget(scope="/ann", categories=["home"], record_ids=[first.id])
left = [record.content for record in memory.list_records("/ann")]
conclude(not left, f"once one of two memories was forgotten, ann has {left}")
