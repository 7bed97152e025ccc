"""Opens Mnemosyne in the current folder, with no model and no embeddings."""

import os
from pathlib import Path

os.environ.update(MNEMOSYNE_DATA_DIR=os.getcwd(), MNEMOSYNE_LLM_ENABLED="false", MNEMOSYNE_NO_EMBEDDINGS="1")

from mnemosyne.core.memory import Mnemosyne


def open_memory(session, name="memory.db"):
    return Mnemosyne(session_id=session, db_path=Path(name).resolve())
