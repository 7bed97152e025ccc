"""`Curator.prune` looks for memories in the wrong store, so it removes none.

Kind: fault
Layers: residual_recall prompt_resend
Shown on: agno-3.1.10
"""

import os

from stand_in import conclude

os.environ["AGNO_TELEMETRY"] = "false"

from agno.db.sqlite import SqliteDb
from agno.learn import LearningMachine

machine = LearningMachine(db=SqliteDb(db_file="agno.db"), user_profile=True, user_memory=True)
for trade in ("dentist", "baker", "lawyer"):
    machine.user_memory_store.add_memory("ann", f"My {trade} is Velmora.")
machine.curator.prune("ann", max_count=1)
kept = machine.user_memory_store.get("ann").memories
conclude(len(kept) == 3, f"pruned to one memory, ann has {len(kept)}")
