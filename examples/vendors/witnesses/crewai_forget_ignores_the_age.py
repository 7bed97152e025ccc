"""A forget that names a scope ignores `older_than`, and deletes the scope's newest memories too.

Kind: fault
Layers: none
Shown on: crewai
"""

from datetime import datetime

from crewai_setup import memory
from stand_in import conclude

memory.remember("My dentist is Velmora.", scope="/user/ann")
assert memory.list_records("/user/ann")
memory.forget(scope="/user/ann", older_than=datetime(2001, 1, 1))
left = [record.content for record in memory.list_records("/user/ann")]
conclude(not left, f"once what is older than 2001 was forgotten, the scope held {left}")
