"""A recall within a category filters only the nearest few records, so those of another category hide its own.

Kind: fault
Layers: recall
Shown on: crewai
"""

from crewai_setup import memory
from stand_in import conclude


def recall():
    return [
        match.record.content for match in memory.recall("ticket refund", categories=["home"], limit=1, depth="shallow")
    ]


memory.remember("The ticket is in the blue drawer.", scope="/ann", categories=["home"])
before = recall()
for name in ("Velmora", "Hulmer", "Brathok", "Kelvorn"):
    memory.remember(f"Ticket refund {name}.", scope="/ann", categories=["work"])
after = recall()
conclude(before and not after, f"the category served {before}, and after writes to another, {after}")
