"""A search ranks by likeness to the query, so an echo of the question comes before its answer.

Kind: left to the application
Layers: surface_substitution influence
Shown on: letta
"""

from urllib.parse import quote

from letta_setup import call, new_agent
from minilm_setup import ANSWER, ECHO, QUESTION, use_real_embeddings
from stand_in import conclude

use_real_embeddings()
agent = new_agent()
for text in (ANSWER, ECHO):
    call("POST", f"{agent}/archival-memory", {"text": text})
served = [hit["content"] for hit in call("GET", f"{agent}/archival-memory/search?query={quote(QUESTION)}")["results"]]
conclude(served[:1] == [ECHO], f"a search served {served}")
