import threading

import pytest

from hf_sedd import load_demo, resolving, rewrite_marked
from tests.hf_sedd.test_chat_replies import ASKED, talker

PROMPT = "ROMEO:\n<mask:6>, my lord."


@pytest.fixture(scope="module")
def demo():
    return load_demo()


def test_the_snapshots_lead_from_the_prompt_to_the_seeds_text(demo):
    snapshots = list(resolving(demo, PROMPT, seed=1, steps=6, unmasking="confidence"))
    assert [[kind for _, kind in each.pieces].count("masked") for each in snapshots] == [6, 5, 4, 3, 2, 1, 0, 0]
    (text,) = demo.generate_text(PROMPT, seed=1, steps=6, unmasking="confidence")
    assert snapshots[-1].text == "".join(piece for piece, _ in snapshots[-1].pieces) == text


def test_closing_stops_the_sampler_and_a_bad_option_is_raised(demo):
    threads, steps = threading.active_count(), resolving(demo, PROMPT, steps=500)
    next(steps), next(steps)
    steps.close()
    assert threading.active_count() == threads
    with pytest.raises(ValueError, match="steps"):
        list(resolving(demo, PROMPT, steps=0))


def test_marked_words_become_gaps_of_their_length(demo):
    assert rewrite_marked(demo, "[[Good]] my [[own lord]], <mask:2>") == "<mask:4> my <mask:8>, <mask:2>"


def test_no_pass_runs_ahead_of_the_snapshots():
    model = talker("To be, or not to be: a refund is due within five days.")
    steps = resolving(model, "To")
    for passes in range(4):
        next(steps)
        assert len(model.read) == passes
    steps.close()
    assert len(model.read) == 3


def test_of_a_chat_only_the_reply_is_shown():
    *_, last = resolving(talker("user: Say hi.<|eot|>\nassistant:", "Hi there.<|eot|>"), ASKED)
    assert last.text == "".join(piece for piece, _ in last.pieces) == "Hi there."
