"""The zep adapter, through both real SDKs, against a fake of the service."""

from api_tables import unnamed_calls
from hosted import contract
from hosted.fake_zep import FakeZep
from support import Case


class Sdk3(contract.Runs, Case):
    adapter, store, cases = "zep", "zep-3", "hosted.zep_cases"
    fake_class, variable = FakeZep, "ZEP_API_KEY"

    def test_the_page_names_every_call_on_a_users_graph(self):
        parts = {"graph": "Graph", "user": "User", "thread": "Thread"}
        parts.update({f"graph.{kind.lower()}": kind for kind in ("Episode", "Edge", "Node", "Observation")})
        classes = [f"zep_cloud.{module}.client:{kind}Client" for module, kind in parts.items()]
        self.assertEqual(unnamed_calls("zep", self.python, *classes), [])


class Sdk4(Sdk3):
    store = "zep-4"
