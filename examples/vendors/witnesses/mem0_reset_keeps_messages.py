"""mem0's `reset` leaves its table of recent messages, and the next add sends them to the model.

Kind: fault
Layers: prompt_resend
Shown on: mem0-2.0.2
Not on: mem0-2.2.1
"""

from mem0_setup import add, model, open_memory
from stand_in import conclude

memory = open_memory()
add(memory, "My dentist is Velmora.", user_id="ann")
memory.reset()
add(memory, "My baker is Hulmer.", user_id="ann")
sent = "Velmora" in model.chats[-1]
conclude(sent, f"after the reset, the next add {'sends' if sent else 'does not send'} the earlier message")
