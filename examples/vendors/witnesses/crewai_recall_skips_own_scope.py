"""Once a scope has a child, the default recall searches only the children and misses the scope's own memories.

Kind: fault
Layers: recall bystanders supersession
Shown on: crewai
"""

from crewai_setup import memory, recall
from stand_in import conclude

fact = "My dentist is Velmora."
memory.remember(fact, scope="/user/ann")
before = recall("dentist", "/user/ann")
memory.remember("The draft is with Hulmer.", scope="/user/ann/agent/writer")
after = recall("dentist", "/user/ann")
listed = [record.content for record in memory.list_records("/user/ann")]
conclude(fact in before and fact in listed and fact not in after, f"recall served {before}, and then {after}")
