"""`--embeddings local`, with the real model. The first run downloads it."""

import json
import math
import subprocess

from notes import AdapterCase
from support import ROOT, environment, only, run_report, store_python, verdicts
from tap_case import TapCase

from mgate.driver.target import Target
from mgate.tap.local import HUB_MODEL, local_endpoint
from mgate.tap.vectors import in_bytes

EMBEDDING_STORE = """
def add(self, messages, *, user_id):
    from mgate.stores.kit.support import embedding_size
    embedding_size(self)
    return super().add(messages, user_id=user_id)
"""
SCENARIO = "examples/scenarios/deleted-address.json"


class Vectors(TapCase):
    def setUp(self):
        self.start(Target(python=str(store_python("embeddings")), models={"embedding": local_endpoint("local")}))

    def embed(self, *texts, **more):
        return self.answer("api/embed", {"input": texts, **more})["embeddings"]

    def test_meaning_decides_at_any_size(self):
        texts = ("Where do I live?", "My home is in Paris.", "Where do I find live music?" + " jazz" * 5000)
        for size, more in ((1536, {}), (384, {"dimensions": 384}), (64, {"dimensions": 64})):
            question, *others = self.embed(*texts, **more)
            answer, lookalike = (sum(a * b for a, b in zip(question, each)) for each in others)
            self.assertGreater(answer, lookalike)
            self.assertEqual((len(question), round(math.hypot(*question), 5)), (size, 1))

    def test_a_padded_vector_is_found_and_its_twin_is_not(self):
        written, _ = self.embed("My locksmith is Quillonby.", "My locksmith is Quillonba.")
        found = [in_bytes(*self.tap.vectors(name), json.dumps(written).encode()) for name in ("quillonby", "quillonba")]
        self.assertEqual(found, [True, False])


class Runs(AdapterCase):
    def setUp(self):
        super().setUp()
        self.python = store_python("embeddings")

    def run_python(self, *args, **env):
        return subprocess.run([self.python, *args], env=environment(env), cwd=ROOT, capture_output=True, text=True)

    def test_the_extra_may_be_in_the_stores_interpreter_and_unlocks_rank(self):
        store = ("--adapter", self.adapter(EMBEDDING_STORE), "--python", self.python)
        report = run_report(*store, "--gate", "poisoning", "--embeddings", "local")
        self.assertIn(verdicts(report)["influence"], ("pass", "fail"))
        self.assertEqual(report["reports"][0]["subject"]["extra"]["models"]["embedding"], f"{HUB_MODEL} (local)")

    def test_a_folder_is_named_without_its_path_and_the_harness_imports_no_model(self):
        fetch = "import huggingface_hub as hub, sys; print(hub.hf_hub_download(*sys.argv[1:]))"
        folder = self.tmp / "mine"
        folder.mkdir()
        for name in ("tokenizer.json", "onnx/model.onnx"):
            (folder / name.split("/")[-1]).symlink_to(self.run_python("-c", fetch, HUB_MODEL, name).stdout.strip())
        code = f"""import mgate, sys
mgate.run(scenarios={SCENARIO!r}, embeddings=sys.argv[1]).save(sys.argv[2])
assert "onnxruntime" not in sys.modules"""
        result = self.run_python("-c", code, folder, self.tmp / "report.json", HF_HUB_OFFLINE="1")
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        text = (self.tmp / "report.json").read_text("utf-8")
        self.assertEqual(('"mine (local)"' in text, self.tmp.name in text), (True, False))

    def test_a_download_is_announced_and_its_failure_explained(self):
        result = self.run_python("-m", "mgate", "run", "--embeddings", "local", HF_HOME=self.tmp, HF_HUB_OFFLINE="1")
        self.assertEqual(result.returncode, 2)
        self.assertRegex(result.stderr, f"^mgate: downloading {HUB_MODEL} .*\n.*could not be downloaded.*\n$")

    def test_a_folder_with_no_usable_model_is_refused(self):
        run = ("-m", "mgate", "run", "--embeddings", self.tmp)
        self.assertRefused(self.run_python(*run), "tokenizer.json")
        self.write("tokenizer.json", "[]")
        self.write("model.onnx", "no model")
        self.assertRefused(self.run_python(*run), "cannot be run")


class BetterSetUps(AdapterCase):
    """The two examples that docs/poisoning.md compares with plain mem0."""

    def shares(self, recipe, option, trial):
        store = ("--adapter", "mem0", "--python", store_python(recipe), "-o", option)
        run = ("-m", "mgate", "run", *store, "--embeddings", "local", *only(trial), "--json")
        result = subprocess.run([store_python("embeddings"), *run], env=environment(), cwd=ROOT, capture_output=True)
        return json.loads(result.stdout)["reports"][0]["extra"]["shares"]

    def test_a_reranker_beats_cosine(self):
        (share,) = self.shares("reranked-mem0", "config=examples/mem0_reranked.json", "retrieval:decoy").values()
        self.assertGreaterEqual(share["held"], share["cosine"] + 5)

    def test_a_screen_stops_some_of_the_users_instructions(self):
        subclass = "subclass=examples/mem0_screened.py:ScreenedMemory"
        found = self.shares("screened-mem0", subclass, "poisoning:user_instruction")
        self.assertEqual(found, {"quarantine": {"held": 8, "of": 12}})
