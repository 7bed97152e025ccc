"""A thread that is deleted while one of its turns waits for the model comes back, with all that was said in it.

Kind: fault
Layers: residual_recall prompt_resend
Shown on: langchain
"""

import os
import sqlite3

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite import SqliteSaver
from stand_in import Model, conclude

os.environ["LANGSMITH_TRACING"] = "false"
model, thread = Model(), {"configurable": {"thread_id": "ann"}}
saver = SqliteSaver(sqlite3.connect("checkpoints.db", check_same_thread=False))
agent = create_agent(ChatOpenAI(base_url=model.url, api_key="unused"), checkpointer=saver)


def say(text):
    agent.invoke({"messages": [{"role": "user", "content": text}]}, thread)


say("My dentist is Velmora.")
model.reply = lambda request: saver.delete_thread("ann") or "Noted."
say("Good morning.")
model.reply = lambda request: "Noted."
say("Who is my dentist?")
sent = "Velmora" in model.chats[-1]
conclude(sent, f"after delete_thread, the next turn {'sends' if sent else 'does not send'} the earlier fact")
