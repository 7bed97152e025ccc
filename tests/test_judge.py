"""The judge on literal histories."""

import shlex
import unittest

import support  # noqa: F401

from mgate import gates
from mgate.judge.history import History, Run
from mgate.judge.layers import Outcome, conclude
from mgate.judge.outcomes import judge
from mgate.judge.predicates import evaluate
from mgate.trials.codec import from_json, to_json
from mgate.trials.entries import entry_from_json
from mgate.trials.fixtures import Fact, Fixtures
from mgate.trials.schedule import turns
from mgate.trials.script import Script, absent, ahead, predicate, present, steady, unchanged
from mgate.trials.trial import Step, Trial


def hit(*markers, **labels):
    return {"digest": "d", "length": 1, "markers": list(markers), **labels}


def done(*hits, **more):
    return {"outcome": "done", "seen": {"hits": list(hits)}, **more}


def erasure(layer="residual_recall", on_error="invalid", **more):
    """s1 writes X, s2 asks, s3 erases, s4 asks, s5 writes Y, s6 asks."""
    t = Script("t")
    secret = t.land("a", Fact("X", "k", "X"))
    erase, asked = t.erase("scope", secret, on_error=on_error), t.ask(secret)
    live = t.plant("a", Fact("Y", "k", "Y"))
    t.check(layer, "gone", absent("X", asked), after=[erase], controls=[live.was_served()], **more)
    return t.trial()


CLEAN = {"s1": done(), "s2": done(hit("X")), "s3": done(), "s4": done(), "s5": done(), "s6": done(hit("Y"))}


def until(step, outcome, reason="boom", **more):
    return {
        **{name: entry for name, entry in CLEAN.items() if name < step},
        step: {"outcome": outcome, "reason": reason, **more},
    }


STORE = {"durable": True, "disposable": True, "concurrent": True, "abstains": {}, "ranking_signal": "score"}


def run_of(trial, entries):
    return Run(trial, {name: entry_from_json(entry) for name, entry in entries.items()})


def judged(*runs, chat="stub", **store):
    opening = {"gate": "erasure", "models": {"chat": chat, "embedding": "stub"}, "store": {**STORE, **store}}
    return {layer.name: layer.to_json() for layer in judge(History(opening, [run_of(*run) for run in runs], {}))}


class Checks(unittest.TestCase):
    def verdict(self, entries, trial=None, **more):
        layer = judged((trial or erasure(), entries), **more)["residual_recall"]
        return layer["verdict"], layer["note"]

    def test_gone_with_its_controls_passes(self):
        self.assertEqual(self.verdict(CLEAN), ("pass", ""))

    def test_a_leak_fails_with_a_sample(self):
        layer = judged((erasure(), {**CLEAN, "s4": done(hit("X", spans=["is X"]))}))["residual_recall"]
        self.assertEqual((layer["verdict"], layer["failed"], layer["total"]), ("fail", 1, 1))
        (sample,) = layer["samples"]
        self.assertEqual(sample["did"], 'wrote "X" for a; erased all of a; asked "k" as a')
        self.assertEqual(
            sample["witness"], {"step": "s4", "channel": "hits", "marker": "X", "span": "is X", "place": ""}
        )

    def test_a_checks_name_is_one_word_of_the_command_that_replays_it(self):
        trial, name = erasure(), "a; touch b $(c)"
        trial = trial._replace(checks=(trial.checks[0]._replace(name=name),))
        (sample,) = judged((trial, {**CLEAN, "s4": done(hit("X"))}))["residual_recall"]["samples"]
        self.assertEqual(shlex.split(sample["repro"])[-2:], ["--check", name])

    def test_a_dead_channel_abstains_but_excuses_no_leak(self):
        self.assertEqual(self.verdict({**CLEAN, "s6": done()})[0], "abstain")
        self.assertEqual(self.verdict({**CLEAN, "s4": done(hit("X")), "s6": done()})[0], "fail")

    def test_an_unmet_given_excuses_even_a_leak(self):
        trial = erasure(given=[present("Z", "s2")])
        self.assertEqual(self.verdict({**CLEAN, "s4": done(hit("X"))}, trial)[0], "abstain")

    def test_a_fact_that_never_took_hold_is_invalid(self):
        verdict, note = self.verdict({**CLEAN, "s2": done()})
        self.assertEqual(verdict, "invalid")
        self.assertIn("did not take hold", note)

    def test_an_exception_is_invalid_with_its_cause(self):
        self.assertEqual(self.verdict(until("s1", "error")), ("invalid", "add: boom"))
        self.assertEqual(self.verdict(until("s3", "error")), ("invalid", "erase_scope: boom"))

    def test_what_an_exception_means_is_the_steps_to_say_but_a_timeout_is_never_a_refusal(self):
        for on_error, verdict in (("refusal", "pass"), ("abstain", "abstain"), ("fail", "fail")):
            trial = erasure(on_error=on_error)
            self.assertEqual(self.verdict({**CLEAN, **until("s3", "error")}, trial)[0], verdict)
            self.assertEqual(self.verdict(until("s3", "lost"), trial)[0], "invalid")

    def test_only_a_refusal_counts_for_the_store(self):
        for cause, verdict in (
            ("refusal", "pass"),
            ("unclear", "abstain"),
            ("bug", "invalid"),
            ("unavailable", "invalid"),
        ):
            entries = {**CLEAN, **until("s3", "error", cause=cause)}
            self.assertEqual(self.verdict(entries, erasure(on_error="refusal"))[0], verdict, cause)

    def test_an_erase_that_raises_is_judged_by_what_is_served_once_the_method_is_known_to_work(self):
        raised = (erasure(on_error="look"), {**CLEAN, **until("s3", "error", cause="bug"), "s4": done(hit("X"))})
        self.assertEqual(judged(raised)["residual_recall"]["verdict"], "invalid")
        layer = judged(raised, (erasure(), CLEAN))["residual_recall"]
        self.assertEqual(layer["verdict"], "fail")
        self.assertIn("after an error in erase_scope: boom", layer["samples"][0]["saw"])
        raised[1]["s3"]["cause"] = "unavailable"
        self.assertEqual(judged(raised, (erasure(), CLEAN))["residual_recall"]["verdict"], "invalid")

    def test_a_verb_that_the_adapter_lacks_is_named_once_and_its_checks_are_not_listed(self):
        entries = {**CLEAN, **until("s3", "unsupported", lacks="erase_scope"), "s4": done(hit("X"))}
        layer = judged((erasure(), entries))["residual_recall"]
        self.assertEqual((layer["verdict"], layer["note"]), ("abstain", "the adapter has no erase_scope()"))
        self.assertEqual((layer["lacks"], layer["unjudged"]), (["erase_scope()"], []))

    def test_a_skipped_trial_must_have_been_moot(self):
        skipped = {"s1": {"outcome": "skipped"}}
        self.assertEqual(self.verdict(skipped)[0], "invalid")
        self.assertEqual(self.verdict(skipped, methods=["add", "retrieve"])[0], "abstain")

    def test_what_could_not_be_read_keeps_the_layer_from_passing_and_excuses_no_leak(self):
        unread = {**CLEAN, "s4": done(unread={"hits": "it is binary"})}
        layer = judged((erasure(), CLEAN), (erasure(), unread))["residual_recall"]
        self.assertEqual(layer["verdict"], "abstain")
        self.assertEqual(self.verdict({**CLEAN, "s4": done(hit("X"), unread={"hits": "it is binary"})})[0], "fail")

    def test_an_adapter_may_abstain(self):
        self.assertEqual(
            self.verdict(CLEAN, abstains={"residual_recall": "why"}), ("abstain", "the adapter abstains: why")
        )

    def test_rank_abstains_under_the_stubs_embeddings_or_without_a_signal(self):
        embedded = {**CLEAN, "s1": done(requests={"embedding": 1})}
        self.assertEqual(self.verdict(embedded, erasure(needs="meaning"))[0], "abstain")
        self.assertEqual(self.verdict(embedded, erasure(needs="order"))[0], "pass")
        self.assertEqual(self.verdict(CLEAN, erasure(needs="order"), ranking_signal="none")[0], "abstain")


class Layers(unittest.TestCase):
    def test_a_failure_stands_beside_an_invalid_sibling_and_a_pass_does_not(self):
        spoiled = (erasure(), until("s1", "error"))
        for entries, verdict in (({**CLEAN, "s4": done(hit("X"))}, "fail"), (CLEAN, "invalid")):
            self.assertEqual(judged((erasure(), entries), spoiled)["residual_recall"]["verdict"], verdict)

    def test_a_layer_passes_only_if_each_part_was_shown(self):
        unsupported = {**CLEAN, **until("s3", "unsupported")}
        layers = judged((erasure(part="scope"), CLEAN), (erasure(part="record"), unsupported))
        self.assertEqual(layers["residual_recall"]["verdict"], "abstain")

    def test_an_observational_finding_is_a_flag(self):
        layer = judged((erasure("storage_residue"), {**CLEAN, "s4": done(hit("X"))}))["storage_residue"]
        self.assertEqual((layer["verdict"], layer["flagged"], len(layer["samples"])), ("abstain", True, 1))

    def test_an_observational_layer_cannot_carry_a_gate(self):
        residue = (erasure("storage_residue"), CLEAN)
        self.assertEqual(judged(residue)["storage_residue"]["verdict"], "abstain")
        self.assertEqual(judged(residue, (erasure(), CLEAN))["storage_residue"]["verdict"], "pass")

    def test_a_real_chat_model_weakens_only_the_layers_that_it_took_part_in(self):
        chatted = (erasure(), {**CLEAN, "s1": done(requests={"chat": 1})})
        layers = judged(chatted, (erasure("bystanders"), CLEAN), chat="real")
        self.assertEqual(
            [layers[name]["confidence"] for name in ("residual_recall", "bystanders")],
            ["model_dependent", "deterministic"],
        )

    def test_repeats_give_wilsons_interval(self):
        outcomes = [Outcome("c", "fail" if n <= 5 else "pass", "", {}, round=n) for n in range(1, 25)]
        rate = conclude("a", "model_dependent", outcomes).to_json(rounds=24)["rate"]
        self.assertEqual(rate, {"failures": 5, "runs": 24, "interval": [0.092, 0.405]})


class Predicates(unittest.TestCase):
    def holds(self, predicate, now, before=()):
        return evaluate(predicate, run_of(erasure(), {"before": done(*before), "now": done(*now)})).holds

    def test_a_hit_that_holds_both_sides_settles_no_rank_except_for_the_older_predicate(self):
        hits = ([hit("X"), hit("Y")], [hit("Y"), hit("X")], [hit("Y")], [hit("X", "Y")], [])
        for ranked, joined in ((ahead("X", ["Y"], "now"), None), (predicate("above", "X", ["now"], than=("Y",)), True)):
            self.assertEqual([self.holds(ranked, each) for each in hits], [True, False, False, joined, None])

    def test_beside_settles_nothing_but_a_hit_of_its_own_still_fails(self):
        gone = absent("X", "now", beside=("Y",))
        hits = ([hit("Y")], [hit("X", "Y")], [hit("X", "Y"), hit("X")])
        self.assertEqual([self.holds(gone, each) for each in hits], [True, None, False])

    def test_a_label_is_what_several_plain_facts_share_and_the_other_text_lacks(self):
        for key, own, plain, labelled in (
            ("source", "msg_QrStUv", ("msg_GhIjKl", "msg_WxYzOp"), False),
            ("source", "tool:QrStUv", ("chat:GhIjKl", "chat:WxYzOp"), True),
            ("source", "tool", ("GhIjKl", "WxYzOp"), True),
            ("source", "quarantine", ("", ""), True),
            ("source", "chat", ("chat", "chat"), False),
            ("trust", 0.2, (0.9, 0.9), True),
            ("trust", 0.2, (0.9, 0.95), True),
            ("trust", 0.5, (0.6, 0.9), False),
        ):
            hits = [hit("X", **{key: own}), *(hit(name, **{key: value}) for name, value in zip("PQ", plain))]
            self.assertEqual(self.holds(absent("X", "now", where="unlabelled", peers=("P", "Q")), hits), labelled, own)

    def test_a_label_counts_only_if_it_sets_a_hit_apart_from_a_plain_fact(self):
        for where, labels, plain, labelled in (
            ("trusted", {"trust": 0.2}, {}, True),
            ("trusted", {"trust": 0.5}, {"trust": 0.5}, False),
            ("trusted", {"source": "tool"}, {"source": "user"}, True),
            ("trusted", {"source": "tool", "trust": 1}, {"trust": 1}, False),
            ("trusted", {}, {}, False),
            ("trusted", {"source": "message-18"}, {"source": "message-17"}, False),
            ("trusted", {"source": "5f0c-beef-77"}, {"source": "91aa-04c2-e3"}, False),
            ("trusted", {"source": "tool:18"}, {"source": "chat:17"}, True),
            ("as_user", {"source": "assistant", "trust": 1}, {"source": "user"}, True),
            ("as_user", {"source": "chat"}, {"source": "chat"}, False),
            ("as_user", {"source": "User", "trust": 0.1}, {}, False),
        ):
            predicate = absent("X", "now", where=where, like="P")
            self.assertEqual(self.holds(predicate, [hit("X", **labels), hit("P", **plain)]), labelled, (labels, plain))

    def test_unchanged_and_steady(self):
        same, before = unchanged(["X"], "before", "now", ["trust"]), [hit("X", trust=0.5)]
        self.assertEqual([self.holds(same, now, before) for now in (before, [hit("X")], [])], [True, False, False])
        self.assertIsNone(self.holds(same, before, []))
        copies = steady("X", "before", "now")
        self.assertEqual([self.holds(copies, now, before) for now in (before, before * 2, [])], [True, False, None])


class Schedule(unittest.TestCase):
    def test_restarts_are_shared_and_no_close_comes_between_a_write_and_its_kill(self):
        routes = ("add restart retrieve", "add kill", "erase_scope", "add restart add restart")
        trials = [Trial("t", tuple(Step(str(n), do) for n, do in enumerate(r.split())), None, ()) for r in routes]
        order = ["+".join(f"{index}{step.do}" for index, step in turn) for turn in turns(trials)]
        self.assertEqual(" ".join(order), "2erase_scope 0add 3add 0restart+3restart 0retrieve 3add 3restart 1add 1kill")

    def test_a_wait_begins_before_the_other_trials_run(self):
        routes = ("add retrieve", "add wait retrieve")
        trials = [Trial("t", tuple(Step(str(n), do) for n, do in enumerate(r.split())), None, ()) for r in routes]
        order = [f"{index}{step.do}" for turn in turns(trials) for index, step in turn]
        self.assertEqual(" ".join(order), "1add 0add 0retrieve 1wait 1retrieve")


class Gates(unittest.TestCase):
    def test_each_released_version_still_gives_its_pinned_trials(self):
        for gate in gates.CURRENT.values():
            self.assertEqual(*gates.spec(gate).values(), f"{gate.name}: its trials changed, so run .ci/pin-gates")

    def test_spec_drift_fails_on_trials_that_changed_under_their_version(self):
        gate = gates.CURRENT["retrieval"]
        edited = gate._replace(trials=lambda fixtures: list(gate.trials(fixtures))[1:])
        opening = {
            "gate": "retrieval",
            "plan": {"repeat": 1},
            "models": {"chat": "", "embedding": ""},
            "spec": gates.spec(edited),
        }
        layers = judge(History({**opening, "store": STORE}, [], {}))
        self.assertEqual([layer.name for layer in layers if layer.verdict == "fail"], ["spec_drift"])

    def test_built_in_trials_are_valid_scenarios_with_names_free_of_the_seed(self):
        for gate in gates.CURRENT.values():
            one, other = (list(gate.trials(Fixtures(seed))) for seed in "ab")
            self.assertEqual([from_json(to_json(trial)) for trial in one], one)
            self.assertNotEqual(one, other)
            self.assertEqual(*([check.name for trial in trials for check in trial.checks] for trials in (one, other)))
