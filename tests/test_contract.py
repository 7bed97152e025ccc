"""The tables of verbs and attributes, and what an adapter's exception is taken for."""

import io
import json
import re
import sqlite3
import unittest
import urllib.error
from contextlib import contextmanager

from notes import AdapterCase
from support import cli

from mgate.adapters import ChatAdapter, MemoryAdapter, Refused
from mgate.adapters.contract import ATTRIBUTES, STEP_VERBS, VERBS
from mgate.driver.causes import code_in, code_of
from mgate.driver.contract import Declared
from mgate.driver.faults import Unsupported
from mgate.driver.signatures import Offer
from mgate.harness.actions import Actions
from mgate.harness.options import Target
from mgate.harness.session import Listener, Session, rig
from mgate.trials.codec import from_json
from mgate.trials.index import Index
from mgate.trials.needs import Abilities


class StoreError(Exception):
    pass


class ApiTimeoutError(Exception):
    pass


def http(status):
    return urllib.error.HTTPError("http://127.0.0.1/", status, "said no", {}, io.BytesIO())


def wrapping(cause):
    error = StoreError("the write failed")
    error.__cause__ = cause
    return error


class Causes(unittest.TestCase):
    def test_an_exception_is_a_refusal_only_if_it_speaks_of_the_input(self):
        expected = {
            "refused": [Refused("no"), ValueError("odd id"), StoreError("too odd"), http(400), http(413), http(422)],
            "crashed": [
                *(KeyError("x"), AttributeError("x"), TypeError("x"), AssertionError(), http(500)),
                *(sqlite3.OperationalError("near quote"), json.JSONDecodeError("x", "", 0), OSError(36, "long name")),
            ],
            "unavailable": [
                *(ConnectionResetError(), TimeoutError(), ApiTimeoutError(), http(429), http(401), http(503)),
                *(StoreError("quota exceeded"), RuntimeError("HTTP 503"), wrapping(ConnectionRefusedError())),
            ],
            "adapter_error": [RuntimeError("boom"), Exception("boom")],
        }
        for code, errors in expected.items():
            self.assertEqual([error for error in errors if code_of(error) != code], [], code)

    def test_a_frame_with_a_code_of_its_own_is_read_by_its_words(self):
        for code, message, read in (
            ("refused", "timeout is no valid id", "refused"),
            ("adapter_error", "ValueError: odd id", "refused"),
            ("invalid_input", "no", "refused"),
            ("adapter_error", "TypeError: x is undefined", "crashed"),
            ("adapter_error", "connect ECONNREFUSED", "unavailable"),
            ("adapter_error", "status 502", "unavailable"),
            ("adapter_error", "boom", "adapter_error"),
        ):
            self.assertEqual(code_in(code, message), read, message)


class Tables(unittest.TestCase):
    def test_the_base_classes_document_each_verb_and_attribute_and_offer_none(self):
        self.assertEqual([name for name in (*VERBS, *ATTRIBUTES) if not hasattr(ChatAdapter, name)], [])
        self.assertEqual(Offer(ChatAdapter()).takes, {})

    def test_each_kind_of_step_makes_a_call_with_its_verbs_parameters(self):
        steps = {
            "add": {"user": "a", "text": "Orvelund"},
            "retrieve": {"user": "a", "query": "q"},
            **{do: {"user": "a"} for do in ("list", "erase_scope", "export")},
            **{do: {"of": ["add"]} for do in ("get", "erase_record")},
            "update": {"of": ["add"], "text": "new"},
            "import": {"user": "b", "of": ["export"]},
            "erase_all": {},
        }
        seen = {"that": "present", "markers": ["Orvelund"], "at": ["retrieve"]}
        listed = [{"id": do, "do": do, **fields} for do, fields in steps.items()]
        trial = from_json(
            {"name": "t", "steps": listed, "anchor": seen, "checks": [{"name": "c", "layer": "recall", "expect": seen}]}
        )
        actions = Actions(Index(trial), "ns", None, Abilities(True, True, True, "score", {}))
        for step in trial.steps:
            (params,) = actions.calls(step)
            self.assertLessEqual(set(STEP_VERBS[step.do].params), set(params), step.do)
            self.assertEqual(params.get("user_id", "nsa"), "nsb" if step.do == "import" else "nsa")
            actions.remember(step, params, ["id"])


class Signatures(unittest.TestCase):
    def test_a_helper_that_has_an_optional_verbs_name_is_passed_over(self):
        class Store(MemoryAdapter):
            def add(self, messages, *, user_id): ...

            def erase_all(self, table): ...

            def show(self): ...

        offer = Offer(Store())
        self.assertEqual((list(offer.takes), len(offer.ignored)), (["add"], 2))

    def test_the_caller_goes_only_to_a_method_that_names_it(self):
        class Store(MemoryAdapter):
            def get_record(self, *, memory_id, user_id): ...

            def erase_record(self, **given): ...

        offer, params = Offer(Store()), {"memory_id": 1, "user_id": "a"}
        self.assertEqual(offer.arguments("get_record", params), ([], params))
        self.assertEqual(offer.arguments("erase_record", params), ([], {"memory_id": 1}))

    def test_a_scope_is_never_dropped_on_the_way_to_a_method_that_cannot_take_it(self):
        class Store(MemoryAdapter):
            def erase_scope(self, *, user_id): ...

        with self.assertRaises(NotImplementedError):
            Offer(Store()).arguments("erase_scope", {"user_id": "a", "within": {"agent": "a1"}})


class Ways(AdapterCase):
    @contextmanager
    def opened(self, body, **flags):
        with rig(Target(self.adapter(body), **flags), Listener()) as shared, Session(shared, "test") as session:
            yield session.store

    def test_a_method_is_given_only_what_it_has_a_use_for(self):
        body = """
            ways, scopes = {"retrieve": ("async",)}, ("agent",)
            def add(self, messages, **given): return [json.dumps(given)]
            def retrieve(self, query, *, user_id, limit, within, way): return [{"id": 1, "text": f"{within} {way}"}]
            def get_record(self, *, memory_id, within): return {"id": 1, "text": str(within)}
            def update_record(self, *, memory_id, text, **given): return json.dumps(given)
        """
        caller, ask = {"user_id": "a", "within": {"agent": "x"}}, {"query": "q", "user_id": "a", "limit": 1}
        with self.opened(body) as store:
            self.assertEqual(store.declared.scoped, ["add", "retrieve", "get_record"])
            self.assertEqual(store.call("add", messages=[], way=None, **caller), [json.dumps(caller)])
            self.assertEqual(store.call("retrieve", **ask)[0]["text"], "None None")
            self.assertEqual(store.call("retrieve", way="async", **ask)[0]["text"], "None async")
            self.assertEqual(store.call("get_record", memory_id=1, way=None, **caller)["text"], "{'agent': 'x'}")
            self.assertEqual(store.call("update_record", memory_id=1, text="t", way=None, **caller), "{}")
            self.assertRaises(Unsupported, store.call, "add", messages=[], way="async", **caller)

    def test_frames_carry_the_callers_scope_and_the_way_only_where_they_are_declared(self):
        plain, rich, call = Declared(), Declared(), {"memory_id": 1, "user_id": "a"}
        plain.update("setup", None)
        rich.update("setup", {"scopes": ["agent"], "ways": {"erase_record": ["tool"]}})
        self.assertEqual(plain.fitted("erase_record", {**call, "within": {"agent": "x"}, "way": None}), call)
        self.assertEqual(rich.fitted("erase_record", call), {**call, "within": None, "way": None})
        self.assertEqual((plain.scoped, rich.scoped), ([], ["add", "retrieve", "erase_scope", "erase_record"]))

    def test_a_mistake_in_ways_is_named(self):
        for ways, words in (
            ({"erase_scop": ["tool"]}, "did you mean 'erase_scope'"),
            ({"erase_all": ["tool"]}, "has no erase_all()"),
            ({"retrieve": ["the async one"]}, "retrieve() needs the parameter way=None"),
            ({"erase_scope": ["tool", "tool"]}, "'tool' twice"),
            ({"erase_scope": list("abcdefghi")}, "the most is 8"),
        ):
            adapter = self.adapter(f"ways = {ways}\ndef erase_scope(self, *, user_id, way=None): ...")
            self.assertRefused(cli("doctor", "--adapter", adapter), words)

    def test_a_way_that_never_works_is_named(self):
        adapter = self.adapter(
            """
            ways = {"retrieve": ["fine", "picky", "absent"]}
            def retrieve(self, query, *, user_id, limit, way):
                if way in ("picky", "absent"):
                    raise ValueError("bad option") if way == "picky" else NotImplementedError
                return super().retrieve(query, user_id=user_id, limit=limit)
            """
        )
        said = cli("run", "--adapter", adapter, "--gate", "retrieval").stderr
        self.assertEqual(re.findall(r"retrieve by (\w+) never worked", said), ["absent", "picky"])

    def test_only_a_throwaway_store_is_reset(self):
        body = "disposable = False\ndef erase_all(self): raise ValueError('it was called')"
        with self.opened(body, allow_shared_store=True) as store:
            self.assertRaises(Unsupported, store.call, "erase_all")
        with self.opened(body, disposable=True) as store:
            self.assertRaisesRegex(Exception, "it was called", store.call, "erase_all")

    def test_a_store_that_cannot_erase_is_judged_on_the_rest(self):
        adapter = self.adapter("erase_scope = None\ndef erase_record(self, *, memory_id): raise NotImplementedError")
        doctor = cli("doctor", "--adapter", adapter)
        self.assertEqual(doctor.returncode, 0)
        self.assertRegex(doctor.stdout, r"no erase_scope\(\).*\n.*no erase_record\(\)")
        ran = cli("run", "--adapter", adapter, "--gate", "erasure", "--quick")
        self.assertEqual(ran.returncode, 4, ran.stdout)
        self.assertNotIn("not cleaned", ran.stdout.lower())
