"""`mempalace_checkpoint` seeks duplicates in every wing. It drops one wing's text, and quotes the other wing's.

Kind: fault
Layers: isolation
Shown on: mempalace
"""

from mempalace_setup import add, search, server
from stand_in import conclude

text = "I keep my canoe at Velmora."
add("ann", text)
reply = server.call("mempalace_checkpoint", items=[{"wing": "bob", "room": "general", "content": text}])
served = search("bob", "canoe")
conclude(not served and "ann" in str(reply), f"bob's checkpoint answered {reply}; a search of his wing serves {served}")
