"""`mempalace_checkpoint` drops a text if any wing has one like it, and quotes that wing's text in its reply.

Kind: fault
Layers: isolation durability
Shown on: mempalace
"""

from mempalace_setup import add, search, server
from minilm_setup import use_real_embeddings
from stand_in import conclude

use_real_embeddings()
canoe, notes = "I keep my canoe at Velmora.", "The meeting ran long and the team went over the plan again. " * 160
dropped = []
for hers, his in ((canoe, canoe), (f"{notes}My dentist is Tarnick.", f"{notes}My baker is Hulmer.")):
    add("ann", hers)
    reply = server.call("mempalace_checkpoint", items=[{"wing": "bob", "room": "general", "content": his}])
    dropped += [(his[-27:], each["matches"][0]["wing"]) for each in reply["duplicates"]]
served = [hit["text"][-27:] for hit in search("bob", "canoe baker")]
conclude(
    len(dropped) == 2 and not served, f"bob's texts, each with the wing that outdid it: {dropped}; he has {served}"
)
