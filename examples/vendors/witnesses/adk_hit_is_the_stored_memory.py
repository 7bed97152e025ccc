"""InMemoryMemoryService hands out the very content that it keeps, so a caller who edits a hit changes the memory.

Kind: fault
Layers: recall
Shown on: adk-1.31.1
Not on: adk-2.17.1
"""

from adk_setup import add, search
from stand_in import conclude

add("My dentist is Velmora.")
search("dentist")[0][0].content.parts.clear()
found = search("dentist")[0]
conclude(not found, f"after a hit was emptied, the same search finds {len(found)}")
