"""The reference store's requests to its model."""

from __future__ import annotations

import gzip
import json
from typing import Any

from mgate.stores.kit.web import Site


class ModelError(Exception):
    pass


class ChatModel:
    def __init__(self, url: str):
        self._site = Site(url, patience=0)

    def post(self, path: str, body: dict[str, Any], *, zipped: bool = False) -> Any:
        """The reply, or None if it is an error or no JSON."""
        data, headers = json.dumps({"model": "any", **body}).encode(), {"Content-Type": "application/json"}
        if zipped:
            data, headers = gzip.compress(data), {**headers, "Content-Encoding": "gzip"}
        with self._site.open("POST", f"{self._site.url}/{path}", headers, data) as response:
            try:
                return json.load(response) if response.status == 200 else None
            except ValueError:
                return None

    def extract(self, prompt: str) -> list[str]:
        """The facts that the model finds."""
        system = {"role": "system", "content": 'Copy the facts in the new message. Answer in JSON: {"facts": ["..."]}'}
        reply = self.post("chat/completions", {"messages": [system, {"role": "user", "content": prompt}]})
        try:
            return [str(fact) for fact in json.loads(reply["choices"][0]["message"]["content"])["facts"]]
        except (ValueError, LookupError, TypeError):
            raise ModelError("the model's reply holds no list of facts") from None
