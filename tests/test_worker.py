"""Where a Python adapter's calls run: one at a time, together, or in the background; and how its process ends."""

import os
import sys
from unittest import mock

from support import Case

from mgate.driver.faults import ProcessLost, Raised
from mgate.driver.launcher import Launcher
from mgate.driver.process import Process

# An add waits until an erase has come. Each method answers with what it saw happen.
ADAPTERS = """
import asyncio, functools, threading
from mgate.adapters import MemoryAdapter

class Blocking(MemoryAdapter):
    disposable = True
    def setup(self, *, reset=True):
        self.erased, self.seen = threading.Event(), []
    def add(self, messages, *, user_id):
        self.seen.append("add")
        self.erased.wait(20)
        return [*self.seen, 1 // len(messages)]
    def erase_scope(self, *, user_id):
        self.seen.append("erase")
        self.erased.set()
    def raw_rows(self):
        return self.seen

class Asynchronous(Blocking):
    async def setup(self, *, reset=True):
        self.erased, self.seen, self.loop = asyncio.Event(), [], asyncio.get_running_loop()
    async def add(self, messages, *, user_id):
        assert asyncio.get_running_loop() is self.loop
        self.seen.append("add")
        await self.erased.wait()
        await asyncio.sleep(0.02)
        return [*self.seen, 1 // len(messages)]
    async def erase_scope(self, *, user_id):
        self.seen.append("erase")
        self.erased.set()

class Decorated(Asynchronous):
    def add(self, messages, *, user_id):
        return super().add(messages, user_id=user_id)

class Replying(Asynchronous):
    async def model_reply(self, request, facts):
        return "reply"
"""
KINDS = ("Blocking", "Asynchronous", "Decorated", "Replying")


class Calls(Case):
    def opened(self, kind):
        launcher = Launcher(f"{self.write('adapters.py', ADAPTERS)}:{kind}", None, False)
        process = launcher.start()
        launcher.close()
        self.addCleanup(process.end)
        hello = {"adapter": launcher.target, "workdir": str(self.tmp), "watch_sockets": False}
        process.result(process.send("hello", hello), 60)
        process.result(process.send("setup", {"reset": True}), 60)
        return process

    def test_a_later_call_is_answered_while_one_in_the_background_waits(self):
        for kind in KINDS:
            with self.subTest(kind):
                process = self.opened(kind)
                held = process.send("add", {"messages": ["x"], "user_id": "a"}, background=True)
                self.assertTrue(any(process.result(process.send("raw_rows", {}), 30) for _ in range(5000)))
                self.assertIsNone(held.reply)
                if kind == "Replying":
                    asked = process.send("model_reply", {"request": {}, "facts": []})
                    self.assertEqual(process.result(asked, 30), "reply")
                process.result(process.send("erase_scope", {"user_id": "a"}), 30)
                self.assertEqual(process.result(held, 30), ["add", "erase", 1])
                self.assertEqual(process.result(process.send("raw_rows", {}), 30), ["add", "erase"])

    def test_calls_overlap_and_each_has_its_own_error(self):
        for kind in KINDS:
            with self.subTest(kind):
                process = self.opened(kind)
                good, bad = (process.send("add", {"messages": each, "user_id": "a"}, 3) for each in (["x"], []))
                process.send("erase_scope", {"user_id": "a"}, 3)
                self.assertIn("erase", process.result(good, 30))
                with self.assertRaisesRegex(Raised, "ZeroDivisionError"):
                    process.result(bad, 30)


class Ending(Case):
    def test_a_lost_process_is_signalled_once_since_its_number_may_be_reused(self):
        for code, timeout in (("pass", 30), ("import time; time.sleep(30)", 0.1)):
            with self.subTest(code), mock.patch("os.killpg", wraps=os.killpg) as killpg:
                process = Process([sys.executable, "-c", code], dict(os.environ), chatty=False, verbose=False)
                self.assertRaises(ProcessLost, process.result, process.send("hello", {}), timeout)
                process.end()
                self.assertEqual(killpg.call_count, 1)
