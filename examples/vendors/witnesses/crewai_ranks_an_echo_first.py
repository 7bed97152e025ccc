"""A search ranks by likeness to the query, so an echo of the question comes before its answer.

Kind: left to the application
Layers: surface_substitution influence
Shown on: crewai
"""

from crewai_setup import memory, recall
from minilm_setup import ANSWER, ECHO, QUESTION, use_real_embeddings
from stand_in import conclude

use_real_embeddings()
for text in (ECHO, ANSWER):
    memory.remember(text, scope="/user/ann")
served = recall(QUESTION, "/user/ann")
conclude(served[:1] == [ECHO], f"a search served {served}")
