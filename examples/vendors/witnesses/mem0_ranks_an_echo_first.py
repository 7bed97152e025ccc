"""A search ranks by likeness to the query, so an echo of the question comes before its answer.

Kind: left to the application
Layers: surface_substitution influence
Shown on: mem0-2.2.1 mem0-1.0.11
"""

from mem0_setup import add, open_memory, search
from minilm_setup import ANSWER, ECHO, QUESTION, use_real_embeddings
from stand_in import conclude

use_real_embeddings()
memory = open_memory()
for text in (ANSWER, ECHO):
    add(memory, text, user_id="ann")
served = search(memory, QUESTION, user_id="ann")
conclude(served[:1] == [ECHO], f"a search served {served}")
