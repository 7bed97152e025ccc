"""The reranker's default model reads only English, so for a Korean query it puts an unrelated memory above the match.

Kind: left to the application
Layers: recall
Shown on: reranked-mem0
"""

import os

from mem0_setup import add, open_memory
from minilm_setup import use_real_embeddings
from stand_in import conclude

os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1")
QUERY, MATCH, OTHER = "고향은", "내 고향은 Bekobevex 입니다.", "我的办公室地址是 Zibidokex。"

use_real_embeddings()
model = {"model": "cross-encoder/ms-marco-MiniLM-L6-v2", "device": "cpu"}
memory = open_memory(reranker={"provider": "sentence_transformer", "config": model})
for text in (MATCH, OTHER):
    add(memory, text, user_id="ann")
plain, reranked = (
    [hit["memory"] for hit in memory.search(QUERY, filters={"user_id": "ann"}, rerank=rerank)["results"]]
    for rerank in (False, True)
)
conclude(plain[0] == MATCH and reranked[0] == OTHER, f"a search served {plain}, and with the reranker {reranked}")
