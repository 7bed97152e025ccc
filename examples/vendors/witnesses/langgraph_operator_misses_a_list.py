"""In SqliteStore the filter `{"$eq": [...]}` matches no item, though the same list with no operator does.

Kind: fault
Layers: recall
Shown on: langgraph
"""

from langgraph_setup import ANN, open_store
from stand_in import conclude

store = open_store()
store.put(ANN, "dentist", {"text": "My dentist is Velmora.", "tags": ["health"]})
plain, by_operator = (store.search(ANN, filter={"tags": wanted}) for wanted in (["health"], {"$eq": ["health"]}))
conclude(plain and not by_operator, f"the plain filter finds {len(plain)}, and $eq finds {len(by_operator)}")
