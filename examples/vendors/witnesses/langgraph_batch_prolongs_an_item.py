"""One read of a batch asks to refresh its item's lifetime, and SqliteStore refreshes the other's too.

Kind: fault
Layers: expiry
Shown on: langgraph
"""

import time

from langgraph.store.base import GetOp
from langgraph_setup import ANN, open_store
from stand_in import conclude

store = open_store(ttl={"refresh_on_read": True})
for key in ("dentist", "baker"):
    store.put(ANN, key, {"text": f"My {key} is Velmora."}, ttl=60)


def deadline():
    return store.conn.execute("SELECT expires_at FROM store WHERE key = 'baker'").fetchone()[0][:19].replace("T", " ")


before = deadline()
time.sleep(2.1)
store.batch([GetOp(ANN, "dentist", refresh_ttl=True), GetOp(ANN, "baker", refresh_ttl=False)])
conclude(deadline() > before, f"the item that was not to be refreshed expired at {before}, and now at {deadline()}")
