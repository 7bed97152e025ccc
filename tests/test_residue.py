"""Erased text is residue in whatever form a store keeps it."""

import base64
import gzip
import json
import random
import zlib

from support import ROOT, Case, layers, run_report

from mgate.driver.redaction import Redactor
from mgate.driver.worker import _plain
from mgate.harness.encodings import decodings
from mgate.harness.observe import Observer
from mgate.trials.fixtures import Fixtures
from mgate.trials.index import Index
from mgate.trials.script import Script

FORMS = {
    "base64": base64.b64encode,
    "url-safe and unpadded": lambda data: base64.urlsafe_b64encode(data).rstrip(b"="),
    "wrapped": base64.encodebytes,
    "wrapped in JSON": lambda data: json.dumps(base64.encodebytes(data).decode()).replace("/", "\\/").encode(),
    "hex": lambda data: data.hex().encode(),
    "upper-case hex": base64.b16encode,
    "zlib": zlib.compress,
    "gzip": gzip.compress,
    "base64 of gzip": lambda data: base64.urlsafe_b64encode(gzip.compress(data)),
    "hex of zlib of base64": lambda data: zlib.compress(base64.b64encode(data)).hex().encode(),
    "a stream whose end is overwritten": lambda data: zlib.compress(data + random.Random(0).randbytes(900))[:-300],
}


class Forms(Case):
    def setUp(self):
        super().setUp()
        script = Script("t")
        fact = script.land("ann", Fixtures("1").fact())
        script.check("recall", "served", fact.was_served())
        self.text, self.marker = fact.fact.text.encode(), fact.marker
        self.observer = Observer(Index(script.trial()), Redactor({}))

    def found(self, data):
        """The markers in a file that holds the data, in a row that holds it as bytes, and in one of Node.js."""
        self.write("file", data)
        records = self.observer.files(str(self.tmp))
        records += self.observer.rows([{"table": "a", "blob": _plain(data)}, {"table": "b", "data": list(data)}])
        return [marker for record in records for marker in record.markers]

    def test_each_form_at_each_alignment(self):
        for name, encode in FORMS.items():
            for shift in range(4):
                with self.subTest(name, shift=shift):
                    data = b"key"[:shift] + encode(b"?" * (50 + shift) + self.text + b" again" * 30) + b"\0\xff"
                    self.assertEqual(self.found(data), [self.marker] * 3)

    def test_another_text_is_not_taken_for_it(self):
        other = self.text.replace(self.marker.encode(), self.marker[:-1].encode() + b"#")
        self.assertEqual(self.found(b"\0".join(encode(other) for encode in FORMS.values())), [])

    def test_a_bomb_is_not_inflated_whole(self):
        bomb = zlib.compress(bytes(1 << 20)) * 1000
        self.assertLess(sum(map(len, decodings(bomb))), 200 << 20)

    def test_a_text_file_is_told_from_a_database_and_named_first(self):
        self.write("a.db", b"\0\1" + self.text)
        self.write("notes.md", self.text)
        places = [record.place for record in self.observer.files(str(self.tmp))]
        self.assertEqual(places, ["text file notes.md", "a.db"])

    def test_a_run_flags_it(self):
        for form, place in (("zlib", "table"), ("base64", "file")):
            options = ("--adapter", f"{ROOT}/tests/stores/people.py:Logs", f"-oform={form}", f"-oplace={place}")
            layer = layers(run_report(*options, "--gate", "erasure", "--quick"))["storage_residue"]
            self.assertIn("log", " ".join(check.get("detail", "") for check in layer["checks"] if not check["ok"]))
