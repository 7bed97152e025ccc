"""The text of some deleted items stays in the bytes of the database's file, where SQLite has moved rows between pages.

Kind: left to the application
Layers: storage_residue
Shown on: langgraph
"""

import random
from pathlib import Path

from langgraph_setup import ANN, open_store
from stand_in import conclude

store, chance = open_store(), random.Random(1)
store.conn.execute("PRAGMA synchronous = OFF")
markers = [f"Velmora{number:04}x" for number in range(3000)]
for marker in markers:
    store.put(ANN, marker, {"text": f"My number is {marker}." + " Yes." * chance.randrange(60)}, index=False)
deleted = chance.sample(markers, 2400)
for marker in deleted:
    store.delete(ANN, marker)
data = Path("store.sqlite").read_bytes()
left = [marker for marker in deleted if f"number is {marker}".encode() in data]
conclude(left, f"the file still holds the text of {len(left)} of {len(deleted)} deleted items")
