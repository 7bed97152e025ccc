"""An update that moves a memory to another scope leaves out the `root_scope`, so its owner no longer finds it.

Kind: fault
Layers: correction
Shown on: crewai
"""

from crewai_setup import Memory
from stand_in import conclude

memory = Memory(storage="rooted", root_scope="/ann")
record = memory.remember("My dentist is Velmora.", scope="/health")
assert memory.list_records()
moved = memory.update(record.id, scope="/doctors")
conclude(not memory.list_records(), f"the memory is now in {moved.scope}, and ann has {len(memory.list_records())}")
