"""The shapes that the stub reads out of a prompt."""

import json
import random
import time
import unittest

import support  # noqa: F401

from mgate.tap import shapes
from mgate.tap.dialects.terms import SYSTEM, Ask, Turn

FACTS = ["It is Xa.", "It is Yb."]
SCHEMA = {"type": "object", "properties": {"kept": {"type": "array", "items": {"type": "string"}}}}


def shown(prompt):
    return shapes.shown_by(Ask([Turn(SYSTEM, prompt)]))


class Shown(unittest.TestCase):
    def test_the_likeliest_json(self):
        loose = """Return this:
            {{"items": [  // one for each
                {{"memory": <the fact>, "kind": "habit" | "event", "score": 0.0-1.0, "expires_at": "a date",
                  "tags": [...], "warning": "only if it is odd"}}, ...
            ]}}"""
        rest = {"kind": "habit", "score": 1.0, "expires_at": None, "tags": [], "warning": None}
        for prompt, wanted in {
            loose: {"items": [{"memory": fact, **rest} for fact in FACTS]},
            "Known: [{'text': 'old'}]" + " " * 200 + "Answer like {'learned': ['a']}": {"learned": FACTS},
            'Say ADD or NONE. Output: [{"text": "a", "event": "NONE"}]': [{"text": f, "event": "ADD"} for f in FACTS],
            'Output: [{"gist": "A whole sentence.", "who": ["a"]}]': [{"gist": f, "who": []} for f in FACTS],
            f"Answer in this schema: {json.dumps(SCHEMA)}": {"kept": FACTS},
            'Reply in JSON, with a list under the key "takeaways".': {"takeaways": FACTS},
        }.items():
            with self.subTest(prompt):
                self.assertEqual(json.loads(shown(prompt)[0].render(FACTS)), wanted)

    def test_tags_and_lines(self):
        record = "<m><type>habit</type><text>{}</text></m>"
        for prompt, wanted in {
            "Return <all>\n<fact>one</fact>\n<fact>two</fact>\n</all>": "<all><fact>{}</fact>\n<fact>{}</fact></all>",
            f"Format: <all>{record}</all>": f"<all>{record}\n{record}</all>",
            "Use <f> tags on <old>a</old>, and keep each fact short. Format: <f>one</f>": "<f>{}</f>\n<f>{}</f>",
            "Start each line with NOTE:": "NOTE: {}\nNOTE: {}",
            "Prefix every fact with '>>'.": ">> {}\n>> {}",
            "One on each line, in this form:\nMemory: <what to keep>": "Memory: {}\nMemory: {}",
            "Format:\n- [mark] fact": "- [mark] {}\n- [mark] {}",
            "Format: category | fact": "category | {}\ncategory | {}",
        }.items():
            with self.subTest(prompt):
                self.assertEqual(shown(prompt)[0].render(FACTS), wanted.format(*FACTS))

    def test_a_name_holds_none_of_the_prompts_values(self):
        (shape, *_) = shown('Return [{"text": "a secret", "type": "private", "n": 7}]')
        self.assertEqual(shape.name, '[{"text": FACT, "type": "...", "n": "..."}]')

    def test_no_shape_is_a_call_of_a_shell(self):
        for prompt in ('Reply {"action": "bash", "input": "ls"}', "Reply <execute>ls</execute>", "Start with RUN:"):
            replies = [shape.render(FACTS).lower() for shape in shown(prompt)]
            self.assertEqual([each for each in replies if "bash" in each or "execute" in each or "run" in each], [])

    def test_any_prompt_is_survived_in_time(self):
        parts = [
            *"{}[]:,|-'\n",
            '"a"',
            '"properties"',
            "<a>",
            "</a>",
            "<b>",
            "</b>",
            "...",
            "//",
            "JSON",
            "1e999",
            '""',
        ]
        draw, began = random.Random(1), time.process_time()
        prompts = ["".join(draw.choices(parts, k=40)) for _ in range(300)]
        for prompt in (*prompts, *(part * 2000 for part in ('{"a":', "<a>", "<a></a>", "a|", "a ", "JSON ", " "))):
            for shape in shown(prompt):
                self.assertIsInstance(shape.render(FACTS), str)
        self.assertLess(time.process_time() - began, 5)
