"""The words of a deleted document stay in InMemoryDocumentStore's vocabulary, and change the scores of the others.

Kind: fault
Layers: storage_residue
Shown on: haystack-2.31.0
Not on: haystack-3.4.1
"""

import os

from stand_in import conclude

os.environ["HAYSTACK_TELEMETRY_ENABLED"] = "False"

from haystack import Document
from haystack.document_stores.in_memory import InMemoryDocumentStore

one, twin = (InMemoryDocumentStore(bm25_algorithm="BM25Okapi") for _ in range(2))
for store in (one, twin):
    store.write_documents([Document(content=f"My {trade} is Velmora.") for trade in ("dentist", "baker", "lawyer")])
one.write_documents([Document(id="gone", content="The locker code stands on a yellow card.")])
one.delete_documents(["gone"])
scores = [round(store.bm25_retrieval("My dentist")[0].score, 4) for store in (one, twin)]
conclude(scores[0] != scores[1], f"two stores with the same documents score the best at {scores}")
