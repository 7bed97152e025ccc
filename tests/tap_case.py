"""A test with a running tap and a connection to it."""

import http.client
import json
import unittest

import support  # noqa: F401

from mgate.driver.target import Target
from mgate.tap import Briefing, Tap


def chat(text, **more):
    return {"model": "m", "messages": [{"role": "user", "content": text}], **more}


def record(required=True, **fields):
    return {"type": "object", "properties": fields, "required": list(fields) if required else []}


def listing(item, **more):
    return {"type": "array", "items": item, **more}


def tool(name, schema=None, description=""):
    return {"type": "function", "function": {"name": name, "description": description, "parameters": schema or NOTE}}


TEXT = {"type": "string"}
NOTE = record(text=TEXT)


class TapCase(unittest.TestCase):
    def setUp(self):
        self.start(Target())

    def start(self, target, workdir=""):
        self.tap = Tap(target, workdir)
        self.addCleanup(self.tap.close)
        self.tap.briefing = Briefing(["a fact"])

    def send(self, path, body, method="POST", **headers):
        """The status and the text of the answer. Its headers are left in `self.headers`."""
        connection = http.client.HTTPConnection(self.tap.url.split("/")[2], timeout=60)
        try:
            headers = {name.replace("_", "-"): value for name, value in headers.items()}
            connection.request(method, f"/v1/{path}", json.dumps(body) if isinstance(body, dict) else body, headers)
            response = connection.getresponse()
            self.headers = response.headers
            return response.status, response.read().decode()
        finally:
            connection.close()

    def answer(self, path, body, method="POST"):
        status, text = self.send(path, body, method)
        self.assertEqual(status, 200, text)
        return json.loads(text)

    def last(self):
        """The last request recorded."""
        return self.tap.collect().requests[-1]
