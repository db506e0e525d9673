"""A compiled System One pads its batches to a few shapes, and answers as before."""

import pytest
import torch

from system_one import SystemOne
from system_one.runtime.shapes import Shape, bucket
from tests.compare import assert_same
from tests.devices.placing import without_priors
from tests.devices.test_system_one import EVERY_CALL, MODELS, OPTIONS, build, caller, on_the_cpu
from tests.system_one.tiny import QUESTIONS, STATE, tiny_backbone, tiny_tokenizer

FROM_A_CACHE = ("pieces", "shared opening", "past a window", "convolutions", "sound")  # such passes stay eager


def test_a_bucket_is_at_most_an_eighth_larger_and_they_are_few():
    sizes = range(1, 2049)
    assert all(size <= bucket(size) <= size * 1.125 for size in sizes)
    assert len({bucket(size, 8) for size in sizes}) == 48


def test_padding_stops_at_the_context():
    assert Shape.around([[1] * 97] * 17, bucketed=True) == Shape(18, 104)
    assert Shape.around([[1] * 97], bucketed=True, context=100) == Shape(1, 100)


@pytest.fixture
def shapes(monkeypatch):
    """The rows and width of each pass that would have run compiled. The compiler itself is left out."""
    seen = []

    def recording(function, **options):
        def call(*args, **inputs):
            if torch._dynamo.eval_frame._stance.stance != "force_eager":
                tokens = args[0] if args else inputs.get("input_ids")
                seen.append(tuple((inputs["inputs_embeds"] if tokens is None else tokens).shape[:2]))
            return function(*args, **inputs)

        return call

    monkeypatch.setattr(torch, "compile", recording)
    return seen


@pytest.mark.parametrize("call", EVERY_CALL)
def test_buckets_change_no_answer(call, shapes):
    (model := build(call)).compile()
    assert_same(caller(model, call)(), on_the_cpu(call))
    assert all(width == bucket(width, 8) for _, width in shapes), shapes
    assert bool(shapes) != (call in FROM_A_CACHE)


@pytest.mark.parametrize(
    ("name", "settings"), [("llama", {}), ("llama", {"attention": "prompt"}), ("t5", {}), ("bart", {}), ("bert", {})]
)
def test_spare_rows_change_no_answer(name, settings, shapes):
    requests = [(f"{letter} paid.", {"mood": QUESTIONS["mood"]}) for letter in "abcdefghijklmnopq"]
    engine = without_priors(MODELS[name](), token_budget=2**16, **settings)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("system_one.backends.base.CPU_TOKEN_BUDGET", 2**16)
        expected = engine.system_one_batch(requests)
        assert_same(engine.compile().system_one_batch(requests), expected)
    assert all(rows == bucket(rows) for rows, _ in shapes)
    assert max(rows for rows, _ in shapes) > len(requests)


def test_a_prompt_that_fills_the_context_is_still_read(shapes):
    question = {"q": QUESTIONS["refund"]}
    states = (STATE + "!" * extra for extra in range(2))
    measure = SystemOne(tiny_backbone("gpt2"), tiny_tokenizer())
    state = next(state for state in states if measure.tokens(state, question) % 8)
    context = measure.tokens(state, question)
    engine = SystemOne(tiny_backbone("gpt2", n_positions=context), tiny_tokenizer(), content_free=False)
    expected = engine.system_one(state, question)
    assert_same(engine.compile().system_one(state, question), expected)
    assert shapes == [(1, context)]


@pytest.mark.parametrize(("name", "most_graphs"), [("llama", 4), ("t5", 6), ("bert", 2)])
def test_ordinary_traffic_compiles_nothing_after_its_first_requests(name, most_graphs):
    """A graph serves every bucket. There is one for a single row and one for several, with and without branches."""
    kinds = [OPTIONS, {"mood": QUESTIONS["mood"]}] + ([] if name == "bert" else [{"refund": QUESTIONS["refund"]}])

    def traffic(engine, sizes):
        return [
            engine.system_one_batch([(f"{row} {(STATE * 3)[:length]}", questions) for row in range(rows)])
            for rows, length in sizes
            for questions in kinds
        ]

    graphs, later = [], [(1 + length % 3, length) for length in range(5, 200, 13)]
    engine = without_priors(MODELS[name]())
    expected = traffic(engine, later)
    torch._dynamo.reset()
    with torch.compiler.set_stance(force_backend=lambda graph, inputs: graphs.append(graph) or graph.forward):
        traffic(engine.compile(), [(1, 20), (2, 20)])
        first = len(graphs)
        assert_same(traffic(engine, later), expected)
    assert 0 < first == len(graphs) <= most_graphs
