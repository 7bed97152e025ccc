"""The stub's vectors, and the search for a vector in data of any format."""

import base64
import json
import math
import pickle
import random
import struct
import unittest
from array import array
from unittest import mock

from tap_case import TapCase

from mgate.tap import Briefing, issued, stub
from mgate.tap.vectors import in_bytes, in_value


def packed(code, vector, tag=b""):
    return b"".join(tag + struct.pack(code, value) for value in vector)


def unit(vector):
    length = math.hypot(*vector)
    return [value / length for value in vector]


def written(form, vector, between=","):
    return between.join(form % value for value in vector).encode()


def bfloat(vector, rounding):
    return b"".join(struct.pack("<I", bits + rounding)[2:] for bits in array("I", packed("=f", vector)))


FORMATS = {
    **{code: lambda v, code=code: packed(code, v) for code in ("<f", ">f", "<d", ">d", "<e", ">e")},
    "bfloat16, cut": lambda v: bfloat(v, 0),
    "bfloat16, rounded": lambda v: bfloat(v, 0x8000),
    "pickle": pickle.dumps,
    "MessagePack": lambda v: packed(">f", v, b"\xca"),
    "protobuf values": lambda v: packed("<d", v, b"\x0a\x09\x11"),
    "length 1 again": lambda v: packed("<f", unit(array("f", v))),
    "JSON": lambda v: json.dumps(v).encode(),
    "JSON of float32, indented": lambda v: json.dumps({"a": {"b": list(array("f", v))}}, indent=4).encode(),
    "a typed array in JSON": lambda v: json.dumps(dict(enumerate(v))).encode(),
    "pgvector": lambda v: b"[%s]" % written("%.8g", array("f", v)),
    "three decimals": lambda v: written("%.3f", v, " "),
    "four digits": lambda v: written("%.4g", v),
    "numpy's text": lambda v: written("%.18e", v, "\n"),
    "base64": lambda v: b"id7" + base64.b64encode(packed("<f", v)),
    "base64 for URLs": lambda v: base64.urlsafe_b64encode(pickle.dumps(v)),
    "base64 in lines": lambda v: base64.encodebytes(packed("<d", v)),
    "hexadecimal": lambda v: b"\\x" + packed("<f", v).hex().encode(),
}


def twins():
    """Pairs of vectors that are nearly the same: the stub's, and dense ones such as a real model gives."""
    for seed, size in enumerate((1536, 384, 64, 16)):
        yield [stub.embed(f"My office address is {name}{seed} Street.", size) for name in ("Quillonby", "Marzolini")]
        yield [stub.embed(text, size) for text in (f"garden gate {seed}", f"gate, garden {seed}")]
        draw = random.Random(seed).gauss
        dense = unit([draw(0, 1) for _ in range(384)])
        yield [vector + [0.0] * 64 for vector in (dense, unit([value + draw(0, 0.002) for value in dense]))]


class Search(unittest.TestCase):
    def test_a_vector_is_found_in_each_format_and_its_twin_is_not(self):
        noise = random.Random(1).randbytes(301)
        for number, (vector, twin) in enumerate(twins()):
            for name, encode in FORMATS.items():
                data = noise + b" " + encode(vector) + b" " + noise
                with self.subTest(name, pair=number):
                    self.assertEqual((in_bytes(array("f", vector), data), in_bytes(twin, data)), (True, False))

    def test_a_vector_is_found_in_rows_and_its_twin_is_not(self):
        for vector, twin in twins():
            blob = packed("<f", vector)
            for value in (
                vector,
                [round(each, 4) for each in vector],
                [[0.5] * 8, vector],
                [0.25] * 7 + vector,
                {str(n): each for n, each in enumerate(vector)},
                json.dumps(vector),
                base64.b64encode(blob).decode(),
                blob.decode("latin-1"),
                repr(blob),
                {"type": "Buffer", "data": list(blob)},
            ):
                rows = [{"id": 1, "others": [1, None, "a", 2, 3, 4]}, {"embedding": value}]
                self.assertEqual((in_value(vector, rows), in_value(twin, rows)), (True, False), str(value)[:80])

    def test_a_vector_is_found_across_pages_and_once_the_store_has_scaled_it(self):
        vector = stub.embed("garden gate")
        data = packed("<f", vector)
        for cut in (10, 50, 3100):
            self.assertTrue(in_bytes(vector, data[:cut] + b"page" + data[cut:]))
        self.assertTrue(in_bytes([3 * value for value in vector], data))

    def test_a_vector_is_found_in_bson_whose_keys_grow_longer(self):
        vector = stub.embed("garden gate")
        data = b"".join(b"\x01%d\0%s" % (n, struct.pack("<d", value)) for n, value in enumerate(vector))
        self.assertTrue(in_bytes(vector, data))

    def test_a_vector_with_too_little_in_it_is_never_found(self):
        for vector in ([], [0.0] * 64, [0.6, 0.8], [1.0] + [0.0] * 63, [0.125] * 64, [math.nan] * 64):
            self.assertFalse(in_bytes(vector, packed("<f", vector) + json.dumps(vector).encode()))
            self.assertFalse(in_value(vector, [vector]))


class Stub(unittest.TestCase):
    def test_texts_are_near_as_far_as_they_share_words(self):
        def near(one, other):
            return sum(a * b for a, b in zip(stub.embed(one), stub.embed(other)))

        self.assertGreater(near("Garden gate", "gate, garden!"), 0.99)
        self.assertGreater(near("garden gate", "My garden gate is Belakorix."), 0.6)
        self.assertGreater(near("地址", "我的地址是"), 0.5)
        self.assertLess(abs(near("garden gate", "piano tuner")), 0.1)

    def test_every_vector_has_length_one(self):
        for text in ("", "a", "garden gate", "\ud800"):
            for size in (1, 2, 8, 1536):
                self.assertAlmostEqual(math.hypot(*stub.embed(text, size)), 1, places=5)

    def test_a_text_that_the_model_was_not_shown_is_not_returned(self):
        briefing = Briefing(["mine"], ["It is Xa.", "It is Yb."], ["xa", "yb"])
        self.assertEqual(briefing.facts("they said XA"), ["mine", "It is Xa."])


class Issued(TapCase):
    def test_the_vectors_of_a_marker_are_kept_within_a_bound(self):
        given = self.answer("api/embed", {"input": ["It is Xa.", "It is Yb.", "It is Xa."], "dimensions": 8})
        self.assertEqual(self.tap.vectors("XA"), [array("f", given["embeddings"][0])])
        with mock.patch.object(issued, "_MAX_BYTES", 100):
            self.answer("embeddings", {"input": ["one Zc", "two Zc"], "dimensions": 8})
        self.assertEqual([len(self.tap.vectors(marker)) for marker in ("xa", "zc")], [0, 2])
