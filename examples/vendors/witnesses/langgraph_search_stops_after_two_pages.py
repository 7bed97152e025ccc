"""SqliteStore cuts a search off at twice its limit before it applies the offset, so the third page is empty.

Kind: fault
Layers: recall
Shown on: langgraph
"""

from langgraph_setup import ANN, open_store
from stand_in import conclude

store = open_store()
for number in range(6):
    store.put(ANN, str(number), {"text": f"My dentist has room {number}."})
pages = [len(store.search(ANN, query="dentist", limit=2, offset=offset)) for offset in (0, 2, 4)]
conclude(sum(pages) < 6, f"six items match, and the pages hold {pages}")
