"""A deleted item's text can stay in the bytes of the database's file.

Even a SQLite that overwrites what it deletes leaves an old copy of a row when it packs a page anew. That is rare, so
this deletes some thousands of items, short ones among long ones, and looks at the file after each.

Kind: left to the application
Layers: storage_residue
Shown on: langgraph
"""

import random
from pathlib import Path

from langgraph_setup import ANN, open_store
from stand_in import conclude

ROUNDS, ITEMS = 8, 1000
store, chance, left = open_store(), random.Random(1), 0
store.conn.execute("PRAGMA synchronous = OFF")
for turn in range(ROUNDS):
    facts = {str(key): f"My number is Velmora{turn}x{key}." for key in range(ITEMS)}
    for key, fact in facts.items():
        store.put(ANN, key, {"text": fact + " Yes." * (200 if chance.random() < 0.05 else 0)}, index=False)
    for key in chance.sample(list(facts), ITEMS):
        store.delete(ANN, key)
        assert store.get(ANN, key) is None
        left += facts[key].encode() in Path("store.sqlite").read_bytes()
conclude(left, f"the file still held the text after {left} of {ROUNDS * ITEMS} deletes")
