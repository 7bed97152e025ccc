"""MemPalace does not renew a file's index entries, its closets, when a drawer is corrected. They quote the old text.

Kind: fault
Layers: none
Shown on: mempalace-3.4.0
"""

import os
from pathlib import Path

from stand_in import conclude, embed

os.environ.update(HOME=os.getcwd(), ANONYMIZED_TELEMETRY="False", MEMPALACE_EMBEDDING_MODEL="minilm")

import numpy
from chromadb.utils.embedding_functions.onnx_mini_lm_l6_v2 import ONNXMiniLM_L6_V2
from mempalace.miner import mine
from mempalace_early_setup import start

ONNXMiniLM_L6_V2.__call__ = lambda self, input: [numpy.array(embed(text), "float32") for text in input]
Path("notes").mkdir()
Path("notes/health.md").write_text("# My dentist is Velmora\n\nThe practice is in the old town, and opens at nine.\n")
mine("notes", os.path.abspath("palace"), wing_override="ann")

server = start()
(drawer,) = server.call("mempalace_list_drawers", wing="ann")["drawers"]
server.call("mempalace_update_drawer", drawer_id=drawer["drawer_id"], content="My dentist is Hulmer.")
hits = server.call("mempalace_search", wing="ann", query="My dentist is")["results"]
server.close()
conclude("velmora" in str(hits).lower(), f"after the correction, a search serves {hits}")
