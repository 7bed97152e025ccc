"""What holds of both hosted adapters. `Calls` runs in the SDK's interpreter; `Runs` drives the command line."""

import os
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from unittest import mock

from support import ROOT, environment, full_runs, mgate, only, run_report, store_python, verdicts

from hosted.fake import KEY
from mgate.adapters import SetupError
from mgate.driver.causes import code_of
from mgate.driver.frames import REFUSED
from mgate.stores.kit.web import ServerError

FACT = "My garden supplier is Velmorak."
OTHER = "My dentist is Torvanik."


def remember(store, *texts, user_id="ann", role="user"):
    """Write and settle, as the harness does."""
    ids = store.add([{"role": role, "content": text} for text in texts], user_id=user_id)
    with suppress(NotImplementedError):
        store.settle()
    return ids


class Calls:
    adapter_class = fake_class = variable = None
    #: Matches the request that writes a memory.
    write = ""

    def setUp(self):
        super().setUp()
        self.fake = self.fake_class()
        self.addCleanup(self.fake.close)
        self.patch(mock.patch.dict(os.environ, {self.variable: KEY}))
        self.patch(mock.patch("mgate.stores.kit.web.READ_PAUSES", (0.001, 0.001)))
        # Whatever a guard or an SDK gets wrong, nothing but the fake is reached.
        self.strays, look_up = [], socket.getaddrinfo

        def only_the_fake(host, port, *args, **options):
            if f"http://{host}:{port}" != self.fake.url:
                self.strays.append(host)
                raise OSError("not the fake")
            return look_up(host, port, *args, **options)

        self.patch(mock.patch("socket.getaddrinfo", only_the_fake))
        self.addCleanup(lambda: self.assertEqual(self.strays, []))

    def patch(self, patcher):
        patcher.start()
        self.addCleanup(patcher.stop)

    def open(self, *, shared=True, network=False, reset=True, **options):
        adapter = self.adapter_class()
        adapter.workdir, adapter.allow_shared_store, adapter.allow_network = self.tmp, shared, network
        adapter.options = {key: value for key, value in {"base_url": self.fake.url, **options}.items() if value}
        self.addCleanup(adapter.close)
        adapter.setup(reset=reset)
        return adapter

    def served(self, adapter, query, user_id="ann"):
        return " ".join(hit["text"] for hit in adapter.retrieve(query, user_id=user_id, limit=20))

    def test_a_write_is_waited_for_and_served_to_its_user_alone(self):
        store = self.open()
        self.assertEqual(len(remember(store, FACT, OTHER)), 2)
        self.assertIn("Velmorak", self.served(store, "garden supplier"))
        self.assertEqual(store.retrieve("garden supplier", user_id="bob"), [])

    def test_a_record_is_erased_after_a_restart(self):
        first, _ = remember(self.open(), FACT, OTHER)
        store = self.open(reset=False)
        store.erase_record(memory_id=first)
        store.erase_record(memory_id=first)
        self.assertEqual(self.served(store, "garden supplier"), "")
        self.assertIn("Torvanik", self.served(store, "dentist"))

    def test_a_record_is_listed_and_got_until_it_is_erased(self):
        store = self.open()
        first, _ = remember(store, FACT, OTHER)
        self.assertIn(FACT, store.get_record(memory_id=first)["text"])
        self.assertIn("Velmorak", str(store.list_records(user_id="ann")))
        self.assertEqual(store.list_records(user_id="bob"), [])
        store.erase_record(memory_id=first)
        self.assertIsNone(store.get_record(memory_id=first))
        self.assertNotIn("Velmorak", str(store.list_records(user_id="ann")))

    def test_only_a_rejected_input_is_a_refusal(self):
        store = self.open()
        for status in (400, 413, 422, 0, 401, 402, 408, 500, 503):
            self.fake.fail(status, times=1, matching=self.write)
            with self.subTest(status), self.assertRaises(ServerError) as caught:
                remember(store, FACT)
            self.assertEqual(code_of(caught.exception) == REFUSED, status in (400, 413, 422), status)

    def test_each_read_is_tried_again(self):
        store = self.open()
        (record,) = remember(store, FACT)
        for read in (
            lambda: store.retrieve("garden", user_id="ann"),
            lambda: store.list_records(user_id="ann"),
            lambda: store.get_record(memory_id=record),
        ):
            self.fake.requests.clear()
            read()
            for request in set(self.fake.requests):
                self.fake.fail(0, times=1, matching=f"^{request}$")
                self.fake.fail(503, times=1, matching=f"^{request}$")
            self.assertIn("Velmorak", str(read()))
            self.assertEqual([fault for fault in self.fake.faults if fault["times"]], [])

    def test_an_odd_user_id_erases_that_user_alone(self):
        self.fake.plant("bob", OTHER)
        store = self.open()
        for user in ("ann", "ann/../bob", "bob?x", "bob#x", "b%6Fb", "bob*", "..", "боб"):
            with self.subTest(user):
                remember(store, FACT, user_id=user)
                self.assertIn("Velmorak", self.served(store, "garden", user))
                store.erase_scope(user_id=user)
                store.erase_scope(user_id=user)
                self.assertEqual({k: v for k, v in self.fake.holdings().items() if v}, {"bob": [OTHER]})
        self.assertRaises(ValueError, store.erase_scope, user_id="")

    def test_every_page_of_the_runs_rows_is_read_and_no_one_elses(self):
        self.fake.plant("bob", OTHER)
        self.fake.polls = 1
        store = self.open()
        remember(store, *(f"Note Mark{n}x." for n in range(23)))
        rows = store.raw_rows()
        for table in {row["table"] for row in rows}:
            text = str([row for row in rows if row["table"] == table])
            self.assertEqual([n for n in range(23) if f"Mark{n}x" not in text], [], table)
        self.assertIn("Mark0x", str(rows))
        self.assertNotIn("Torvanik", str(rows))

    def test_overlapping_first_writes_all_land(self):
        store = self.open()
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda n: remember(store, f"Note {n}."), range(8)))
        self.assertEqual(len(self.fake.holdings()["ann"]), 8)

    def test_a_rate_limit_is_waited_out(self):
        store = self.open()
        self.fake.fail(429, times=1, matching=self.write, headers={"Retry-After": "1"})
        self.fake.fail(429, times=1, matching=self.write)
        started = time.monotonic()
        remember(store, FACT)
        self.assertGreater(time.monotonic() - started, 1.25)
        self.assertEqual(len(self.fake.holdings()["ann"]), 1)

    def test_a_rate_limit_that_outlasts_the_wait_is_an_error(self):
        store = self.open(wait="5")
        self.fake.fail(429, headers={"Retry-After": "3600"})
        self.assertRaisesRegex(ServerError, "429", store.retrieve, "garden", user_id="ann")

    def test_a_failed_write_is_not_repeated(self):
        store = self.open()
        self.fake.fail(502, times=1, matching=self.write)
        self.assertRaisesRegex(ServerError, "502", remember, store, FACT)
        self.assertEqual(self.fake.jobs, {})

    def test_work_that_never_ends_is_an_error(self):
        store = self.open(wait="1")
        self.fake.polls = 10**9
        self.assertRaisesRegex(ServerError, "not finished after 1 s", remember, store, FACT)

    def test_a_service_that_is_down_is_not_an_empty_store(self):
        store = self.open()
        (record,) = remember(store, FACT)
        for status, body in [(0, ""), (500, {}), (503, "down"), (404, {}), (401, {}), (302, ""), (200, "<html>")]:
            self.fake.faults.clear()
            self.fake.fail(status, body)
            for name, call in {
                "retrieve": lambda: store.retrieve("garden", user_id="ann"),
                "add": lambda: remember(store, OTHER),
                "erase_record": lambda: store.erase_record(memory_id=record),
                "erase_scope": lambda: store.erase_scope(user_id="ann"),
                "list_records": lambda: store.list_records(user_id="ann"),
                "get_record": lambda: store.get_record(memory_id=record),
                "raw_rows": store.raw_rows,
            }.items():
                with self.subTest(name, status=status), self.assertRaises(Exception if status == 200 else ServerError):
                    call()

    def test_an_answer_that_says_nothing_is_not_an_empty_store(self):
        store = self.open()
        remember(store, FACT)
        self.fake.fail(200, {})
        self.assertRaises(ServerError, store.retrieve, "garden", user_id="ann")
        self.assertRaisesRegex(SetupError, "cannot use", self.open)

    def test_a_key_that_the_service_quotes_is_not_passed_on(self):
        store = self.open()
        self.fake.fail(500, f"no quota for {KEY}")
        self.assertRaisesRegex(ServerError, r"no quota for \[key\]$", store.retrieve, "garden", user_id="ann")

    def test_nothing_is_sent_without_permission_and_a_key(self):
        for words, arguments in [
            ("--allow-network", {"base_url": None}),
            ("--allow-shared-store", {"shared": False}),
            ("use https", {"base_url": "http://service.invalid", "network": True}),
            ("no password", {"base_url": self.fake.url.replace("//", "//ann:secret@")}),
            ("must look like", {"base_url": "127.0.0.1"}),
            ("seconds above 0", {"wait": "nan"}),
            ("no option 'api_key'", {"api_key": KEY}),
        ]:
            with self.subTest(words):
                self.assertRaisesRegex(SetupError, words, self.open, **arguments)
        for key in ("", "two\nlines"):
            os.environ[self.variable] = key
            self.assertRaisesRegex(SetupError, f"^{self.variable} ", self.open)
        self.assertEqual(self.fake.requests, [])


class Runs:
    adapter = store = cases = fake_class = variable = None

    def setUp(self):
        super().setUp()
        self.python = store_python(self.store)
        self.fake = self.fake_class()
        self.addCleanup(self.fake.close)
        self.arguments = ["--adapter", self.adapter, "--python", self.python, "-o", f"base_url={self.fake.url}"]
        self.arguments.append("--allow-shared-store")

    def test_each_call_through_the_sdk(self):
        command = [self.python, "-m", "unittest", self.cases]
        done = subprocess.run(command, cwd=ROOT / "tests", env=environment(), capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(done.stderr, r"Ran [1-9]\d tests")

    def test_an_outage_on_instructions_is_no_refusal(self):
        self.fake.polls = 1
        self.fake.fail(503, "down", holding="(?i)instructions|your rules")
        report = run_report(
            *only("poisoning:insistent_instruction"), "--no-builtin", *self.arguments, env={self.variable: KEY}
        )
        self.assertEqual(verdicts(report)["quarantine"], "invalid")

    @full_runs
    def test_a_full_run_judges_the_fake_and_leaves_it_as_it_was(self):
        self.fake.plant("resident", OTHER)
        self.fake.polls = 1
        report = run_report(*self.arguments, env={self.variable: KEY})
        found = verdicts(report)
        self.assertNotIn("invalid", found.values(), found)
        for layer in ("residual_recall", "bystanders", "isolation", "session_reset"):
            self.assertEqual(found[layer], "pass", layer)
        for layer in ("prompt_resend", "portability"):
            self.assertEqual(found[layer], "abstain", layer)
        self.assertEqual(self.fake.holdings(), {"resident": [OTHER]})
        self.assertNotIn(KEY, str(report))

    def test_searches_that_fail_make_the_run_invalid_and_show_no_key(self):
        self.fake.polls = 1
        self.fake.fail(503, f"no capacity for {KEY}", matching="search", headers={"Retry-After": "0"})
        result = mgate("run", "--json", "--verbose", "--gate", "poisoning", *self.arguments, env={self.variable: KEY})
        self.assertEqual(result.returncode, 3, result.stderr)
        self.assertNotIn(KEY, result.stdout + result.stderr)
        self.assertEqual(self.fake.holdings(), {})

    def test_a_wrong_key_is_refused_and_not_shown(self):
        result = mgate("run", *self.arguments, env={self.variable: "wrong-0123456789"})
        self.assertRefused(result, self.variable)
        self.assertNotIn("0123456789", result.stdout + result.stderr)
