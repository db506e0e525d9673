"""The limit counts all that a request has the backbone read, and long work gives way to short."""

import pytest

from system_one.backends.job import TokenLimitError
from system_one.questions.protocol import Call
from system_one.server.limits import Limits
from system_one.server.worker import LANE_TOKENS, Worker
from tests.compare import assert_same
from tests.system_one.builders import OPTION_BUILDERS
from tests.system_one.server.test_protocol import post
from tests.system_one.tiny import EVERY_TYPE, QUESTIONS, STATE, tiny_model

SHORT = {"team": QUESTIONS["team"]}


def choice(count, about="it", **fields):
    names = [f"card {number} lost" for number in range(count)]
    return {"type": "choice", "instructions": f"What of {about}?", "criteria": dict.fromkeys(names)} | fields


def taught(count):
    examples = [{"state": f"{number} {STATE * (1 + number % 3)}", "label": "card"} for number in range(count)]
    return QUESTIONS["team"] | {"examples": examples}


def tokens_read(model, monkeypatch):
    """A list that gets the tokens of each run of the backend."""
    sizes, run = [], model.engine.backend.run

    def counting(trees):
        before = sum(tree.tokens_read for tree in trees)
        run(trees)
        sizes.append(sum(tree.tokens_read for tree in trees) - before)

    monkeypatch.setattr(model.engine.backend, "run", counting)
    return sizes


WORK = {
    "bare options": choice(30),
    "listed options": choice(20),
    "multiple": choice(12, multiple=True),
    "examples": taught(30),
}
MODELS = OPTION_BUILDERS | {"whole prompts": lambda: tiny_model(architecture="bloom")}


@pytest.mark.parametrize("work", WORK)
@pytest.mark.parametrize("kind", MODELS)
def test_the_limit_falls_at_what_a_first_use_reads(kind, work, monkeypatch):
    model, asked = MODELS[kind](), {"q": WORK[work]}
    engine = model.engine
    if kind == "whole prompts":
        engine.backend.continues = False
    model.system_one(STATE, {"mood": QUESTIONS["mood"]})  # what is measured once for the backbone itself
    read = tokens_read(model, monkeypatch)

    counted = engine.prepare(STATE, asked, token_limit=10**6)
    with pytest.raises(TokenLimitError, match="Question 'q'"):
        engine.prepare(STATE, asked, token_limit=counted.first_use_tokens + 1)
    assert read == []

    (reply,) = engine.decide([counted])
    own = reply["usage"]["input_tokens"]
    assert own + counted.first_use_tokens == pytest.approx(sum(read), rel=0.02)
    assert engine.prepare(STATE, asked, token_limit=10**6).first_use_tokens == 0
    with pytest.raises(TokenLimitError):
        engine.prepare(STATE, asked, token_limit=own - 1)


@pytest.mark.parametrize("kind", ["causal", "seq2seq"])
def test_a_later_pass_that_would_go_past_the_limit_is_not_read(kind, monkeypatch, serve):
    model, asked = OPTION_BUILDERS[kind](), {"who": EVERY_TYPE["who"]}
    read = tokens_read(model, monkeypatch)
    needed = model.system_one(STATE, asked)["usage"]["input_tokens"]
    earlier_passes, body = read[:-1], {"state": STATE, "questions": asked}
    read.clear()

    refused = post(serve(model, tokens=needed - 1), json=body)

    assert (refused.status_code, read) == (422, earlier_passes)
    assert post(serve(model, tokens=needed), json=body).status_code == 200


def test_many_new_long_lists_are_refused_unread_and_the_longest_list_is_answered(serve, monkeypatch):
    url, read = serve(model := tiny_model()), tokens_read(model, monkeypatch)
    reply = post(url, json={"state": STATE, "questions": {f"q{n}": choice(77, about=n) for n in range(12)}})
    assert (reply.status_code, "Priors and examples take" in reply.text, read) == (422, True, [])
    assert post(url, json={"state": STATE, "questions": {"q": choice(255)}}).status_code == 200


class Rush:
    """Sends further calls from inside a long one's second forward pass, and notes the passes before each reply."""

    def __init__(self, model, *later):
        model.system_one(STATE, SHORT)
        self.passes = 0
        self.futures, self.replied_after = [], {}
        self.worker = Worker(model.engine, Limits(), lambda size: None)
        self.on_second_pass = lambda: [self.submit(asked) for asked in later]
        model.backbone.register_forward_hook(self.passed)

    def passed(self, *_):
        self.passes += 1
        if self.passes == 2:
            self.on_second_pass()

    def submit(self, asked):
        place = len(self.futures)
        self.futures.append(self.worker.submit(Call(STATE, asked, [])))
        self.futures[place].add_done_callback(lambda _: self.replied_after.update({place: self.passes}))

    def run(self, asked):
        self.submit(asked)
        self.worker.start()
        self.worker.stop()


@pytest.mark.parametrize("kind", OPTION_BUILDERS)
def test_a_short_request_is_answered_between_two_passes_of_a_long_one(kind):
    long = {"q": taught(200)}
    rush = Rush(OPTION_BUILDERS[kind](), SHORT)
    rush.run(long)

    assert rush.replied_after[1] == 3 < rush.replied_after[0]
    for future, asked in zip(rush.futures, (long, SHORT), strict=True):
        (name,), alone = asked, OPTION_BUILDERS[kind]().system_one(STATE, asked)["answers"]
        assert_same(future.result()["answers"][name]["probabilities"], alone[name]["probabilities"])


def test_requests_that_arrive_during_a_long_one_end_shortest_first():
    model, middling = tiny_model(), {"q": taught(30)}
    assert LANE_TOKENS[0] < model.engine.prepare(STATE, middling, token_limit=LANE_TOKENS[1]).first_use_tokens
    rush = Rush(model, {"q": taught(150)}, middling, SHORT)
    rush.run({"q": taught(140)})
    assert list(rush.replied_after) == [3, 2, 0, 1]


def test_long_work_stops_when_its_client_has_gone():
    rush = Rush(tiny_model())
    rush.on_second_pass = lambda: rush.futures[0].cancel()
    rush.run({"q": choice(60)})
    assert rush.passes == 2
