"""A stand-in for a backbone that knows what it wants to quote."""

import torch

from system_one import Settings
from system_one.backends.language_model.reader import SlotReader
from tests.system_one.tiny import tiny_tokenizer

TOKENIZER = tiny_tokenizer()


def quoted(state, kind, reply, instructions="What is it?", **settings):
    """The answer if the backbone would like to quote `reply`."""
    reader = SlotReader(TOKENIZER, Settings(**settings))
    lead, wish = _spelt(reader.settings.wording.quote_lead), _spelt(reply + '"')

    def log_probability(tree, node, token):
        text = "".join(TOKENIZER.convert_ids_to_tokens([*(tree.tokens[each] for each in tree.path(node)), token]))
        return 0.0 if wish.startswith(text.rpartition(lead)[2]) else -20.0

    job = reader.prepare(state, {"q": {"type": kind, "instructions": instructions}})
    while not job.done:
        (tree,) = job.inputs
        for node, wants in tree.wanted.items():
            for want in wants:
                values = [log_probability(tree, node, want.slot.tokens[place]) for place in want.places]
                want.slot.fill(want.places, torch.tensor(values))
        tree.wanted.clear()
        job.advance()
    return reader.answers(job, job.readings)["q"]


def _spelt(text):
    return "".join(TOKENIZER.tokenize(text))
