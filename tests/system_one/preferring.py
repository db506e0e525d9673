"""A stand-in for a backbone, whose probabilities for whole replies are given for each prompt."""

import math
from functools import cache

import torch

from system_one.backends.causal.backend import CausalBackend
from system_one.backends.seq2seq.backend import Seq2SeqBackend
from system_one.runtime.tree import TreeLayout
from tests.system_one.tiny import tiny_model, tiny_tokenizer

TOKENIZER = tiny_tokenizer()
UNWANTED = -25.0
TURN = "<|im_start|>assistant\n"
LEADS = ('The answer is "', 'Label: "', "Answer: ", "Answer:")
_T5 = Seq2SeqBackend.defaults
AS_FLAN = {name: _T5[name] for name in ("quoting_bias", "figures_bias")} | {
    "wording": {name: text for name, text in _T5["wording"].items() if name.startswith(("check_", "line_end"))}
}


def preferring(monkeypatch, prefer, **settings):
    """A model that gives each reply in `prefer(prompt)` that log-probability. "None" is the reply for no answer."""

    @cache
    def mass(prompt, begun):
        replies = {f'{reply}"': score for reply, score in (prefer(prompt) or {"None": 0}).items()}
        return sum(math.exp(score) for reply, score in replies.items() if reply.startswith(begun))

    def log_probability(text, token):
        prompt, _, reply = text.rpartition(TURN)
        lead = next((lead for lead in LEADS if (reply + token).startswith(lead)), None)
        if lead is None:
            return 0.0
        before = mass(prompt, reply[len(lead) :]) if reply[len(lead) :] else 1
        after = mass(prompt, (reply + token)[len(lead) :]) if (reply + token)[len(lead) :] else 1
        return math.log(after / before) if after else UNWANTED

    class Preferring(CausalBackend):
        shares_state = True

        def run(self, trees):
            for tree in trees:
                tree.tokens_read += len(TreeLayout(tree))
                for node, wants in tree.wanted.items():
                    before = [tree.tokens[each] for each in tree.path(node)]
                    text = TOKENIZER.decode(before)
                    for want in wants:
                        nexts = (TOKENIZER.decode(want.slot.tokens[place]) for place in want.places)
                        want.slot.fill(want.places, torch.tensor([log_probability(text, each) for each in nexts]))
                tree.wanted.clear()

    monkeypatch.setattr("system_one.engine.backend_class", lambda name: Preferring)
    wording = {"absent": ["None"]} | settings.pop("wording", {})
    return tiny_model(content_free=False, wording=wording, **settings)


def yes(log_odds):
    return {"Yes": -math.log1p(math.exp(-log_odds)), "No": -math.log1p(math.exp(log_odds))}


def by_question(**replies):
    """For each word that may stand in a question, the replies to it."""
    return lambda prompt: next((each for word, each in replies.items() if word in asked(prompt)), None)


def asked(prompt):
    return prompt.partition("Question:")[2].partition("Text:")[0]


def shown(prompt):
    return prompt.partition("Text: ")[2].partition("\n\nQuestion:")[0]
