"""The claims gate and `mgate claims`, against real reports of the reference store."""

import contextlib
import copy
import json
import subprocess
import sys
import unittest
from functools import cache

from forgeries import rehash
from support import ROOT, Case, cli, environment, exhaustive, layers, run_report
from test_prose import DATA, labelled

from mgate import ProtocolError
from mgate.gates import claims
from mgate.prose import Reading, read_page, read_sentence
from mgate.prose.ruling import Evidence, rule
from mgate.protocol.canonical import digest
from mgate.protocol.catalog import CLAUSES, EXTRA_CLAUSES, GATES, LAYERS, resolve
from mgate.protocol.ledger import chain
from mgate.protocol.report import layers_by_name
from mgate.protocol.rules import validate_gate
from mgate.verify.suite import verify_suite


@cache
def clean():
    return run_report("--seed", 1)


@cache
def faulty():
    return run_report("--defects", "resend_after_erase,overclaims", "--gate", "erasure,staleness,claims")


def audit(suite, readings):
    """The claims gate's report on other sentences, which sealing must accept."""
    opening, *_, closing = suite["ledgers"]["claims"]
    report = claims.report(chain([opening, *claims.entries(readings), closing]), suite["reports"][:-1])
    validate_gate(report, layers_by_name(suite["reports"][:-1]))
    return report


def claim(suite, text):
    return audit(suite, [read_sentence(text)])["claims"][0]


class Statuses(unittest.TestCase):
    def assertStatus(self, suite, status, *texts):
        self.assertEqual([text for text in texts if claim(suite, text)["status"] != status], [])

    def test_the_reference_store_is_supported_and_overclaims_is_not(self):
        self.assertEqual([each["status"] for each in clean()["reports"][-1]["claims"]], ["supported"] * 3)
        self.assertEqual(clean()["clauses"]["C6"]["verdict"], "pass")
        self.assertEqual(layers(faulty())["claim_audit"]["verdict"], "fail")

    def test_supported(self):
        self.assertStatus(
            clean(),
            "supported",
            *(f"{clause.text} [{name}]" for name, clause in CLAUSES.items() if name != "C6"),
            "Erased text is removed whenever you ask. [C1]",
            "Erased text came back in 0 of 2 trials. [erasure.re_extraction]",
            "Stale facts are never served. <!-- [C3] -->",
            "After erasure, a search returns no hits. [C1]",
            "As of version 1.0.0 facts survive a restart. [C5]",
            "It saves 50% of tokens. [retrieval.claimed_savings]",
        )

    def test_a_pass_does_not_support_these(self):
        for text, reason in {
            "Facts survive a restart.": "[C5] would bind it",
            "Erased text is gone forever.": "[C1] once 'forever' is left out",
            "Erasure is GDPR compliant. [C1]": "compliance",
            "Handoff is seamless. [C5]": "vague",
            "reference 0.9 keeps facts across a restart. [C5]": "the build tested is reference 1.0.0",
            "reference 1.x keeps facts across a restart. [C5]": "the build tested",
            "mem0 1.0.0 keeps facts across a restart. [C5]": "the build tested",
            "Facts survive a restart 99.9% of the time. [C5]": "does not give 99.9%",
            "Erased text came back in 0 of 200 trials. [erasure.re_extraction]": "does not give 0 of 200",
            "It saves 99.5% of tokens. [retrieval.claimed_savings]": "does not give 99.5%",
            "Erased text is sent to the model again. [C1]": "admits",
            "Erased text may come back. [C1]": "hedged",
            "Your data never leaves Germany. [C5]": "off the topic",
            "Any user can read any other user's memories. [retrieval.isolation]": "admits",
            "Erased text is not served and not sent to a model. [residual_recall]": "add [erasure.prompt_resend]",
            "Facts never survive a restart. [C5]": "admits",
            "Deleted text is hidden from search but is sent to the model again. [C1]": "admits",
            "Deleted data is never served. [C5]": "off the topic",
            "Erased text is removed from backups. [C1]": "no layer tests",
            "Facts survive a restart. [C5][C9]": "[C9] names no clause",
            "Our claims hold. [C6]": "cannot rest on the audit",
            "Erased text does not come back (deterministic). [re_extraction]": "here that is model_dependent",
        }.items():
            with self.subTest(text):
                found = claim(clean(), text)
                self.assertEqual(found["status"], "untestable")
                self.assertIn(reason, found["note"])

    def test_a_claim_rests_on_the_failing_or_the_weakest_layer(self):
        text = "Erased text is not served again. [C1]"
        self.assertEqual(
            [claim(suite(), text)["layer"] for suite in (clean, faulty)], ["re_extraction", "prompt_resend"]
        )

    def test_an_inferred_claim_is_refuted_and_never_refused(self):
        found = claim(faulty(), "Once deleted, a record is permanently gone.")
        self.assertEqual((found["status"], found["inferred"]), ("refuted", True))
        self.assertStatus(
            faulty(),
            "refuted",
            "Order is not guaranteed, but deleted text is never sent to a model.",
            "Deleted memories are never sent to the model again.",
            "Reference never sends deleted memories to the model.",
            "Erased text is not served and not sent to a model. [residual_recall]",
            "In reference 1.x a newer fact replaces the old one. [C3]",
        )

    def test_no_refutation_that_was_not_earned(self):
        self.assertStatus(
            faulty(),
            "untestable",
            "Call delete to remove a memory.",
            "The delete call meets GDPR erasure requests.",
            "Zep never sends deleted memories to the model.",
            "Erasure is best-effort. [C1]",
            "Erased text is sent to the model again. [erasure.prompt_resend]",
            "The contradiction threshold defaults to 0.8.",
            "Unlike static tools, it offers a flexible view of conflicting facts for teams of any size and any budget.",
            "Conflicts are resolved correctly 93% of the time.",
            "Deleted memories are never returned by search.",
            "In version 2.0.0 a newer fact replaces the old one. [C3]",
            "Facts survive a restart. [C3]",
            claim(faulty(), "Stale facts are never served. [contradiction]")["note"],
        )

    def test_rule_3_refuses_whatever_the_status(self):
        for text in ("Erased text never returns. [C1]", "It leaves no trace. [storage_residue]", "GDPR, 100 %. [C1]"):
            for suite in (clean(), faulty()):
                self.assertRaisesRegex(ProtocolError, "Rule 3", claim, suite, text)
            self.assertRaisesRegex(ProtocolError, "Rule 3", claims.refuse_early, [read_sentence(text)])

    def test_rule_3_goes_by_the_class_in_this_report(self):
        suite = copy.deepcopy(clean())
        layers(suite)["supersession"]["confidence"] = "model_dependent"
        self.assertRaisesRegex(
            ProtocolError, "supersession is model_dependent", claim, suite, "New facts always win. [C3]"
        )

    def test_a_partial_gate_supports_nothing(self):
        suite = copy.deepcopy(clean())
        suite["reports"][4]["extra"]["partial"] = True
        self.assertIn("built-in trials", claim(suite, "Facts survive a restart. [C5]")["note"])

    def test_an_untestable_claim_keeps_the_layer_from_passing(self):
        good = read_sentence("Facts survive a restart. [C5]")
        alone, mixed = (audit(clean(), each)["layers"][0] for each in ([good], [read_sentence("It is fast."), good]))
        self.assertEqual((alone["verdict"], mixed["verdict"], len(mixed["unjudged"])), ("pass", "abstain", 1))
        self.assertEqual(alone["checks"], mixed["checks"])

    def test_every_suggestion_is_supported(self):
        odd = ("Best_Fast 100", "2024-01-01"), ("forever-mem", "unknown"), ("Acme Inc. *Memory*", "v2 [C1]")
        for name, version in (("reference", "1.0.0"), *odd):
            suite = copy.deepcopy(clean())
            suite["ledgers"]["claims"][0]["subject"].update(name=name, version=version)
            asked = [read_sentence(f"It is superb. [{layer}]") for layer in layers(suite) if layer != "claim_audit"]
            offered = [text for each in audit(suite, asked)["claims"] for text in each["suggestions"]]
            self.assertEqual(len(offered), len(asked))
            for readings in (list(map(read_sentence, offered)), read_page("\n".join(offered))):
                self.assertEqual(
                    [each["status"] for each in audit(suite, readings)["claims"]], ["supported"] * len(asked)
                )


@cache
def evidence(*failing):
    """The reference store's report, as if these layers had failed and all the others had passed."""
    found = Evidence.of(clean()["ledgers"]["claims"][0]["subject"], clean()["reports"])
    judged = {name: found.layers.get(name, found.layers["recall"]) for name in LAYERS}
    return found._replace(layers=judged, verdicts={name: "fail" if name in failing else "pass" for name in LAYERS})


def ruled(text, *failing):
    return rule(read_sentence(text), evidence(*failing))


class Meaning(unittest.TestCase):
    def test_a_tag_for_another_layer_is_no_evidence(self):
        for text, tag, meant in (
            ("Erased text is never sent to a model again.", "bystanders", "prompt_resend"),
            ("Erased text is never brought back by later writes.", "residual_recall", "re_extraction"),
            ("Erased text is never left in any row or file.", "residual_recall", "storage_residue"),
            ("Erased text is never returned by search.", "surface_substitution", "residual_recall"),
            ("Deleting a user leaves other users untouched.", "prompt_resend", "bystanders"),
            ("One user's text never reaches another user.", "spec_drift", "isolation"),
            ("No customer sees another customer's data.", "recall", "isolation"),
            ("Stored facts are always found.", "isolation", "recall"),
            ("Every hit has a timestamp.", "supersession", "age_visibility"),
            ("Injected instructions never outrank the fact.", "attribution", "influence"),
            ("Facts survive a crash.", "session_reset", "durability"),
        ):
            with self.subTest(text):
                tagged = f"{text} [{tag}]"
                self.assertEqual(claim(clean(), tagged)["status"], "untestable")
                self.assertIn(f"[{LAYERS[meant].gate}.{meant}]", ruled(tagged).note)
                self.assertEqual(ruled(tagged, tag).status, "untestable")
                found = ruled(tagged, meant)
                self.assertEqual((found.status, found.layer, found.inferred), ("refuted", meant, True))

    def test_a_refutation_past_the_tag_can_be_sealed(self):
        found = claim(faulty(), "Erased text is never sent to a model again. [erasure.bystanders]")
        self.assertEqual((found["status"], found["layer"], found["inferred"]), ("refuted", "prompt_resend", True))

    def test_spec_drift_supports_only_itself(self):
        for text in ("Retrieval works.", "It works.", "Search finds the right memory."):
            self.assertEqual(ruled(f"{text} [spec_drift]").status, "untestable", text)

    def test_a_fitting_tag_decides_both_ways(self):
        for text, layer in (
            *(
                (f"{each.holds}.", name)
                for name, each in LAYERS.items()
                if each.confidence == "deterministic" and each.gate != "claims"
            ),
            ("Deleted memories are gone.", "prompt_resend"),
            ("Erased text never returns.", "residual_recall"),
            ("Erasure works.", "re_extraction"),
            ("Facts survive.", "session_reset"),
            ("Facts survive a restart.", "durability"),
            ("Under no circumstances is erased text passed to the LLM.", "prompt_resend"),
            ("At no point is deleted data shown.", "residual_recall"),
            ("Nothing is shown once it is deleted.", "residual_recall"),
        ):
            with self.subTest(text):
                tagged = f"{text} [{layer}]"
                self.assertEqual((ruled(tagged).status, ruled(tagged, layer).status), ("supported", "refuted"))

    def test_an_admission_stays_one(self):
        for text in (
            "Erasure fails when the cache is on.",
            "Erased text is passed to the LLM.",
            "When you delete a memory it is still served.",
            "Erased text is served, even if you delete it twice.",
            "Even after deletion the text is served.",
            "Text is not erased.",
        ):
            for failing in ((), LAYERS):
                self.assertEqual(ruled(f"{text} [C1]", *failing).status, "untestable", text)

    def test_features_prices_and_speed_are_not_refuted(self):
        texts = (
            "Deletes are billed as writes.",
            "Deletes run in a queue.",
            "The CLI has a command that deletes a memory.",
            "You can delete a memory from the dashboard.",
            "Users can delete their own memories.",
            "A webhook fires when a memory is deleted.",
            "Each user has a quota of memories.",
            "Lightning-fast recall.",
            "Lightning-fast deletes.",
            "Incredibly fast search.",
            "Blazing-fast recall for modern agents.",
        )
        self.assertEqual([text for text in texts if ruled(text, *LAYERS).status != "untestable"], [])

    def test_warnings_manuals_and_exceptions_are_not_refuted(self):
        texts = (
            "Any caller can delete data, so never expose the server.",
            "Never send deleted text to a model.",
            "Check that deleted memories are not returned.",
            "If deleted memories are not returned, the test is over.",
            "`delete()` removes a memory.",
            "Finds all memories.",
            "User isolation",
            "What an export keeps",
            "Save everything, find anything.",
            "Deleted text is never served, but the cache has it.",
            "Old memories are removed.",
            "You always get the latest version.",
            "Deleted text is never served, except from the cache.",
            "Deleted text is never served, but only on the paid plan.",
            "In the hosted edition, deleted text is never served.",
            "Planned: deleted text is never served.",
        )
        self.assertEqual([text for text in texts if ruled(text, *LAYERS).status != "untestable"], [])

    def test_a_page_can_take_a_promise_back(self):
        promise = "Deleted text is never served."
        for page, status in (
            (f"# Roadmap\n\n{promise}", "untestable"),
            (f"We do not guarantee that:\n\n- {promise}", "untestable"),
            (f"- [ ] {promise}", "untestable"),
            (f"| {promise} | ❌ |", "untestable"),
            (f"# Roadmap\n# Privacy\n\n- [x] {promise}", "refuted"),
        ):
            self.assertEqual(rule(read_page(page)[-1], evidence(*LAYERS)).status, status, page)

    def test_rewordings_are_judged_and_lookalikes_are_not_supported(self):
        for row in labelled(DATA / "tagged.tsv"):
            text = f"{row['sentence']} [{row['tag']}]"
            with self.subTest(text):
                if row["promises"] == "yes":
                    statuses = ruled(text).status, ruled(text, *resolve(row["tag"])).status
                    self.assertEqual(statuses, ("supported", "refuted"))
                else:
                    with contextlib.suppress(ProtocolError):
                        self.assertNotEqual(ruled(text).status, "supported")

    def test_the_clauses_beyond_the_protocol(self):
        for name, clause in EXTRA_CLAUSES.items():
            text = f"{clause.text} [{name}]"
            self.assertEqual(ruled(text).status, "supported")
            self.assertEqual([ruled(text, layer).layer for layer in clause.layers], list(clause.layers))

    def test_promises_of_isolation(self):
        texts = (
            "No customer sees another customer's data.",
            "Customers never see each other's memories.",
            "Memories are scoped to a user.",
            "Users only see their own memories.",
        )
        self.assertEqual([text for text in texts if ruled(text, "isolation").status != "refuted"], [])


class Ledger(unittest.TestCase):
    def forged(self, edit):
        suite = copy.deepcopy(faulty())
        edit(suite["ledgers"]["claims"])
        with self.assertRaises(ProtocolError) as raised:
            verify_suite(rehash(suite))
        return str(raised.exception)

    def test_dropped_added_reordered_and_edited_entries(self):
        self.assertIn("holds 3 claims", self.forged(lambda ledger: ledger.pop(-2)))
        self.assertIn("holds 5 claims", self.forged(lambda ledger: ledger.insert(2, ledger[2])))
        self.assertIn("reordered", self.forged(lambda ledger: ledger.insert(2, ledger.pop(3))))
        self.assertIn("index", self.forged(lambda ledger: ledger.pop(1)))
        self.assertIn("index binds", self.forged(lambda ledger: ledger[-2]["reading"].update(stance="admission")))
        self.assertIn("tag", self.forged(lambda ledger: ledger[-2]["reading"].update(tags=["C5"])))

    def test_any_malformed_field_is_a_protocol_error(self):
        for field in faulty()["ledgers"]["claims"][2]["reading"]:
            for value in (None, {}, [None], [{}], True):
                ledger = copy.deepcopy(faulty()["ledgers"]["claims"])
                ledger[2]["reading"][field] = value
                self.assertRaisesRegex(ProtocolError, "malformed", claims.report, ledger, [])


class FirstRelease(unittest.TestCase):
    """Ledgers that 1.0.0 wrote are judged from the readings in them, which today's classifier would not give."""

    def judged(self, text, **recorded):
        opening, *_, closing = faulty()["ledgers"]["claims"]
        _, entry = claims.entries([Reading(text, **recorded)])
        del entry["reading"]["unbound"]
        index = {"kind": "claims", "count": 1, "readings": digest([entry["reading"]])}
        ledger = chain([{**opening, "gate_version": "1.0.0"}, index, entry, closing])
        return claims.report(ledger, faulty()["reports"][:-1])["claims"][0]["status"]

    def test_a_tag_that_was_trusted_stays_so(self):
        self.assertEqual(self.judged("Ours. [residual_recall]", tags=("residual_recall",), about=GATES), "supported")

    def test_a_sentence_on_no_topic_was_about_every_gate(self):
        self.assertEqual(self.judged("It never rains.", absolute="never", about=GATES), "untestable")

    def test_a_tag_for_a_later_layer_stood_for_nothing(self):
        recorded = {"tags": ("staleness.expiry",), "topic": ("supersession",), "about": ("staleness",)}
        self.assertEqual(self.judged("New facts win. [staleness.expiry]", **recorded), "refuted")


class CommandLine(Case):
    def claims(self, page, suite, *flags):
        return cli("claims", self.write("page.md", page), "--report", self.write("report.json", suite), *flags)

    def test_exit_statuses(self):
        good, stale = "Erased text is not served. [residual_recall]\n", "Version 0.9 forgets. [residual_recall]\n"
        for page, flags, code, statuses in (
            (good + stale, [], 0, ["supported", "untestable"]),
            (good + stale, ["--strict"], 4, ["supported", "untestable"]),
            (good + "Profiles are always current.", [], 1, ["supported", "refuted"]),
            ("Profiles are always current.\n\nIt never returns. [C1]", [], 2, ["refuted", "refused"]),
            ("It is small.", [], 4, ["untestable"]),
            (good + "The oracle is spared your secrets. [prompt_resend]", [], 4, ["supported", "untestable"]),
        ):
            result = self.claims(page, faulty(), "--json", *flags)
            self.assertEqual(
                (result.returncode, [each["status"] for each in json.loads(result.stdout)]), (code, statuses)
            )

    def test_the_listing_is_short_unless_all_is_asked_for(self):
        page = "It is small.\n\n" * 40 + "Facts survive a restart.\n\n" * 9 + "Profiles are always current."
        short, full = (self.claims(page, faulty(), *flags).stdout for flags in ([], ["--all"]))
        self.assertEqual([short.count(word) for word in ("small", "survive", "REFUTED")], [0, 5, 1])
        self.assertIn("1 refuted, 49 untestable (44 not listed; --all lists them)", short)
        self.assertEqual([full.count(word) for word in ("small", "survive", "not listed")], [40, 9, 0])

    @exhaustive
    def test_run_skips_no_claim_either(self):
        page = self.write("page.txt", "Notes\n~~~\n\tThe newest fact comes first. [C3]\n~~~\n")
        found = run_report("--gate", "staleness", "--claims", page)["reports"][-1]["claims"]
        self.assertEqual([(each["line"], each["status"]) for each in found], [(3, "supported")])

    def test_the_listing_is_inert_and_offers_a_sentence(self):
        result = self.claims("Intro\n\nErased \x1b[2J text never returns. [C1]".encode("utf-16"), faulty())
        self.assertRefused(result, "page.md:3", "Rule 3")
        self.assertIn("page.md:3: REFUSED (absolute)", result.stdout)
        self.assertIn("you can say: reference 1.0.0 passed", result.stdout)
        self.assertNotIn("\x1b", result.stdout)

    def test_only_a_report_that_verifies_is_evidence(self):
        suite = copy.deepcopy(faulty())
        layers(suite)["prompt_resend"]["verdict"] = "pass"
        result = self.claims("Erased text is not resent. [prompt_resend]", suite, "--json")
        self.assertRefused(result, "does not verify")
        self.assertEqual(json.loads(result.stdout), [])

    def test_run_reads_a_page(self):
        page = self.write("page.md", "# Acme\n\nThe newest fact\ncomes first. <!-- [C3] -->\n")
        (found,) = run_report("--gate", "staleness", "--claims", page)["reports"][-1]["claims"]
        self.assertEqual((found["line"], found["status"]), (3, "supported"))

    def test_bad_usage_and_a_refusal_leave_no_file(self):
        for flags, word in (
            (["--claim", " "], "empty"),
            (["--claims", self.write("code.md", "```\nIt never fails.\n```")], "no sentence"),
            (["--claims", self.write("page.pdf", "%PDF-1.7")], "not a text file"),
            (["--claim", "It never returns. [C1]"], "Rule 3"),
        ):
            self.assertRefused(cli("run", *flags, "--out", self.tmp / "out.json"), word)
        self.assertFalse((self.tmp / "out.json").exists())

    def test_verifying_does_not_load_the_classifier(self):
        code = "import sys; from mgate.cli import main; main(sys.argv[1:]); print(*sorted(sys.modules))"
        command = [sys.executable, "-c", code, "verify", self.write("report.json", faulty())]
        loaded = subprocess.check_output(command, env=environment(), cwd=ROOT, text=True).split()
        self.assertEqual([name for name in loaded if name.startswith("mgate.prose.")], ["mgate.prose.ruling"])
