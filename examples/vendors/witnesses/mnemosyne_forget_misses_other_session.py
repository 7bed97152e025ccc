"""Every session recalls a global memory, but a `forget` does nothing unless it comes from the session that wrote it.

Kind: fault
Layers: residual_recall
Shown on: mnemosyne-3.1.2
Not on: mnemosyne-3.15.1
"""

from mnemosyne_setup import open_memory
from stand_in import conclude

open_memory("monday").remember("My dentist is Velmora.", scope="global")
later = open_memory("tuesday")
later.forget(later.recall("dentist")[0]["id"])
found = [hit["content"] for hit in later.recall("dentist")]
conclude(found, f"after the forget, the same session recalls {found}")
