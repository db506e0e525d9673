"""What transformers' own calls write, in a folder or on the Hub, loads again."""

import json

import pytest
import torch
from huggingface_hub import ModelCard
from torch.testing import assert_close
from transformers import AutoTokenizer

from hf_sedd import load
from hf_sedd.vocabulary import character_tokenizer
from hub_audit import ArtifactError, verify
from hub_audit.cli import app
from tests.commands import runner
from tests.hf_sedd.contract import trainer_for
from tests.hf_sedd.tiny import CHARACTERS, tiny_model

REPO = "tester/writer"


def edited_tokenizer():
    """As it was before the model added its mask, and with a setting of the user's."""
    tokenizer = character_tokenizer(CHARACTERS)
    tokenizer.padding_side, tokenizer.chat_template = "left", "{{ messages[0].content }}"
    return tokenizer


def tags_on(hub, revision="main"):
    return ModelCard(hub.files(REPO, revision)["README.md"].decode()).data.tags


def test_tags_join_the_cards_and_a_new_branch_is_made(hub):
    model = tiny_model()
    model.push_to_hub(REPO)
    main, usual = hub.head(REPO), tags_on(hub)
    other = tiny_model(seed=1)
    other.add_model_tags("poetry")
    other.push_to_hub(REPO, revision="trial", tags=["verse: old"])
    assert hub.head(REPO) == main and tags_on(hub, "trial") == [*usual, "verse: old", "poetry"]
    assert load(REPO, revision="trial").manifest_sha256 == other.manifest_sha256


def test_a_new_repo_may_start_on_a_branch_or_with_a_save(hub, tmp_path):
    tiny_model().push_to_hub("tester/other", revision="trial")
    tiny_model().save_pretrained(tmp_path / "writer", push_to_hub=True)
    assert verify("tester/other", revision="trial").manifest_sha256 == verify(REPO).manifest_sha256
    edited_tokenizer().save_pretrained(tmp_path / "writer", push_to_hub=True)
    assert load(REPO).tokenizer.chat_template


def test_a_tokenizer_is_pushed_after_its_model(hub):
    model = tiny_model()
    model.push_to_hub(REPO)
    edited_tokenizer().push_to_hub(REPO)
    again = load(REPO)
    assert again.tokenizer.chat_template and again.tokenizer.mask_token_id == again.config.mask_token_id
    listed = json.loads(hub.files(REPO)["inference_metadata.json"])["files"]
    assert listed["tokenizer_config.json"]["sha256"] in hub.files(REPO)["README.md"].decode()

    edited_tokenizer().push_to_hub("tester/words")
    assert AutoTokenizer.from_pretrained("tester/words").mask_token is None


def test_every_commit_of_a_trainer_loads(hub, tmp_path):
    model = tiny_model()
    tokenizer = model.tokenizer
    settings = {"push_to_hub": True, "hub_model_id": REPO, "hub_always_push": True, "max_steps": 4}
    trainer = trainer_for(model, tokenizer, tmp_path, **settings)
    hub_writes = trainer._push_from_checkpoint

    def push_and_wait(folder):
        hub_writes(folder)
        trainer._finish_current_push()

    trainer._push_from_checkpoint = push_and_wait
    trainer.train()
    trainer.push_to_hub()
    commits = [commit for commit, files in hub.repos[REPO].commits.items() if "config.json" in files]
    assert len({load(REPO, revision=commit).vocab_embed.weight.sum().item() for commit in commits}) == 2
    assert_close(load(REPO).state_dict(), model.state_dict())


def test_a_model_without_a_tokenizer_takes_the_trainers(tmp_path):
    model, tokenizer = tiny_model(), edited_tokenizer()
    model.tokenizer, tokenizer.pad_token = None, "\n"
    trainer_for(model, tokenizer, tmp_path).train()
    saved = load(tmp_path / "checkpoint-2").tokenizer
    assert (saved.pad_token, saved.mask_token_id) == ("\n", model.config.mask_token_id)


def test_a_tokenizer_with_other_ids_is_refused_before_it_is_written(tmp_path):
    tiny_model().save_pretrained(tmp_path)
    with pytest.raises(ValueError, match="not the model's"):
        character_tokenizer(CHARACTERS.replace("a", "@")).save_pretrained(tmp_path)
    verify(tmp_path)


def test_saving_a_tokenizer_excuses_no_other_edit(tmp_path):
    tiny_model().save_pretrained(tmp_path)
    (tmp_path / "generation_config.json").write_text('{"steps": 3}')
    edited_tokenizer().save_pretrained(tmp_path)
    with pytest.raises(ArtifactError) as refusal:
        load(tmp_path)
    assert [fault.file for fault in refusal.value.faults] == ["generation_config.json"]


def test_a_later_edit_fails_the_audit_and_the_error_names_a_cure_that_works(stranger, tmp_path):
    cli = runner(app)
    tiny_model().save_pretrained(tmp_path)
    edit = """
    from transformers import AutoTokenizer
    tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=True)
    tokenizer.add_tokens(tokens)
    tokenizer.chat_template = "{{ messages[0].content }}"
    tokenizer.save_pretrained(folder)
    """
    stranger.run(edit, folder=tmp_path, tokens=[])
    with pytest.raises(ArtifactError, match=f"hub-audit refresh {tmp_path} --accept-edits"):
        load(tmp_path)
    assert cli("refresh", tmp_path).exit_code == 1
    assert cli("refresh", tmp_path, "--accept-edits").exit_code == 0
    assert load(tmp_path).tokenizer.chat_template

    manifest = (tmp_path / "inference_metadata.json").read_bytes()
    stranger.run(edit, folder=tmp_path, tokens=["<city>", "<river>"])
    assert cli("refresh", tmp_path, "--accept-edits").exit_code == 2
    assert (tmp_path / "inference_metadata.json").read_bytes() == manifest


def test_edits_to_the_config_are_never_accepted(tmp_path):
    tiny_model().save_pretrained(tmp_path)
    config = tmp_path / "config.json"
    config.write_text(config.read_text().replace("loglinear", "geometric"))
    with pytest.raises(ArtifactError, match="load the model, set it and call save_pretrained"):
        load(tmp_path)
    assert runner(app)("refresh", tmp_path, "--accept-edits").exit_code == 1


def test_an_evaluation_repeats_but_training_and_another_seed_draw_anew():
    model, ids = tiny_model(dropout=0.0), torch.arange(40).view(2, 20)

    def losses():
        return {model(ids, labels=ids).loss.item() for _ in range(2)}

    assert len(losses()) == 2
    with torch.no_grad(), torch.random.fork_rng():
        torch.manual_seed(0)
        first = losses()
        torch.manual_seed(1)
        assert len(first) == 1 and losses() != first
