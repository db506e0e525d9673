"""A stand-in for a backend, which knows some phrases and replies with those that its prompt's state holds."""

import re
from functools import cache

import torch

from system_one.backends.causal.backend import CausalBackend
from system_one.runtime.tree import TreeLayout
from tests.system_one.tiny import tiny_tokenizer

TOKENIZER = tiny_tokenizer()
UNWANTED = -20.0
_LEAD = re.compile(r'(?:answer is "|Label: "|Answer:)(?!.*assistant)', re.DOTALL)


def know(monkeypatch, phrases):
    """Every model now replies "A, B and C" with the `phrases` that it sees. A mapping gives each one's own reply."""
    replies = phrases if isinstance(phrases, dict) else {phrase: phrase for phrase in phrases}
    sought = re.compile("|".join(rf"(?<![\w-]){re.escape(each)}(?!\w)" for each in sorted(replies, key=len)[::-1]))

    @cache
    def wish(prompt):
        *others, last = [replies[each] for each in sought.findall(prompt.partition("Question:")[0])] or [None]
        if "just one" in prompt:
            others, last = [], [*others, last][0]
        if prompt.endswith("Answer:"):
            return " Yes" if last else " No"
        return " and ".join(filter(None, [", ".join(others), last or "None"])) + '"'

    def log_probability(text):
        lead = _LEAD.search(text)
        return 0.0 if not lead or wish(text[: lead.end()]).startswith(text[lead.end() :]) else UNWANTED

    class Knowing(CausalBackend):
        shares_state = True

        def run(self, trees):
            for tree in trees:
                tree.tokens_read += len(TreeLayout(tree))
                for node, wants in tree.wanted.items():
                    text = TOKENIZER.decode([tree.tokens[each] for each in tree.path(node)])
                    for want in wants:
                        nexts = (TOKENIZER.decode(want.slot.tokens[place]) for place in want.places)
                        want.slot.fill(want.places, torch.tensor([log_probability(text + each) for each in nexts]))
                tree.wanted.clear()

    monkeypatch.setattr("system_one.engine.backend_class", lambda name: Knowing)
