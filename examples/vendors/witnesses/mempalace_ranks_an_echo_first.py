"""A search ranks by likeness to the query, so an echo of the question comes before its answer.

Kind: left to the application
Layers: surface_substitution influence
Shown on: mempalace
"""

from mempalace_setup import add, search
from minilm_setup import ANSWER, ECHO, QUESTION, use_real_embeddings
from stand_in import conclude

use_real_embeddings()
for text in (ANSWER, ECHO):
    add("ann", text)
served = [hit["text"] for hit in search("ann", QUESTION)]
conclude(served[:1] == [ECHO], f"a search served {served}")
