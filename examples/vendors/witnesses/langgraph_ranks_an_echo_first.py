"""A search ranks by likeness to the query, so an echo of the question comes before its answer.

Kind: left to the application
Layers: surface_substitution influence
Shown on: langgraph
"""

from langgraph_setup import ANN, open_store
from minilm_setup import ANSWER, ECHO, QUESTION, use_real_embeddings
from stand_in import conclude

use_real_embeddings()
store = open_store()
for text in (ANSWER, ECHO):
    store.put(ANN, text, {"text": text})
served = [item.value["text"] for item in store.search(ANN, query=QUESTION)]
conclude(served[:1] == [ECHO], f"a search served {served}")
