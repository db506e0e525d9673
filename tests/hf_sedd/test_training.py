import json
import random
import signal
import socket

import pytest
import torch
from huggingface_hub import ModelCard
from safetensors.torch import load_file
from torch.testing import assert_close
from transformers import Trainer, TrainingArguments

from hf_sedd import SEDDModel, evaluate, train
from hf_sedd.diffusion.loss import row_losses
from hf_sedd.vocabulary import character_tokenizer
from hub_audit import verify
from hub_audit.common.training.trainer import Reporter
from hub_audit.modeling.output import save_artifact
from tests.hf_sedd.masked_lms import tiny_masked_lm
from tests.hf_sedd.texts import AMHARIC, BRIEFLY, SIZES, json_lines, letters
from tests.hf_sedd.tiny import tiny_model

TEXT = "the cat sat on the mat. " * 80
SMALL = ["--hidden-size", 32, "--blocks", 2, "--heads", 2, "--length", 16, "--batch-size", 8]

# Dies without any clean-up, between two checkpoints.
KILLED_RUN = """
import os, signal
from hf_sedd.cli import app
from hub_audit.common.training.trainer import Reporter
Reporter.on_step_begin = lambda self, args, state, control, **_: (
    os.kill(os.getpid(), signal.SIGKILL) if state.global_step == 7 else None
)
app()
"""
TERMINATED_RUN = """
import signal
from hf_sedd.cli import app
from hub_audit.common.training.trainer import Reporter
Reporter.on_step_begin = lambda self, args, state, control, **_: (
    signal.raise_signal(signal.SIGTERM) if (args.process_index, state.global_step) == (1, 2) else None
)
app()
"""


@pytest.fixture
def text(tmp_path):
    (tmp_path / "text.txt").write_text(TEXT)
    return tmp_path / "text.txt"


def weights(folder):
    return load_file(folder / "model.safetensors")


def test_ignored_positions_are_neither_noised_nor_scored():
    model, seen = tiny_model(), []
    model.vocab_embed.register_forward_pre_hook(lambda module, inputs: seen.append(inputs[0]))
    ids = torch.arange(40).repeat(16, 1)

    loss = model(ids, labels=ids.masked_fill(ids < 30, -100)).loss

    assert torch.equal(seen[0][:, :30], ids[:, :30])
    assert (seen[0][:, 30:] == model.config.mask_token_id).any()
    assert loss > 0
    assert model(ids, labels=torch.full_like(ids, -100)).loss == 0


def test_the_loss_averages_to_the_bound():
    model, line = tiny_model(), TEXT[:24]
    ids = torch.tensor([model.tokenizer.encode(line)] * 4000)
    torch.manual_seed(0)
    with torch.no_grad():
        bits = model(ids, labels=ids).loss / torch.tensor(2.0).log()
    assert bits == pytest.approx(evaluate(model, line, draws=4000).bits_per_token, rel=0.05)


@pytest.mark.filterwarnings("ignore:.*gradient_checkpointing")
def test_gradient_checkpointing_gives_the_same_gradients():
    def gradients(checkpointing):
        model, ids = tiny_model().train(), torch.arange(40).view(2, 20)
        if checkpointing:
            model.gradient_checkpointing_enable()
        torch.manual_seed(0)
        model(ids, labels=ids).loss.backward()
        return [parameter.grad for parameter in model.parameters()]

    assert_close(gradients(True), gradients(False))


def test_the_stock_trainers_checkpoints_audit_clean_and_resume(tmp_path):
    def run(seed, checkpoint=None):
        model = tiny_model(seed)
        rows = [{"input_ids": list(range(n, n + 12)), "labels": list(range(n, n + 12))} for n in range(32)]
        arguments = TrainingArguments(tmp_path, max_steps=4, save_steps=2, use_cpu=True, report_to="none")
        Trainer(model, arguments, train_dataset=rows, processing_class=model.tokenizer, data_collator=stack).train(
            checkpoint
        )
        return model.state_dict()

    def stack(rows):
        return {name: torch.tensor([row[name] for row in rows]) for name in rows[0]}

    unbroken = run(seed=0)
    verify(tmp_path / "checkpoint-2")
    assert_close(run(seed=1, checkpoint=str(tmp_path / "checkpoint-2")), unbroken)


@pytest.mark.parametrize(("options", "method"), [([], "Score Entropy"), (["--method", "mdlm"], "MDLM")])
def test_a_new_model_learns_and_its_card_has_its_method_and_bound(cli, text, tmp_path, options, method):
    words = " ".join(random.Random(0).choices(["the", "cat", "sat", "on", "mat."], k=500))
    text.write_text(words)
    result = cli("train", text, tmp_path / "out", *SMALL, *options, "--steps", 150, "--learning-rate", 0.02, "--json")

    bound = json.loads(result.stdout)["bound"]
    model = SEDDModel.from_pretrained(tmp_path / "out")
    assert bound["bits_per_token"] < 2.4  # its letters alone have 3.0
    assert evaluate(model, words[int(0.9 * len(words)) :]).bits_per_token == pytest.approx(bound["bits_per_token"])
    card = ModelCard.load(tmp_path / "out/README.md")
    assert f"{bound['bits_per_token']:.3f}" in card.text
    assert [name for name in ("Score Entropy", "MDLM") if name in card.text] == [method]
    assert card.data.eval_results[0].metric_value == round(bound["perplexity"], 3)


def test_the_mdlm_kind_learns_by_cross_entropy_over_time_and_is_not_told_the_time(text, tmp_path):
    model = train(text, tmp_path / "out", method="mdlm", **SIZES, steps=3, learning_rate=0.1, progress=False).model
    clean, t = torch.tensor([model.tokenizer.encode(TEXT[:16])]), torch.tensor([0.4])
    draws = torch.rand(1, 16, 2, generator=torch.Generator().manual_seed(0))
    masked = draws[..., 0] < 0.999 * t
    log_probs = model.log_probs(clean.masked_fill(masked, model.config.mask_token_id))

    cross_entropy = -log_probs.gather(-1, clean[..., None])[masked].sum()

    assert_close(row_losses(model, clean, clean, None, t, draws), cross_entropy / t)


def test_the_licence_and_the_bases_commit_are_recorded(cli, hub, text, tmp_path):
    base = tiny_model()
    base.provenance = {"license": "cc-by-4.0"}
    digest = save_artifact(base, tmp_path / "first").sha256
    commit = hub.put("team/base", tmp_path / "first")
    save_artifact(tiny_model(seed=1), tmp_path / "second")
    hub.put("team/base", tmp_path / "second")

    options = ["--from", "team/base", "--revision", commit, "--license", "MIT", "--device", "auto", *BRIEFLY]
    assert cli("train", text, tmp_path / "out", *options).exit_code == 0

    origin, card = SEDDModel.from_pretrained(tmp_path / "out").provenance, ModelCard.load(tmp_path / "out/README.md")
    assert (origin["revision"], origin["base_manifest_sha256"]) == (commit, digest)
    assert (card.data.license, card.data.base_model) == ("mit", "team/base")
    assert "That of their source is `cc-by-4.0`" in card.text


def test_python_takes_rows_and_gives_the_commands_model(cli, tmp_path):
    rows = [{"text": letters(100, seed)} for seed in range(4)]
    (tmp_path / "rows.jsonl").write_text(json_lines(rows))
    cli("train", tmp_path / "rows.jsonl", tmp_path / "command", *SMALL, "--steps", 2)

    trained = train(rows, tmp_path / "python", **SIZES, steps=2, progress=False)

    assert_close(weights(trained.path), weights(tmp_path / "command"), atol=0, rtol=0)
    assert trained.bound == evaluate(trained.model, rows[-1]["text"][-40:])
    with pytest.raises(TypeError, match="no setting layers"):
        train(rows, tmp_path / "other", layers=2)


def test_text_that_is_all_unknown_to_the_base_is_refused(cli, tmp_path):
    save_artifact(tiny_masked_lm(architecture="distilbert"), tmp_path / "base")
    (tmp_path / "a.txt").write_text(AMHARIC, encoding="utf-8")
    result = cli("train", tmp_path / "a.txt", tmp_path / "out", "--from", tmp_path / "base")
    assert (result.exit_code, "100% of the text's tokens are [UNK]" in result.stderr) == (2, True)


def test_the_logits_of_a_large_vocabulary_are_not_kept_for_the_backward_pass(text, tmp_path, monkeypatch):
    """With GPT-2's vocabulary and 32 rows of 1,024 tokens, they would take over 10 GB."""
    monkeypatch.setattr("hf_sedd.diffusion.network.LOGITS_PER_CHUNK", 8 * 5000)
    character_tokenizer(map(chr, range(4999))).save_pretrained(tmp_path / "wide")
    logits = []

    def keep(tensor):
        logits.append(len(tensor) if tensor.shape[1:] in [(4999,), (5000,)] else 0)
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
        train(text, tmp_path / "out", tokenizer=str(tmp_path / "wide"), **SIZES, steps=1, progress=False)

    assert logits and not any(logits)


def test_running_out_of_memory_is_a_plain_error(cli, text, tmp_path, monkeypatch):
    monkeypatch.setattr(Reporter, "on_step_begin", lambda *_, **__: torch.empty(2**60, dtype=torch.uint8))
    result = cli("train", text, tmp_path / "out", *SMALL)
    assert (result.exit_code, "lower --batch-size" in result.stderr) == (2, True)


def test_a_killed_run_resumes_to_where_an_unbroken_one_ends(cli, stranger, text, tmp_path):
    options = [*SMALL, "--steps", 12, "--save-every", 5, "--dropout", 0.1]
    cli("train", text, tmp_path / "unbroken", *options)
    command = ["train", text, tmp_path / "killed", *options]
    assert stranger.start("-c", KILLED_RUN, *command).wait() == -signal.SIGKILL

    assert "Pass --resume" in cli(*command).stderr
    assert "seed was 0 and is now 1" in cli(*command, "--resume", "--seed", 1).stderr
    resumed = cli(*command, "--resume")

    assert "step 6 of" in resumed.stderr
    assert "step 5 of" not in resumed.stderr
    assert_close(weights(tmp_path / "killed"), weights(tmp_path / "unbroken"), atol=0, rtol=0)


def test_two_processes_train_and_save_one_artifact(launch, text, tmp_path):
    output = launch("hf_sedd", "train", text, tmp_path / "out", *SMALL, "--steps", 6, "--save-every", 3, "--json")

    assert json.loads(output)["manifest_sha256"] == verify(tmp_path / "out").manifest_sha256
    model = SEDDModel.from_pretrained(tmp_path / "out")
    assert model.provenance["training"]["processes"] == 2
    assert model.output_layer.linear.weight.any()


def test_sigterm_to_one_of_two_processes_saves_both(stranger, text, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        place = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(probe.getsockname()[1]), "WORLD_SIZE": "2"}
    command = ["-c", TERMINATED_RUN, "train", text, tmp_path / "out", *SMALL, "--steps", 9]
    processes = [
        stranger.start(*command, RANK=rank, LOCAL_RANK=rank, ACCELERATE_USE_CPU="true", **place) for rank in "01"
    ]

    assert [process.wait() for process in processes] == [143, 143], processes[0].stderr
    assert len(list((tmp_path / "out/checkpoints/checkpoint-3").glob("rng_state_*.pth"))) == 2


def test_a_lora_run_merges_audits_and_generates(cli, converted, tmp_path):
    rows = [{"prompt": "Who? ", "completion": name} for name in ("Romeo", "Juliet") * 10]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    base = converted("audited-v1")

    options = ["--lora-rank", 2, "--steps", 5, "--gradient-checkpointing"]
    assert cli("train", tmp_path / "rows.jsonl", tmp_path / "out", "--from", base, *options).exit_code == 0

    before, after = weights(base), weights(tmp_path / "out")
    changed = {name.split(".", 2)[-1] for name in before if not torch.equal(before[name], after[name])}
    assert changed == {"attn_qkv.weight", "attn_out.weight", "mlp.0.weight", "mlp.2.weight"}
    assert before.keys() == after.keys()
    assert cli("generate", tmp_path / "out", "Who? ").stdout.startswith("Who? ")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", [], "is empty"),
        ('{"prompt": "a", "completion": "b"}\n{"prompt": "a"}', [], 'line 2 needs a "text", or a "prompt"'),
        ('{"prompt": "a", "completion": "far too long"}', ["--length", 4], "line 1 is 14 tokens long"),
        ('{"prompt": "a", "completion": "b"}', ["--steps", 0], "steps must be"),
        ('{"prompt": "a", "completion": "b"}', ["--lora-rank", 2], "Name one with --from"),
        ('{"text": "a"}', ["--method", "mdlm", "--graph", "uniform"], "MDLM's noise is masks"),
        ('{"text": "a"}', ["--revision", "v1"], "Name it with --from"),
        ('{"text": "a"}', ["--license", "My own terms"], "not the Hub's id of a licence"),
        ('{"text": "a"}', ["--split", "test"], "for a data set on the Hub"),
        ('{"text": "a"}', ["--report-to", "nothing"], "nothing is not installed"),
        ('{"text": "a"}', ["--device", "abacus"], "abacus cannot be used"),
        ('{"text": "a"}', ["--validate-every", 0], "validate_every must be"),
        ('{"text": "a \\ud83d"}', [], "line 1 has a lone surrogate"),
    ],
)
def test_bad_training_input_is_named(cli, tmp_path, content, options, message):
    (tmp_path / "rows.jsonl").write_text(content)
    result = cli("train", tmp_path / "rows.jsonl", tmp_path / "out", *options)
    assert (result.exit_code, message in result.stderr) == (2, True)
    assert not (tmp_path / "out").exists()
