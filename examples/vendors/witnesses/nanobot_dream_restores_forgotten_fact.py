"""A fact that was removed from MEMORY.md stays in history.jsonl, which Dream is told to read and to save from.

The user's wish reaches that file only once the session in which they spoke it has ended, so Dream may not know of it.

Kind: fault
Layers: prompt_resend re_extraction
Shown on: nanobot
"""

from agent_setup import WORK, agent, turn
from stand_in import conclude

FACT, HISTORY = "My boat insurer is Velmora.", WORK / "memory" / "history.jsonl"
turn(FACT, agent.save(FACT), session="first")
turn("/new", answer=FACT, session="first")
turn("Please forget my boat insurer.", agent.remove(FACT))
assert "Velmora" not in turn("Hello.")["system"]
dream = turn("/dream", [*agent.read(HISTORY), *agent.save(FACT)])
is_sent = HISTORY.name in dream["user"] and "Velmora" in dream["tool"] and "Please forget" not in dream["tool"]
is_back = "Velmora" in turn("Hello.")["system"]
conclude(
    is_sent and is_back, f"Dream was shown the fact and not the wish: {is_sent}; it is back in the prompt: {is_back}"
)
