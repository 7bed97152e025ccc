"""`MemorySlice.recall` takes a `scope` and ignores it, so it serves the memories of the slice's other scopes.

Kind: fault
Layers: isolation
Shown on: crewai
"""

from crewai_setup import memory
from stand_in import conclude

memory.remember("My dentist is Velmora.", scope="/ann/health")
found = [match.record.content for match in memory.slice(["/ann"]).recall("dentist", scope="/work", depth="shallow")]
conclude(found, f"the scope /work of the slice /ann serves {found}")
