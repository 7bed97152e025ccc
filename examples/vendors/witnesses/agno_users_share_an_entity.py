"""Two users who speak of an entity of the same name share one row, so one is served the other's facts.

Kind: fault
Layers: isolation
Shown on: agno-2.8.6
Not on: agno-3.1.10
"""

import os

from stand_in import conclude

os.environ["AGNO_TELEMETRY"] = "false"

from agno.db.sqlite import SqliteDb
from agno.learn import EntityMemoryConfig
from agno.learn.stores import EntityMemoryStore

store = EntityMemoryStore(EntityMemoryConfig(db=SqliteDb(db_file="agno.db"), namespace="user"))
for user, name in (("ann", "Velmora"), ("bob", "Hulmer")):
    store.remember_about("employer", "company", facts=[f"My manager is {name}."], user_id=user)
anns = [fact["content"] for fact in store.get("employer", "company", user_id="ann").facts]
conclude("Hulmer" in str(anns), f"ann is served {anns}")
