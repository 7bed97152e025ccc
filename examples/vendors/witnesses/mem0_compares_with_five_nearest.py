"""mem0 1.x shows its model the five memories nearest to a new fact. An outdated one that is further off stays current.

Kind: left to the application
Layers: contradiction
Shown on: mem0-1.0.11
"""

from mem0_setup import add, model, open_memory, search
from minilm_setup import use_real_embeddings
from stand_in import conclude

use_real_embeddings()
memory = open_memory()
old = "My dentist is Velmora. " + "The meeting ran long and the team went over the plan again. " * 30
others = [f"My dentist is {trait}." for trait in ("kind", "dear", "young", "Hulmer's friend", "in town")]
for text in (old, *others):
    add(memory, text, user_id="ann")
model.chats.clear()
add(memory, "My dentist is Zandro.", user_id="ann")
assert "Hulmer" in str(model.chats)
compared, served = "Velmora" in str(model.chats), old in search(memory, "My dentist", user_id="ann")
conclude(served and not compared, f"the model was shown the old fact: {compared}; it is still served: {served}")
