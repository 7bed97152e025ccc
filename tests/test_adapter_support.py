"""What the built-in adapters share, as far as it needs no store."""

import sqlite3
import struct
import unittest
import zlib
from contextlib import closing
from unittest import mock

import support  # noqa: F401

from mgate.adapters import MemoryAdapter, SetupError
from mgate.driver.causes import code_of
from mgate.driver.frames import REFUSED, UNAVAILABLE
from mgate.stores.kit.remote import fetch
from mgate.stores.kit.support import embed, embedding_size, sqlite_rows
from mgate.stores.kit.web import ServerError, Site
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
        self.assertIn(b"Velmora", self.read(struct.pack("<32f", *[-0.3] * 32) + b"Velmora."))

    def test_a_compressed_blob_comes_back_whole(self):
        self.assertEqual(zlib.decompress(self.read(zlib.compress(b"Velmora"))), b"Velmora")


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
    def fail_with(self, status, *, is_read=False, **patience):
        """The error after a server has answered five times with this status, and how often it was asked."""
        answer = mock.Mock(side_effect=[Response(status, b"no such key: sesame")] * 5 + [Response(200, b"")])
        with closing(Server(answer)) as server, mock.patch("time.sleep"), self.assertRaises(ServerError) as raised:
            site = Site(f"http://127.0.0.1:{server.port}", **patience)
            fetch(site, "sesame", "POST", site.url, {}, b"{}", is_read=is_read)
        self.assertNotIn("sesame", str(raised.exception))
        return raised.exception, answer.call_count

    def test_only_a_read_is_repeated_and_only_after_trouble_that_may_pass(self):
        self.assertEqual([self.fail_with(status, is_read=True)[1] for status in (503, 400, 401, 404)], [3, 1, 1, 1])
        self.assertEqual(self.fail_with(503)[1], 1)

    def test_a_rate_limit_is_waited_out_only_while_patience_lasts(self):
        self.assertEqual([self.fail_with(429, patience=seconds)[1] for seconds in (0, 0.9)], [1, 3])

    def test_only_rejected_input_is_a_refusal(self):
        codes = [code_of(self.fail_with(status)[0]) for status in (400, 422, 401, 503)]
        self.assertEqual(codes, [REFUSED, REFUSED, UNAVAILABLE, UNAVAILABLE])

    def test_an_answer_that_makes_no_sense_is_no_refusal(self):
        self.assertEqual(code_of(ServerError("a background event ended as FAILED")), UNAVAILABLE)
