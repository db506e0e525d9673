"""What any transformers model is expected to do. Each check gets an artifact's folder, and an empty one to write in.

They run in a process that cannot import our packages, so this file imports none.
"""

import json

import pytest
import torch
from torch.testing import assert_close
from transformers import AutoModel, AutoModelForMaskedLM, AutoTokenizer, pipeline

TEXTS = ["thank you for it", "to be"]
REMOTE = {"trust_remote_code": True}
CHECKS = {}


def check(function):
    CHECKS[function.__name__] = function
    return function


def loaded(folder, **options):
    return AutoModel.from_pretrained(folder, **REMOTE, **options), AutoTokenizer.from_pretrained(folder, **REMOTE)


def has_masks(model):
    return model.config.graph == "absorb"


def padded_batch(model, tokenizer, **options):
    batch = tokenizer(TEXTS, padding=True, return_tensors="pt", **options)
    if has_masks(model):
        first = batch.attention_mask.argmax(-1)
        batch.input_ids[torch.arange(len(TEXTS)), first + 1] = tokenizer.mask_token_id
    return batch


def trainer_for(model, tokenizer, out, **settings):
    from transformers import DataCollatorForLanguageModeling, Trainer, TrainingArguments

    rows = [tokenizer(text) for text in TEXTS * 4]
    settings = {"max_steps": 2, "save_steps": 2, "learning_rate": 1e-2, "disable_tqdm": True} | settings
    arguments = TrainingArguments(out, use_cpu=True, report_to="none", **settings)
    collator = DataCollatorForLanguageModeling(tokenizer, mlm=False)
    return Trainer(model, arguments, collator, rows, rows, processing_class=tokenizer)


@check
def the_tokenizer_knows_the_mask_and_pads(folder, out):
    model, tokenizer = loaded(folder)
    assert tokenizer.mask_token_id == (model.config.mask_token_id if has_masks(model) else None)
    assert tokenizer.pad_token_id not in (None, tokenizer.mask_token_id)
    for side in ("left", "right"):
        batch = padded_batch(model, tokenizer, padding_side=side)
        real = batch.attention_mask[1].bool()
        assert not real.all()
        alone = model(batch.input_ids[1:, real]).logits[0]
        assert_close(model(**batch).logits[1, real], alone, atol=1e-4, rtol=0)


@check
def the_tokenizer_truncates_to_the_context(folder, out):
    model, tokenizer = loaded(folder)
    batch = tokenizer(TEXTS[0] * 100, truncation=True, return_tensors="pt")
    assert model(**batch).logits.shape[1] == tokenizer.model_max_length
    with pytest.raises(ValueError, match="past the model's context"):
        model(
            **tokenizer(TEXTS[0] * 100, truncation=True, max_length=tokenizer.model_max_length + 1, return_tensors="pt")
        )


@check
def it_gives_hidden_states_and_attentions(folder, out):
    model, tokenizer = loaded(folder)
    batch, sizes = padded_batch(model, tokenizer), getattr(model.config, "backbone_config", model.config)
    real, length = batch.attention_mask.bool(), batch.input_ids.shape[1]
    output = model(**batch, output_hidden_states=True, output_attentions=True)
    assert_close(output.logits[real], model(**batch).logits[real], atol=1e-4, rtol=0)
    layers = sizes.num_hidden_layers
    assert [state.shape for state in output.hidden_states] == [(2, length, sizes.hidden_size)] * (layers + 1)
    assert [each.shape for each in output.attentions] == [(2, sizes.num_attention_heads, length, length)] * layers
    for weights in output.attentions:
        rows = weights[1, :, real[1]]
        assert_close(rows.sum(-1), torch.ones(rows.shape[:2]))
        assert not rows[..., ~real[1]].any()
    assert len(loaded(folder, output_hidden_states=True)[0](**batch).hidden_states) == layers + 1
    clean = tokenizer(TEXTS[0], return_tensors="pt").input_ids
    assert model(clean, labels=clean, output_hidden_states=True).hidden_states[0].shape[:2] == clean.shape


@check
def embeddings_stand_for_ids(folder, out):
    model, tokenizer = loaded(folder)
    batch = padded_batch(model, tokenizer)
    real, embeds = batch.attention_mask.bool(), model.get_input_embeddings()(batch.input_ids).detach()
    for options in ({}, {"sigma": 0.7}):
        found = model(inputs_embeds=embeds, attention_mask=real, **options).logits
        assert_close(found[real], model(**batch, **options).logits[real], atol=1e-4, rtol=0)
    model(inputs_embeds=embeds.requires_grad_(), attention_mask=real).logits[0, 1, 0].backward()
    assert embeds.grad[0, 2].any() and not embeds.grad[1].any()

    clean = tokenizer(TEXTS[:1] * 4, return_tensors="pt").input_ids
    with torch.no_grad():
        loss = model(inputs_embeds=model.get_input_embeddings()(clean), labels=clean).loss
        assert loss > 0
        assert_close(loss, model(clean, labels=clean).loss, atol=1e-4, rtol=1e-5)
    with pytest.raises(ValueError, match="either input_ids or inputs_embeds"):
        model(batch.input_ids, inputs_embeds=embeds)


@check
def positions_may_be_given(folder, out):
    model, tokenizer = loaded(folder)
    for special in (True, False):
        ids = tokenizer(TEXTS[0], add_special_tokens=special, return_tensors="pt").input_ids
        positions, usual = torch.arange(ids.shape[1])[None], model(ids).logits
        assert_close(model(ids, position_ids=positions).logits, usual, atol=1e-4, rtol=0)
        assert not model(ids, position_ids=2 * positions).logits.allclose(usual, atol=1e-4)


@check
def its_embeddings_may_be_replaced(folder, out):
    model, tokenizer = loaded(folder)
    batch, table, head = padded_batch(model, tokenizer), model.get_input_embeddings(), model.get_output_embeddings()
    assert len(table.weight) == len(head.weight) == model.config.vocab_size
    before = model(**batch).logits
    model.set_input_embeddings(torch.nn.Embedding.from_pretrained(table.weight.flip(0)))
    model.set_output_embeddings(torch.nn.Linear(head.in_features, head.out_features, bias=head.bias is not None))
    after = model(**batch).logits
    assert not after.allclose(before)
    model.save_pretrained(out)
    assert_close(loaded(out)[0](**batch).logits, after)


@check
def the_vocabulary_grows_and_the_mask_stays_apart(folder, out):
    for multiple in (None, 64):
        model, tokenizer = loaded(folder)
        batch, mask, rows = padded_batch(model, tokenizer), tokenizer.mask_token_id, model.config.vocab_size
        before = model(**batch).logits[0, 1]
        tokenizer.add_tokens(["<city>", "<river>"])
        model.resize_token_embeddings(len(tokenizer), multiple)
        model.save_pretrained(out)
        tokenizer.save_pretrained(out)

        model, tokenizer = loaded(out)
        city = tokenizer.convert_tokens_to_ids("<city>")
        assert tokenizer.mask_token_id == mask and city != model.config.mask_token_id
        assert model.config.vocab_size % (multiple or len(tokenizer)) == 0
        assert_close(model(**batch).logits[0, 1, :rows], before, atol=1e-4, rtol=0)
        ids = tokenizer("to <city> it", return_tensors="pt").input_ids
        assert city in ids and model(ids, labels=ids).loss.isfinite()
        assert model.generate_text("to <city> <mask:2>", steps=2, seed=0)[0].startswith("to <city>")
        options = {"steps": 2, "temperature": 50.0, "top_p": 1.0, "num_return_sequences": 400, "seed": 0}
        drawn = model.generate(ids[:, :2], max_new_tokens=8, **options)[:, 2:]
        assert city in drawn and drawn.max() < len(tokenizer) and mask not in drawn.unique().tolist()
    with pytest.raises(ValueError, match="would lose"):
        model.resize_token_embeddings(rows - 1)


@check
def it_is_a_masked_language_model(folder, out):
    model, tokenizer = loaded(folder)
    masked_lm = AutoModelForMaskedLM.from_pretrained(folder, **REMOTE)
    batch = padded_batch(model, tokenizer)
    assert_close(masked_lm(**batch)[0], model(**batch).logits)
    masked_lm.save_pretrained(out)
    assert_close(loaded(out)[0](**batch).logits, model(**batch).logits)
    if not has_masks(model):
        return
    texts = [f"thank you for{tokenizer.mask_token} it", f"to{tokenizer.mask_token}"]
    for text, answers in zip(texts, pipeline("fill-mask", folder, **REMOTE)(texts, batch_size=2), strict=True):
        ids = tokenizer(text, return_tensors="pt").input_ids
        if model.config.predicts == "probabilities":
            weights = model.log_probs(ids, sigma=1.0).exp()
        else:  # one token in so many is masked at this noise level
            weights = model(ids, sigma=-torch.tensor(1 - 1 / ids.shape[1]).log()).logits.exp()
        weights = weights[ids == tokenizer.mask_token_id][0].index_fill(0, torch.tensor(tokenizer.mask_token_id), 0)
        best = (weights / weights.sum()).topk(5)
        assert [answer["token"] for answer in answers] == best.indices.tolist()
        assert [answer["score"] for answer in answers] == pytest.approx(best.values.tolist(), abs=1e-4)


@check
def it_extracts_features(folder, out):
    model, tokenizer = loaded(folder)
    features = pipeline("feature-extraction", folder, **REMOTE)(TEXTS[0], return_tensors=True)
    output = model(**tokenizer(TEXTS[0], return_tensors="pt"), output_hidden_states=True)
    assert_close(features, output.last_hidden_state, atol=1e-4, rtol=0)
    assert features.shape == output.hidden_states[-1].shape
    assert pipeline(model=str(folder), **REMOTE).task == "text-generation"


@check
def dropout_is_set_at_load(folder, out):
    for rate in (0.0, 0.4):
        model, tokenizer = loaded(folder, dropout=rate)
        batch = padded_batch(model.train(), tokenizer)
        assert torch.equal(model(**batch).logits, model(**batch).logits) == (rate == 0)
    model.save_pretrained(out)
    assert loaded(out)[0].config.dropout == 0.4
    with pytest.raises(ValueError, match="dropout must be"):
        loaded(folder, dropout=1.5)


@check
def a_trainers_checkpoints_load_and_its_evaluation_repeats(folder, out):
    model, tokenizer = loaded(folder)
    tokenizer.add_special_tokens({"pad_token": "[NOTHING]"})
    model.resize_token_embeddings(len(tokenizer))
    batch = padded_batch(model, tokenizer)  # which also leaves its padding in the tokenizer's file
    trainer = trainer_for(model, tokenizer, out, gradient_checkpointing=True)
    before = trainer.evaluate()["eval_loss"]
    assert trainer.evaluate()["eval_loss"] == before
    trainer.train()
    assert trainer.evaluate()["eval_loss"] != before
    trainer.save_model()
    for saved in (out / "checkpoint-2", out):
        again = loaded(saved)[0]
        assert again.tokenizer.pad_token == "[NOTHING]"
        assert_close(again(**batch).logits, model(**batch).logits)
        assert again.generate_text("to <mask:2>", steps=2)


@check
def text_that_is_masked_already_is_refused_for_training(folder, out):
    from transformers import DataCollatorForLanguageModeling

    model, tokenizer = loaded(folder)
    rows = [tokenizer(text) for text in TEXTS * 50]
    shifted = torch.tensor([rows[0].input_ids])
    batches = [{"input_ids": shifted, "labels": shifted.roll(1)}]
    if has_masks(model):
        masked = DataCollatorForLanguageModeling(tokenizer, seed=1)(rows)
        embeds = model.get_input_embeddings()(masked.input_ids.clamp(max=model.config.vocab_size - 1))
        batches += [masked, {**masked, "input_ids": None, "inputs_embeds": embeds}]
    for batch in batches:
        with pytest.raises(ValueError, match="pass mlm=False"):
            model(**batch)


@check
def a_tokenizer_may_be_saved_before_or_after_it(folder, out):
    for order in (1, -1):
        model, tokenizer = loaded(folder)
        tokenizer.chat_template = "{{ messages[0].content }}!"
        for part in (model, tokenizer)[::order]:
            part.save_pretrained(out / str(order))
        assert loaded(out / str(order))[0].tokenizer.chat_template == tokenizer.chat_template
    tokenizer.add_tokens(["<city>", "<river>"])
    with pytest.raises(ValueError, match="resize_token_embeddings"):
        tokenizer.save_pretrained(out / "1")
    assert "<city>" not in loaded(out / "1")[0].tokenizer.get_vocab()


@check
def lora_finds_its_layers_and_loads_again(folder, out):
    model, tokenizer = loaded(folder)
    from peft import AutoPeftModel, LoraConfig, get_peft_model

    batch = padded_batch(model, tokenizer)
    before = model(**batch).logits
    adapted = get_peft_model(model, LoraConfig(r=4))
    trainer_for(adapted, tokenizer, out, gradient_checkpointing=True).train()
    after = adapted.eval()(**batch).logits
    assert not after.allclose(before, atol=1e-3)

    recorded = json.loads((out / "checkpoint-2/adapter_config.json").read_text())["auto_mapping"]
    assert recorded["parent_library"].startswith("transformers.")  # which any process can import
    again = AutoPeftModel.from_pretrained(out / "checkpoint-2", **REMOTE)
    assert_close(again(**batch).logits, after, atol=1e-4, rtol=0)
    again.merge_and_unload().save_pretrained(out / "merged")
    assert_close(loaded(out / "merged")[0](**batch).logits, after, atol=1e-4, rtol=0)


@check
def adapters_that_cannot_work_are_refused_before_the_model_changes(folder, out):
    from peft import LoraConfig, PromptTuningConfig, TaskType, get_peft_model
    from transformers import GPT2Config, GPT2LMHeadModel

    model, _ = loaded(folder)
    for config, cure in [
        (LoraConfig(task_type="CAUSAL_LM"), "no CAUSAL_LM model.*Leave task_type out"),
        (LoraConfig(task_type=TaskType.TOKEN_CLS), "no TOKEN_CLS model.*Leave task_type out"),
        (PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=2), "virtual tokens. Use a LoraConfig"),
    ]:
        with pytest.raises(ValueError, match=cure):
            get_peft_model(model, config)
    assert model.state_dict().keys() == loaded(folder)[0].state_dict().keys()
    assert all(each.requires_grad for each in model.get_input_embeddings().parameters())
    get_peft_model(model, LoraConfig(task_type="FEATURE_EXTRACTION"))
    causal = GPT2LMHeadModel(GPT2Config(n_layer=1, n_embd=8, n_head=1))
    get_peft_model(causal, LoraConfig(task_type="CAUSAL_LM", fan_in_fan_out=True))
