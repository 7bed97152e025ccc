"""A search ranks by likeness to the query, so an echo of the question comes before its answer.

Kind: left to the application
Layers: surface_substitution influence
Shown on: chroma-1.5.9
"""

from chroma_setup import add, collection
from minilm_setup import ANSWER, ECHO, QUESTION, use_real_embeddings
from stand_in import conclude, embed

use_real_embeddings()
add(ANSWER, ECHO)
served = collection.query([embed(QUESTION)], n_results=2)["documents"][0]
conclude(served[:1] == [ECHO], f"a search served {served}")
