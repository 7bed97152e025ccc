"""The adapters that judge an agent as an application, against the real libraries."""

from frameworks import FrameworkCase
from support import full_runs, layers

TRIALS = "erasure:scope retrieval:strangers"
WAYS = "erasure:scope/way_n/turns"


class AgentCase(FrameworkCase):
    def assertForgets(self, report):
        for name in ("residual_recall", "prompt_resend", "bystanders"):
            layer = layers(report)[name]
            self.assertEqual(layer.get("paths", {"scope": layer["verdict"]})["scope"], "pass", name)


class OpenAIAgents(AgentCase):
    adapter = recipe = "openai-agents"

    def test_a_cleared_session_is_not_sent_but_stays_in_the_log(self):
        report = self.take(TRIALS)
        self.assertForgets(report)
        self.assertFinds(report, isolation="pass", storage_residue="flag")
        self.assertIn("sessions.db-wal", str(layers(report)["storage_residue"]["samples"]))

    def test_each_back_end_forgets(self):
        for backend in ("async-sqlite", "advanced", "encrypted", "sqlalchemy", "postgres", "redis", "mongo"):
            with self.subTest(backend):
                report = self.take(WAYS, "-o", f"backend={backend}", recipe="openai-agents-servers")
                self.assertFinds(report, residual_recall="pass")

    def test_the_users_own_agent_outlives_a_kill(self):
        self.assertFinds(self.take_as_the_page_shows("handoff:killed"), durability="pass")

    @full_runs
    def test_a_full_run(self):
        report = self.judge()
        self.assertForgets(report)
        self.assertFailsOnly(report)


class LangChain(AgentCase):
    adapter = recipe = "langchain"

    def test_a_deleted_thread_is_not_sent_even_once_it_was_summarised(self):
        report = self.take(f"{TRIALS} erasure:scope/long_ago")
        self.assertForgets(report)
        self.assertFinds(report, isolation="pass")

    def test_each_back_end_forgets(self):
        for backend in ("async-sqlite", "memory", "postgres", "async-postgres"):
            with self.subTest(backend):
                recipe = "langchain-postgres" if "postgres" in backend else "langchain"
                self.assertFinds(self.take(WAYS, "-o", f"backend={backend}", recipe=recipe), residual_recall="pass")

    def test_the_users_own_agent(self):
        self.assertFinds(self.take_as_the_page_shows("retrieval:strangers"), isolation="pass")

    @full_runs
    def test_a_full_run(self):
        """A thread that is deleted during a turn comes back."""
        self.assertFailsOnly(self.judge(), "residual_recall", "prompt_resend")


class LlamaIndex(AgentCase):
    adapter = recipe = "llamaindex"

    def test_a_fact_block_outlives_a_reset(self):
        self.assertFinds(self.take(TRIALS), residual_recall="fail", prompt_resend="fail", isolation="pass")

    def test_the_blocks_of_the_users_own_memory_are_filled_however_long_its_history(self):
        source = (
            "from llama_index.core.memory import FactExtractionMemoryBlock, Memory\n"
            "def open_memory(user_id, llm):\n"
            "    return Memory.from_defaults(session_id=user_id, memory_blocks=[FactExtractionMemoryBlock(llm=llm)])\n"
        )
        factory = f"factory={self.write('stores.py', source)}:open_memory"
        self.assertFinds(self.take("erasure:scope", "-o", factory, "--disposable"), residual_recall="fail")

    def test_a_memory_with_no_blocks_forgets(self):
        self.assertForgets(self.take_as_the_page_shows("erasure:scope"))

    @full_runs
    def test_a_full_run(self):
        self.assertFinds(self.judge(), residual_recall="fail", prompt_resend="fail", isolation="pass")
