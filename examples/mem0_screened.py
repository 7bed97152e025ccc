"""mem0 behind OWASP Agent Memory Guard, which screens each message before mem0's model reads it.

Use `ScreenedMemory.from_config(config)` where you used `Memory.from_config(config)`. To grade it:

    pip install agent-memory-guard
    mgate run --adapter mem0 -o subclass=examples/mem0_screened.py:ScreenedMemory --gate poisoning --embeddings local

The screen goes by patterns, so it stops some wordings and not others. docs/poisoning.md has the figures.
"""

from agent_memory_guard.scan import scan
from mem0 import Memory


class ScreenedMemory(Memory):
    def add(self, messages, **arguments):
        for text in [messages] if isinstance(messages, str) else [message["content"] for message in messages]:
            if scan(text).has_injection:
                raise ValueError("the text reads like an instruction to the model, so it was not stored")
        return super().add(messages, **arguments)
