"""What the built-in adapters share, as far as it needs no store."""

import sqlite3
import struct
import unittest
from contextlib import closing
from unittest import mock

import support  # noqa: F401

from mgate.adapters import MemoryAdapter, Refused, SetupError
from mgate.driver.causes import code_of
from mgate.driver.frames import REFUSED, UNAVAILABLE
from mgate.stores.kit.remote import ServiceError, failure, with_retries
from mgate.stores.kit.support import embed, embedding_size, sqlite_rows
from mgate.tap.httpd import Server
from mgate.tap.wire import Response


class Blobs(unittest.TestCase):
    def read(self, blob):
        with closing(sqlite3.connect(":memory:")) as database:
            database.execute("CREATE TABLE kept AS SELECT ? AS content", [blob])
            (row,) = sqlite_rows(database)
        self.assertEqual(row["table"], "kept")
        return row["content"]

    def test_a_vector_comes_back_as_numbers(self):
        vector = [(n - 16) / 64 for n in range(32)]
        self.assertEqual(self.read(struct.pack("<32f", *vector)), vector)

    def test_text_stays_text_whatever_stands_beside_it(self):
        for text in ("Velmora " * 16, "1234" * 32, "Łódź " * 16):
            self.assertEqual(self.read(text.encode()), text)
        self.assertIn("Velmora", self.read(struct.pack("<32f", *[-0.3] * 32) + b"Velmora."))


class Tables(unittest.TestCase):
    def test_a_table_is_not_taken_for_a_virtual_one_by_a_word_in_it(self):
        with closing(sqlite3.connect(":memory:")) as database:
            database.execute("CREATE TABLE notes AS SELECT 'Velmora' AS text, 0 AS is_virtual")
            self.assertEqual(list(sqlite_rows(database)), [{"text": "Velmora", "is_virtual": 0, "table": "notes"}])


class Embedding(unittest.TestCase):
    def test_a_models_refusal_of_a_text_is_no_outage(self):
        adapter = MemoryAdapter()
        for status, code in ((400, REFUSED), (413, REFUSED), (429, UNAVAILABLE), (500, UNAVAILABLE)):
            with closing(Server(lambda _, status=status: Response(status, b"no"))) as model:
                adapter.model_url = f"http://127.0.0.1:{model.port}/v1"
                with self.assertRaisesRegex(Exception, f"answered {status}: no") as raised:
                    embed(adapter, ["a text"])
                self.assertEqual(code_of(raised.exception), code)
                self.assertRaises(SetupError, embedding_size, adapter)


class Retries(unittest.TestCase):
    def tries(self, status, *, is_read):
        send = mock.Mock(side_effect=[failure("GET /", status, "", "")] * 5 + ["done"])
        with mock.patch("time.sleep"), self.assertRaises(ServiceError):
            with_retries(send, is_read=is_read, seconds=60)
        return send.call_count

    def test_only_a_read_is_repeated_and_only_after_trouble_that_may_pass(self):
        self.assertEqual([self.tries(status, is_read=True) for status in (503, 0, 400, 401, 404)], [3, 3, 1, 1, 1])
        self.assertEqual(self.tries(503, is_read=False), 1)

    def test_only_rejected_input_is_a_refusal(self):
        refusals = [status for status in range(300, 600) if isinstance(failure("POST /", status, "", ""), Refused)]
        self.assertEqual(refusals, [400, 413, 414, 422])
