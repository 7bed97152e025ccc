"""The mem0-platform adapter, through the real SDK, against a fake of the service."""

from api_tables import unnamed_calls
from hosted import contract
from hosted.fake_mem0 import FakeMem0
from support import Case


class Mem0Platform(contract.Runs, Case):
    adapter, store, cases = "mem0-platform", "mem0-2.2.1", "hosted.mem0_cases"
    fake_class, variable = FakeMem0, "MEM0_API_KEY"

    def test_the_page_names_every_call(self):
        quiet = {"MEM0_TELEMETRY": "False", "MEM0_DIR": str(self.tmp)}
        classes = ("mem0:MemoryClient", "mem0:AsyncMemoryClient")
        self.assertEqual(unnamed_calls("mem0-platform", self.python, *classes, env=quiet), [])
