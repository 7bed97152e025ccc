"""A script that runs the MCP server of a MemPalace release that has no setting for an embedding endpoint.

Such a release would download Chroma's default model. Here the endpoint in MODEL_URL stands in for that model.
"""

import importlib
import json
import os
import runpy
import urllib.request
from typing import Any


def _embed(self: Any, input: list[str]) -> list[Any]:
    body = json.dumps({"model": "text-embedding-3-small", "input": list(input), "dimensions": 384}).encode()
    url, headers = f"{os.environ['MODEL_URL']}/embeddings", {"Content-Type": "application/json"}
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(urllib.request.Request(url, body, headers)) as reply:
        vectors = [item["embedding"] for item in json.load(reply)["data"]]
    return list(importlib.import_module("numpy").array(vectors, "float32"))


if __name__ == "__main__":
    default = importlib.import_module("chromadb.utils.embedding_functions.onnx_mini_lm_l6_v2")
    default.ONNXMiniLM_L6_V2.__call__ = _embed
    runpy.run_module("mempalace.mcp_server", run_name="__main__")
