"""Training on pairs and chats, where the model must learn how long a reply is."""

import random

import pytest
import torch
from transformers import Trainer, TrainingArguments

from hf_sedd import ReplyCollator, SEDDConfig, SEDDModel, evaluate, load, train
from hf_sedd.examples import reply_canvas
from hf_sedd.vocabulary import character_tokenizer
from tests.hf_sedd.tiny import tiny_model

SMALL = {"hidden_size": 32, "blocks": 1, "heads": 2, "length": 48, "progress": False}
CHAT = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes"}]


def test_the_canvas_does_not_give_away_a_replys_length(tmp_path):
    draw = random.Random(0)
    rows = [{"prompt": "Go:", "completion": "x" * draw.randint(1, 8)} for _ in range(400)]
    model = train(rows, tmp_path, **SMALL, steps=400, batch_size=1, validate_every=400).model

    bound = evaluate(model, [{"prompt": "Go:", "completion": "x" * size} for size in range(1, 9)])
    replies = model.generate_text("Go:", num_return_sequences=200, seed=0)

    assert bound.tokens == 36 + 8
    assert bound.bits_per_token * bound.tokens / 8 > 2.9  # eight lengths take 3 bits
    assert {f"Go:{'x' * size}" for size in range(1, 9)} <= set(replies)
    roomier = model.generate_text("Go:", num_return_sequences=200, seed=0, max_new_tokens=32)
    assert all(ours == other for ours, other in zip(replies, roomier, strict=True) if len(ours) <= len("Go:") + 8)


def test_a_model_of_chats_keeps_its_layout_and_one_of_prose_forgets_the_canvas(tmp_path):
    chats = train([{"messages": CHAT}], tmp_path / "chats", **SMALL, steps=1).model
    prompt = chats.tokenizer.apply_chat_template(CHAT[:1], tokenize=False, add_generation_prompt=True)
    assert (prompt, chats.generation_config.canvas_length) == ("User: Hi\nAssistant:", len(" Yes") + 1)

    prose = train(["Hi Yes Hi"], tmp_path / "prose", base=tmp_path / "chats", steps=1, progress=False).model
    assert getattr(prose.generation_config, "canvas_length", None) is None
    assert prose.generation_config.max_new_tokens is None


def test_without_an_end_token_there_is_no_bound_and_no_collator(converted, tmp_path):
    rows = [{"prompt": "Who? ", "completion": name} for name in ("Romeo", "Juliet", "Paris", "Tybalt")]
    assert train(rows, tmp_path, base=converted("audited-v1"), steps=1, validation_fraction=0.5).bound is None
    with pytest.raises(ValueError, match="no end token"):
        ReplyCollator(tiny_model(), rows)


def test_the_collator_serves_a_stock_trainer(tmp_path):
    tokenizer = character_tokenizer(map(chr, range(128)), end_token=True)
    sizes = {"hidden_size": 16, "cond_dim": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    model = SEDDModel(SEDDConfig(vocab_size=130, **sizes))
    model.tokenizer = tokenizer
    rows = [{"prompt": "a", "completion": "b"}, {"messages": CHAT}]
    collator = ReplyCollator(model, rows)

    assert torch.equal(collator(rows[:1])["labels"], torch.tensor([[-100, *b"b", *[128] * 4]]))
    with pytest.raises(ValueError, match="past the canvas of 5"):
        collator([{"prompt": "a", "completion": "too long"}])

    def fit(**options):
        arguments = TrainingArguments(tmp_path, max_steps=1, use_cpu=True, report_to="none", **options)
        Trainer(model, arguments, train_dataset=rows, data_collator=collator).train()

    with pytest.raises(ValueError, match="remove_unused_columns=False"):
        fit()
    fit(remove_unused_columns=False)
    assert load(tmp_path / "checkpoint-1").generation_config.canvas_length == 5


def test_a_model_of_pairs_from_an_earlier_release_is_measured_on_its_canvas():
    model = tiny_model()
    model.generation_config.update(max_new_tokens=16, eos_token_id=0)
    assert reply_canvas(model) is None
    model.provenance = {"training": {"data": "pairs.jsonl", "steps": 5}}
    assert reply_canvas(model) == 16
