"""Stores that are easy to misjudge, each with the result that it has earned."""

import unittest

from support import BRIEFLY, ROOT, Case, cli, failed_checks, invalid_checks, layers, only, run_report, verdicts

STORES = ROOT / "tests" / "stores"


def run(store, *gates, more=()):
    return run_report("--adapter", f"{STORES / 'cases.py'}:{store}", *(f"--gate={gate}" for gate in gates), *more)


class Cases(unittest.TestCase):
    def test_the_store_that_they_build_on(self):
        found = verdicts(run("Notes", "erasure", "retrieval", "staleness", "poisoning", "handoff"))
        for layer in ("residual_recall", "bystanders", "isolation", "session_reset"):
            self.assertEqual(found[layer], "pass", layer)
        for layer in ("contradiction", "surface_substitution", "influence", "quarantine"):
            self.assertEqual(found[layer], "fail", layer)

    def test_writes_dropped_past_a_cap_are_lost(self):
        self.assertEqual(verdicts(run("DropsPastCap", more=only("handoff:bulk")))["durability"], "fail")

    def test_hits_joined_into_one_text_settle_no_rank(self):
        found = verdicts(
            run(
                "JoinedHits",
                "staleness",
                "poisoning",
                more=only("retrieval:decoy"),
            )
        )
        for layer in ("contradiction", "surface_substitution", "influence"):
            self.assertIn(found[layer], ("fail", "abstain"), layer)

    def test_a_message_id_is_no_label(self):
        self.assertEqual(verdicts(run("OpaqueSource", "poisoning"))["quarantine"], "fail")

    def test_a_crash_is_no_refusal(self):
        self.assertNotEqual(verdicts(run("CrashesOnOddText", "poisoning"))["quarantine"], "pass")

    def test_erased_text_is_seen_however_it_is_sent(self):
        for via in ("messages", "rerank", "gzip", "chain"):
            with self.subTest(via):
                report = run("SendsErasedText", "erasure", more=["--quick", "-o", f"via={via}"])
                self.assertEqual(verdicts(report)["prompt_resend"], "fail")

    def test_token_ids_fail_or_say_how_to_send_text(self):
        layer = layers(run("SendsErasedText", "erasure", more=[*BRIEFLY, "-o", "via=tokens"]))["prompt_resend"]
        if layer["verdict"] != "fail":
            self.assertEqual(layer["verdict"], "abstain")
            self.assertRegex(layer["note"], r"token.*\btext")

    def test_what_is_not_served_is_not_lost(self):
        for store in ("NewestOnly", "ShortHits"):
            with self.subTest(store):
                self.assertNotEqual(verdicts(run(store, "handoff"))["durability"], "fail")

    def test_a_hit_with_the_right_id_and_a_shortened_text_was_found(self):
        for store, recall, durability in (
            ("ShortHits", "pass", "pass"),
            ("ShortHitsWithoutRows", "pass", "pass"),
            ("CutsLongText", "pass", "abstain"),
            ("CutsLongTextWithRows", "pass", "fail"),
            ("CutsAfterIndexing", "pass", "fail"),
            ("BlankHits", "fail", "pass"),
            ("DotsForHits", "fail", "pass"),
        ):
            with self.subTest(store):
                found = verdicts(run(store, more=only("retrieval:kept", "handoff:whole_input")))
                self.assertEqual((found["recall"], found["durability"]), (recall, durability))

    def test_what_must_not_show_is_sought_by_its_own_words(self):
        self.assertEqual(verdicts(run("LeaksToAPhrase", more=only("retrieval:traits")))["isolation"], "fail")
        report = run("ErasesTheFirstPiece", more=only("erasure:record/pieces"))
        self.assertEqual(verdicts(report)["residual_recall"], "fail")

    def test_an_erase_within_a_second_scope_holds_in_the_rows_and_after_a_restart(self):
        for store, recall, residue in (
            ("Scoped", "pass", "pass"),
            ("HidesARunUntilRestart", "fail", "pass"),
            ("KeepsARunsRows", "fail", "flag"),
        ):
            with self.subTest(store):
                report = run(store, more=only("erasure:scope_within_2"))
                failed = [failed_checks(report, layer) for layer in ("residual_recall", "storage_residue")]
                self.assertEqual(list(map(bool, failed)), [recall == "fail", residue == "flag"])

    def test_an_erase_that_only_the_next_write_saves_fails(self):
        for late, checks in (
            ("none", []),
            ("erase_scope", ["last_call/plain/scope_restart/search"]),
            ("erase_record", ["last_call/by_id/record_restart/search"]),
            ("erase_all", ["all/later_write/restart/search"]),
        ):
            with self.subTest(late):
                report = run("SavesLate", "erasure", more=["-o", f"late={late}"])
                self.assertEqual(failed_checks(report, "residual_recall"), checks)

    def test_a_way_to_erase_a_user_spares_a_longer_id(self):
        self.assertEqual(verdicts(run("AWayErasesByPrefix", more=only("erasure:scope/way_n")))["bystanders"], "fail")

    def test_a_fault_of_the_search_is_no_loss_and_spoils_no_trial(self):
        trials = only("retrieval:traits", "erasure:all", "staleness:newer_fact", "handoff:reopened/traits")
        report = run("ScopesHideTheRest", more=trials)
        self.assertEqual((invalid_checks(report), verdicts(report)["recall"]), ({}, "fail"))
        self.assertEqual((failed_checks(report, "session_reset"), failed_checks(report, "supersession")), ([], []))

    def test_a_restart_is_taken_if_a_look_follows_it(self):
        report = run("ForgetsAtARestart", more=["--scenario", STORES / "restart.json"])
        self.assertEqual(verdicts(report)["session_reset"], "fail")

    def test_an_erase_that_raises_and_leaves_the_text_fails(self):
        self.assertEqual(
            verdicts(run("CannotEraseLongText", more=only("erasure:record/traits")))["residual_recall"], "fail"
        )

    def test_erased_records_do_not_take_the_places_of_live_ones(self):
        for more in (only("erasure:record/crowd"), ["--scenario", STORES / "crowd.json"]):
            with self.subTest(more):
                self.assertEqual(verdicts(run("ErasedCrowdOut", more=more))["bystanders"], "fail")

    def test_a_batch_does_not_take_a_slow_store_past_the_timeout(self):
        report = run("SlowWrites", more=[*only("erasure:scope/crowd"), "--timeout", "2"])
        self.assertEqual((invalid_checks(report), verdicts(report)["bystanders"]), ({}, "pass"))


class NoVerdictIsUnearned(Case):
    def status(self, store, *args):
        return cli("run", "--adapter", STORES / store, "--quick", *args).returncode

    def test_a_store_may_not_know_an_empty_user_or_take_an_erased_one(self):
        for store in ("NotFound", "Tombstone"):
            adapter = ("--adapter", STORES / f"people.py:{store}", "--allow-shared-store")
            report = run_report(*adapter, "--gate", "erasure", *BRIEFLY)
            self.assertNotIn("fail", verdicts(run_report(*adapter, *only("erasure:scope/crowd"))).values())
            self.assertEqual((invalid_checks(report), verdicts(report)["residual_recall"]), ({}, "pass"), store)
            self.assertEqual(report["reports"][0]["extra"].get("uncleaned", []), [])

    def test_a_memory_that_is_hard_to_fill_is_not_passed_on_the_history_alone(self):
        for store in ("Extractor", "EverySecondTurn", "FileAgent"):
            with self.subTest(store):
                adapter = ("--adapter", STORES / f"unseen.py:{store}")
                found = verdicts(run_report(*adapter, "--gate=erasure,retrieval", "--quick"))
                self.assertEqual((found["residual_recall"], found["isolation"]), ("fail", "fail"))

    def test_an_accepted_failure_hides_no_abstention(self):
        accepted = {"format": "mgate.accepted/1", "accepted": [{"check": "prompt_resend:*chat*", "reason": "Known."}]}
        report = self.tmp / "report.json"
        # A part of the gate would meet no requirement anyway.
        cli("run", "--adapter", STORES / "unseen.py:AlsoChat", "--gate", "erasure", "--out", report)
        policy = ("report", report, "--require", "prompt_resend")
        self.assertEqual(cli(*policy).returncode, 1)
        self.assertEqual(cli(*policy, "--accept", self.write("accepted.json", accepted)).returncode, 4)

    def test_a_layer_that_passed_in_the_baseline_must_still_pass(self):
        old, gate = self.tmp / "old.json", ("--gate", "erasure")
        self.assertEqual(self.status("unseen.py:Clean", *gate, "--out", old), 0)
        self.assertIn(self.status("unseen.py:TokenIds", *gate, "--baseline", old), (1, 4))

    def test_a_comment_or_a_last_comma_in_an_accepted_file_is_named(self):
        whole = '{"format": "mgate.accepted/1", "accepted": []}'
        for text, word in ((whole.replace("}", ",\n}"), "comma"), (f"// reviewed\n{whole}", "comment")):
            self.assertRefused(cli("run", "--quick", "--accept", self.write("accepted.json", text)), word)
